"""The resource limits of one job."""

import math
import os
import signal
import tempfile
import time
from contextlib import suppress
from typing import NamedTuple

MEGABYTE = 2**20
MAX_OUTPUT = 16 * MEGABYTE  # bytes that an answer may print, or write to one file
MAX_PROCESSES = 32
MAX_CHECKED = 10  # different answers to one exercise that Run All hands over: the last ones
SERVER_PID_IN_SANDBOX = 2  # bubblewrap itself is process 1


class Limits(NamedTuple):
    seconds: int  # of CPU time, so that a busy machine costs nobody a mark
    megabytes: int

    @property
    def wall_seconds(self) -> int:
        return 3 * self.seconds + 20


DEFAULT_LIMITS = Limits(seconds=10, megabytes=2048)
TRUSTED = Limits(seconds=600, megabytes=8192)  # for the lesson's own solutions


def confine(limits: Limits, renewable: bool = False) -> None:
    """Have the kernel end this process when it passes a limit.

    If `renewable`, the next call gives it time anew. Any code in the process can then do the same.
    """
    import resource

    with tempfile.TemporaryFile() as sink:
        os.dup2(sink.fileno(), 1)
        os.dup2(sink.fileno(), 2)
    memory = limits.megabytes * MEGABYTE
    seconds = (limits.seconds, limits.seconds + 1)  # SIGXCPU first, then SIGKILL
    if renewable:
        seconds = (
            math.ceil(time.process_time()) + limits.seconds,
            resource.getrlimit(resource.RLIMIT_CPU)[1],
        )
    soft_and_hard = {
        resource.RLIMIT_CPU: seconds,
        resource.RLIMIT_DATA: (memory, memory),
        resource.RLIMIT_FSIZE: (MAX_OUTPUT, MAX_OUTPUT),
        resource.RLIMIT_CORE: (0, 0),
    }
    if os.getppid() == SERVER_PID_IN_SANDBOX:  # elsewhere the user's other processes would count too
        soft_and_hard[resource.RLIMIT_NPROC] = (2 * MAX_PROCESSES, 2 * MAX_PROCESSES)
    for kind, bounds in soft_and_hard.items():
        with suppress(ValueError):  # the machine's own limit is lower
            resource.setrlimit(kind, bounds)
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    signal.alarm(limits.wall_seconds + 5)  # in case the grader itself is killed
