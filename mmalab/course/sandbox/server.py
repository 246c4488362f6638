"""The loop that runs inside the sandbox. workers.py starts it and is its client.

Requests arrive on stdin as pickles. The first chooses the role, "judge" or "student". Each later one names a
method of that role, which runs in a fork if it has limits. Replies are lines of JSON, the last with "exit".

A fork ends with its job, unless the request keeps it. Then it serves the next jobs too, until an empty one.
"""

import gc
import json
import os
import pickle
import signal
import time
from typing import Any, BinaryIO, NamedTuple, TextIO

from mmalab.course.sandbox.limits import Limits, confine
from mmalab.course.sandbox.role import Role

CAN_FORK = hasattr(os, "fork")  # on Windows a process serves one job

Job = tuple[Any, ...]  # a name and its arguments


class JobRequest(NamedTuple):
    job: Job
    limits: Limits | None  # with None, the job runs in the server itself
    keep_fork: bool = False


class JobServer:
    def __init__(self, replies: TextIO) -> None:
        self.replies = replies
        self.role: Role | None = None

    def reply(self, **fields: object) -> None:
        print(json.dumps(fields), file=self.replies, flush=True)

    def run(self, job: Job) -> int:
        """Reply with the job's value or its error, and return an exit code."""
        name, *args = job
        began = time.process_time()
        try:
            if self.role:
                value = getattr(self.role, name)(*args)
            else:
                self.role, value = self._role(name, args), None
            self.reply(value=value, seconds=time.process_time() - began)
        except BaseException as error:
            self.reply(error=f"{type(error).__name__}: {error}"[:500])
            return 1
        return 0

    def prepare(self, job: Job) -> int:
        """Run a job that loads what the forks will share."""
        gc.disable()
        code = self.run(job)
        gc.freeze()  # if a fork's collector visited all that was loaded, every page would be copied
        gc.enable()
        return code

    def _role(self, name: str, args: list[Any]) -> Role:
        """Each role imports only its own module, as a student's process starts once for every student."""
        if name == "judge":
            from mmalab.course.sandbox.judge import Judge

            return Judge(*args)
        from mmalab.course.sandbox.student import StudentProcess

        return StudentProcess(args[0], on_cell=lambda index: self.reply(cell=index))


def serve() -> None:
    requests = os.fdopen(os.dup(0), "rb")
    server = JobServer(os.fdopen(os.dup(1), "w", encoding="utf-8"))
    for stream in range(3):
        os.dup2(os.open(os.devnull, os.O_RDWR), stream)
    while requests.peek(1):
        job, limits, keep_fork = pickle.load(requests)
        if limits is None:
            server.reply(exit=server.prepare(job))
        elif not CAN_FORK:
            server.reply(exit=server.run(job))
        elif child := os.fork():
            server.reply(exit=os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
        elif keep_fork:
            _serve_in_fork(server, requests, job, limits)
            os._exit(0)
        else:
            requests.close()
            confine(limits)
            os._exit(server.run(job))


def _serve_in_fork(server: JobServer, requests: BinaryIO, job: Job, limits: Limits) -> None:
    while job:
        confine(limits, renewable=True)
        code = server.run(job)
        signal.alarm(0)  # the wait for the next job has no limit
        server.reply(exit=code)
        job, limits, _ = pickle.load(requests)
    server.reply(value=None, seconds=0.0)
