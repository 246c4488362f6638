"""Starting a process that runs server.py, and holding it to limits from outside."""

import json
import os
import pickle
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, NamedTuple

import psutil
from platformdirs import user_cache_path

from mmalab.course.sandbox import bubblewrap
from mmalab.course.sandbox.limits import MAX_OUTPUT, MAX_PROCESSES, MEGABYTE, TRUSTED, Limits
from mmalab.course.sandbox.server import CAN_FORK, Job, JobRequest
from mmalab.errors import MmalabError

MAX_REPLY = 32 * MEGABYTE
SERVER_MEGABYTES = 1024  # allowed to the warm process, beside its job's limit
POLL_SECONDS = 0.25
SERVE = [sys.executable, "-P", "-c", "from mmalab.course.sandbox.server import serve; serve()"]
INHERITED = ("PATH", "LD_LIBRARY_PATH", "CUDA_HOME", "CUDA_PATH", "SYSTEMROOT", "MMALAB_COMPILER")
ENVIRONMENT = {
    "MMALAB_CACHE_DIR": "off",  # a judge must keep no compiled solution where an #include could find it
    "MMALAB_DEVICE": "sim",
    "MMALAB_PROGRESS_FILE": "off",
    "MPLBACKEND": "agg",
    "PYTHONDONTWRITEBYTECODE": "1",
    "PYTHONHASHSEED": "0",
    "PYTHONUTF8": "1",
    **dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS"], "1"),
}

Fields = dict[str, Any]  # the JSON lines of a reply, merged


class JobStopped(Exception):
    """A job did not finish. `result` is "timeout" or "crashed"; `cell` is the index of the running cell."""

    def __init__(self, result: str, reason: str) -> None:
        super().__init__(reason)
        self.result = result
        self.cell: int | None = None


class GraderError(MmalabError):
    """The fault is the grader's, so nobody gets a mark for it."""


class Reply(NamedTuple):
    value: Any  # from JSON, and untrusted
    seconds: float  # of CPU time


class Sandbox:
    """Starts workers' processes in bubblewrap, which hides `secrets`; with None, unconfined."""

    def __init__(self, secrets: Iterable[Path] | None) -> None:
        self.bwrap = None if secrets is None else bubblewrap.command(secrets)
        self.closing = threading.Event()
        self.numba_cache = user_cache_path("mmalab") / "grader"
        with suppress(OSError):
            self.numba_cache.mkdir(parents=True, exist_ok=True)

    def start(self, scratch: str, writes_cache: bool) -> subprocess.Popen[bytes]:
        cache, command = str(self.numba_cache), SERVE
        if self.bwrap:
            mount = ["--bind-try" if writes_cache else "--ro-bind-try", cache, "/cache"]
            command = [*bubblewrap.sealed(self.bwrap + mount), *SERVE]
            cache, scratch = "/cache", "/tmp"
        python_path = [bubblewrap.PACKAGE.parent, *bubblewrap.libraries()]
        environment = {
            **{name: os.environ[name] for name in INHERITED if name in os.environ},
            **ENVIRONMENT,
            **dict.fromkeys(["HOME", "USERPROFILE", "TMPDIR"], scratch),
            "PYTHONPATH": os.pathsep.join(map(str, python_path)),
            "MMALAB_SHARED_NUMBA_CACHE": cache,
            "NUMBA_CACHE_DIR": cache if writes_cache else os.path.join(scratch, "numba"),
        }
        return subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env=environment,
            start_new_session=True,
        )


