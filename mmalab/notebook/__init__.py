"""Sets a notebook up with `%%cuda` and progress bars."""

import os

from IPython.core.interactiveshell import InteractiveShell

from mmalab.launch import kernel
from mmalab.notebook.magic import CudaMagics


def register(shell: InteractiveShell) -> None:
    """What `%load_ext mmalab` does. A second call changes nothing."""
    if "CudaMagics" in shell.magics_manager.registry:
        return
    magics = CudaMagics(shell)
    shell.register_magics(magics)
    shell.events.register("pre_run_cell", magics.remember_cell)
    if hasattr(shell, "kernel") and os.environ.get("MMALAB_PROGRESS") != "0":  # a terminal draws no widgets
        from mmalab.notebook.progress import ProgressBar

        kernel.on_progress = bar = ProgressBar()
        shell.events.register("post_run_cell", bar.remove)
