"""The jobs of a student's process: it runs their cells and collects answers, and never holds a check."""

import base64
import json
import os
import pickle
import shutil
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from types import CodeType

from IPython.core.formatters import DisplayFormatter
from IPython.core.interactiveshell import ExecutionResult, InteractiveShell
from traitlets.config import Config

from mmalab import exercises, grading_mode
from mmalab.course.sandbox.limits import MAX_CHECKED
from mmalab.course.sandbox.role import Role
from mmalab.exercises.frame import Exercise

MAX_ERROR = 500  # characters


class SilentFormatter(DisplayFormatter):
    def format(self, *args: object, **options: object) -> tuple[dict[str, str], dict[str, str]]:
        return {}, {}


class GradingShell(InteractiveShell):
    """A notebook's shell that draws and completes nothing, and skips `!command` and `%timeit` lines."""

    errors: list[BaseException | None]  # of the running cell's statements

    def init_display_formatter(self) -> None:
        self.display_formatter = SilentFormatter(parent=self)

    def init_completer(self) -> None:
        pass

    def init_magics(self) -> None:
        super().init_magics()
        self.register_magic_function(lambda line: None, magic_name="timeit")

    def system(self, command: str) -> None:  # type: ignore[override]
        pass

    def showtraceback(self, *args: object, **options: object) -> None:
        pass

    async def run_code(
        self, code: CodeType, result: ExecutionResult | None = None, *, async_: bool = False
    ) -> bool:
        """An error ends its statement, not its cell: a package or a file may be missing only here."""
        if await super().run_code(code, result, async_=async_) and result:
            self.errors.append(result.error_in_exec)
        return False

    def first_error(self, source: str) -> str:
        """Run a cell, and describe the first error that it raised, if any."""
        self.errors = []
        error = self.run_cell(source, store_history=True).error_before_exec or next(iter(self.errors), None)
        return f"{type(error).__name__}: {error}"[:MAX_ERROR] if error else ""


class StudentProcess(Role):
    def __init__(self, files: dict[str, bytes], on_cell: Callable[[int | None], None]) -> None:
        """`files` lie beside the notebook. `on_cell` tells the grader which cell is about to run."""
        self.files = files
        self.on_cell = on_cell
        _borrow_numba_cache()
        self.shell = GradingShell.instance(config=Config(HistoryManager={"enabled": False}))
        self.shell.run_line_magic("load_ext", "mmalab")
        for name in ("mmalab.course.start", "cloudpickle"):  # every fork would load these,
            import_module(name)
        self.shell.run_cell("pass")  # and what IPython needs for a first cell
        grading_mode.enter(lambda exercise, answer: None)

    def collect(
        self, exercise: str, collector: str, seed: int, cells: list[str], answer: str
    ) -> tuple[str, list[str]]:
        """Run the cells and evaluate `answer`. Gives the answer as JSON text, and each cell's error."""
        found = _unpickle(collector)
        errors = self._run(cells)
        try:
            data = exercises.collect_with(found, exercise, self.shell.ev(answer), seed)
        except Exception as error:
            data = {"failed": f"`{answer}` could not be checked. {type(error).__name__}: {error}"}
        return json.dumps(data), errors

    def run_all(self, collectors: dict[str, str], seed: int, cells: list[str]) -> dict[str, list[str]]:
        """Run the cells. Gives the answers that `ml.check` got for these exercises, as JSON text."""
        wanted = {exercise: _unpickle(collector) for exercise, collector in collectors.items()}
        answers: dict[str, list[str]] = {exercise: [] for exercise in wanted}

        def receive(exercise: str, answer: object) -> None:
            if exercise in wanted:
                data = json.dumps(exercises.collect_with(wanted[exercise], exercise, answer, seed))
                earlier = [each for each in answers[exercise] if each != data]
                answers[exercise] = [*earlier, data][-MAX_CHECKED:]

        grading_mode.enter(receive)
        self._run(cells)
        return answers

    def _run(self, cells: list[str]) -> list[str]:
        os.chdir(tempfile.mkdtemp())
        sys.path.append(os.getcwd())
        for name, content in self.files.items():
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_bytes(content)
        errors = []
        for index, source in enumerate(cells):
            self.on_cell(index)
            errors.append(self.shell.first_error(source))
        self.on_cell(None)
        return errors


def _unpickle(collector: str) -> Exercise:
    return pickle.loads(base64.b64decode(collector))


def _borrow_numba_cache() -> None:
    """The shared cache is read-only here, and Numba reads only a cache that it can write."""
    shared, own = os.environ["MMALAB_SHARED_NUMBA_CACHE"], os.environ["NUMBA_CACHE_DIR"]
    with suppress(OSError):
        shutil.copytree(shared, own, copy_function=shutil.copy if os.name == "nt" else os.symlink)
