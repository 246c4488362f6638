"""The loop that runs inside the sandbox. workers.py starts it and is its client.

Requests arrive on stdin as pickles. The first chooses the role, "judge" or "student". Each later one names a
method of that role, and runs in a fork under limits. Replies are lines of JSON, the last with "exit".
"""

import gc
import json
import os
import pickle
import time
from typing import Any, TextIO

from mmalab.course.sandbox.limits import confine


class JobServer:
    def __init__(self, replies: TextIO) -> None:
        self.replies = replies
        self.role: object = None

    def reply(self, **fields: object) -> None:
        print(json.dumps(fields), file=self.replies, flush=True)

    def run(self, name: str, args: list[Any]) -> int:
        """Run one request, reply with its value or its error, and return an exit code."""
        began = time.process_time()
        try:
            if self.role:
                value = getattr(self.role, name)(*args)
            else:
                gc.disable()
                self.role, value = self._role(name, args), None
                gc.freeze()  # if a fork's collector visited all that was loaded, every page would be copied
                gc.enable()
            self.reply(value=value, seconds=time.process_time() - began)
        except BaseException as error:
            self.reply(error=f"{type(error).__name__}: {error}"[:500])
            return 1
        return 0

    def _role(self, name: str, args: list[Any]) -> object:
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
        (name, *args), limits = pickle.load(requests)
        if limits is None:
            server.reply(exit=server.run(name, args))
        elif child := os.fork():
            server.reply(exit=os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
        else:
            requests.close()
            confine(limits)
            os._exit(server.run(name, args))