class Worker:
    """A warm process whose forks run the jobs. It starts when first asked, and again after any failure."""

    def __init__(self, sandbox: Sandbox, role: Job, writes_cache: bool = False) -> None:
        self.sandbox = sandbox
        self.preparations = [role]
        self.writes_cache = writes_cache
        self.process: subprocess.Popen[bytes] | None = None
        self.has_fork = False
        self.cleanup = ExitStack()

    def ask(self, limits: Limits, *job: object) -> Reply:
        """Run a method of the worker's role, given by its name and arguments, in a fresh fork."""
        self.end_fork()
        process = self.process or self.start()
        try:
            return self._exchange(process, JobRequest(job, limits), limits)
        finally:
            if not CAN_FORK:
                self.close()

    def ask_kept_fork(self, limits: Limits, *job: object) -> Reply:
        """The same in one fork for all such jobs until `end_fork`. Not for a student's Python.

        A new fork copies each page that it writes to, which takes a tenth as long as judging a small kernel.
        """
        if not CAN_FORK:
            return self.ask(limits, *job)
        process = self.process or self.start()
        self.has_fork = True
        return self._exchange(process, JobRequest(job, limits, keep_fork=True), limits)

    def end_fork(self) -> None:
        if self.process and self.has_fork:
            self.has_fork = False
            with suppress(JobStopped):  # then the worker has been closed, which ends the fork too
                self._exchange(self.process, JobRequest((), TRUSTED), TRUSTED)

    def start(self) -> subprocess.Popen[bytes]:
        scratch = "" if self.sandbox.bwrap else self.cleanup.enter_context(tempfile.TemporaryDirectory())
        self.process = process = self.sandbox.start(scratch, self.writes_cache)
        for job in self.preparations:
            self._prepare(process, job)
        return process

    def prepare(self, *job: object) -> Reply:
        """Run a job in the warm process itself, now and whenever it starts again."""
        self.end_fork()
        reply = self._prepare(self.process or self.start(), job)
        self.preparations.append(job)
        return reply

    def _prepare(self, process: subprocess.Popen[bytes], job: Job) -> Reply:
        try:
            return self._exchange(process, JobRequest(job, None), TRUSTED)
        except JobStopped as error:
            raise GraderError(f"The grader's process did not start. {error}") from None

    def _exchange(self, process: subprocess.Popen[bytes], request: JobRequest, limits: Limits) -> Reply:
        fields: Fields = {}
        message = pickle.dumps(request)
        reader = threading.Thread(target=_communicate, args=(process, message, fields), daemon=True)
        reader.start()
        try:
            self._watch(reader, limits)
            match fields:
                case {"exit": 0, "value": value, "seconds": float(seconds)}:
                    return Reply(value, seconds)
            raise _cause(fields, limits)
        except BaseException as error:
            self.close()
            if isinstance(error, JobStopped) and isinstance(fields.get("cell"), int):
                error.cell = fields["cell"]
            raise

    def _watch(self, reader: threading.Thread, limits: Limits) -> None:
        """The kernel limits each process; this limits all of them together, and those that only wait."""
        deadline = time.monotonic() + limits.wall_seconds
        most_memory = (limits.megabytes + SERVER_MEGABYTES) * MEGABYTE
        while True:
            reader.join(POLL_SECONDS)
            if not reader.is_alive():
                return
            if self.sandbox.closing.is_set():
                raise GraderError("Grading was interrupted.")
            if time.monotonic() > deadline:
                reason = f"It was stopped after {limits.wall_seconds} s. Does it wait for ever?"
                raise JobStopped("timeout", reason)
            processes = self._descendants()
            if len(processes) > MAX_PROCESSES or _resident_bytes(processes) > most_memory:
                raise JobStopped("crashed", "It took too much memory, or started too many processes.")

    def _descendants(self) -> list[psutil.Process]:
        with suppress(psutil.Error):
            return psutil.Process(self.process.pid).children(recursive=True) if self.process else []
        return []

    def close(self) -> None:
        if self.process:
            for descendant in self._descendants():
                with suppress(psutil.Error):
                    descendant.kill()
            self.process.kill()
            self.process.wait()
            if self.process.stdin:
                self.cleanup.callback(self.process.stdin.close)
            self.process, self.has_fork = None, False
        with suppress(OSError):
            self.cleanup.close()


def _resident_bytes(processes: list[psutil.Process]) -> int:
    total = 0
    for process in processes:
        with suppress(psutil.Error):
            total += process.memory_info().rss
    return total


def _communicate(process: subprocess.Popen[bytes], request: bytes, fields: Fields) -> None:
    """Send a request and gather the reply. That is JSON, never a pickle: a student may have written it."""
    assert process.stdin and process.stdout
    with suppress(OSError):
        process.stdin.write(request)
        process.stdin.flush()
    bytes_left = MAX_REPLY
    while "exit" not in fields and bytes_left > 0 and (line := process.stdout.readline(bytes_left)):
        bytes_left -= len(line)
        try:
            fields.update(json.loads(line))
        except (ValueError, TypeError, RecursionError):
            fields["error"] = line[:300].decode(errors="replace").strip()


def _cause(fields: Fields, limits: Limits) -> JobStopped:
    code = fields.get("exit")
    signal_name = next((each.name for each in signal.Signals if code == -each), "")
    if signal_name in ("SIGXCPU", "SIGALRM"):
        return JobStopped(
            "timeout", f"It ran out of time: the limit is {limits.seconds} s. Is a loop endless?"
        )
    if signal_name == "SIGXFSZ":
        return JobStopped("crashed", f"It was stopped for too much output: over {MAX_OUTPUT // MEGABYTE} MB.")
    detail = fields.get("error") or signal_name or f"exit code {code}"
    return JobStopped("crashed", f"Python ended abruptly ({detail}).")
