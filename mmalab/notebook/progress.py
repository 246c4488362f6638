"""A progress bar for long launches on the simulator."""

import time

from IPython.display import DisplayHandle, display
from ipywidgets import FloatProgress

DELAY = 1.0  # seconds that a launch runs before its bar appears
WIDGET = "application/vnd.jupyter.widget-view+json"


class ProgressBar:
    """Called with (blocks done, blocks). It leaves nothing behind, so outputs do not depend on speed."""

    def __init__(self) -> None:
        self.began: float | None = None
        self.done = 0
        self.bar: FloatProgress | None = None
        self.output = DisplayHandle()

    def __call__(self, done: int, blocks: int) -> None:
        if self.began is None or done < self.done:
            self.began = time.monotonic()
        self.done = done
        if done == blocks:
            self.remove()
        elif time.monotonic() - self.began >= DELAY:
            self.bar = self.bar or self._show()
            self.bar.value = done / blocks
            self.bar.description = f"Simulating: {done:,} of {blocks:,} blocks"

    def _show(self) -> FloatProgress:
        bar = FloatProgress(
            max=1, style={"description_width": "initial"}, layout={"width": "min(100%, 40em)"}
        )
        view = {"version_major": 2, "version_minor": 0, "model_id": bar.model_id}
        self.output = display({WIDGET: view}, raw=True, display_id=True)
        return bar

    def remove(self, result: object = None) -> None:
        """At the end of a launch, and of a cell: a fault or an interrupt ends a launch unannounced."""
        if self.bar:
            self.output.update({}, raw=True)
            self.bar.close()
        self.began = self.bar = None
