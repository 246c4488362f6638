"""A lesson's first cell."""

import os
from pathlib import Path

from IPython import get_ipython

from mmalab import grading_mode
from mmalab.course.progress import by_lesson, summary
from mmalab.exercises.frame import progress as record
from mmalab.launch.compile.compiler import compiler_status
from mmalab.launch.devices import find_device
from mmalab.launch.driver import gpu_status
from mmalab.notebook import register


def start() -> None:
    """Set a notebook up with `%%cuda` and progress bars. Say where kernels will run, and what is next."""
    if grading_mode.is_active():
        return
    if shell := get_ipython():
        register(shell)
    device, gpu = find_device(), gpu_status()
    if device.is_gpu:
        print(f"Kernels run on your GPU ({device.card}). Checks run on the simulator.")
    else:
        print(f"Kernels run on the simulator ({device}). The course needs no GPU.")
    for problem in (gpu.driver and gpu.problem, compiler_status().problem):
        if problem:
            print(problem)
    if record.path():
        open_notebook = Path(os.environ.get("JPY_SESSION_NAME", "")).name  # Jupyter's server sets it
        print(summary(by_lesson(), open_notebook))
