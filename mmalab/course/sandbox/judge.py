"""The jobs of a judge: a process that holds the checks and runs none of a student's Python.

It holds them in memory alone, so that no `#include` can make the compiler quote them.
"""

import base64
import copy
import functools
import importlib.abc
import importlib.util
import io
import json
import sys
import time
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType

import cloudpickle
import numpy as np

from mmalab import exercises
from mmalab.course.sandbox.role import Role
from mmalab.errors import KernelFault
from mmalab.exercises.frame import CheckFailed, Function, NotAttempted

# The fields of an exercise that would give its answer away.
SECRET = ("spec", "expected", "verify", "mistakes", "explain", "picture", "otherwise", "hints")

Modules = dict[str, tuple[str, bytes]]  # by name, a module's path and source


class MemoryImporter(importlib.abc.MetaPathFinder, importlib.abc.SourceLoader):  # type: ignore[misc]
    """Imports modules that were sent as text."""

    def __init__(self, modules: Modules) -> None:
        self.modules = modules

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        return importlib.util.spec_from_loader(name, self) if name in self.modules else None

    def get_filename(self, name: str) -> str:
        return self.modules[name][0]

    def get_data(self, path: str) -> bytes:
        return dict(self.modules.values())[path]


class ByValuePickler(cloudpickle.Pickler):
    """Also pickles cached functions by value, which otherwise go by name."""

    def reducer_override(self, value: object) -> object:
        if hasattr(value, "cache_clear") and hasattr(value, "__wrapped__") and not isinstance(value, type):
            return functools.cache, (value.__wrapped__,)
        return super().reducer_override(value)


class Judge(Role):
    def __init__(self, modules: Modules, seed: int) -> None:
        self.modules = modules
        self.seed = seed
        sys.meta_path.insert(0, MemoryImporter(modules))

    def try_solutions(self, solutions: dict[str, str]) -> dict[str, tuple[str, str, float]]:
        """Each one's result, message and CPU seconds. Judging them loads all that the forks will need."""
        verdicts = {}
        for exercise, data in solutions.items():
            began = time.process_time()
            result, message = self.judge(exercise, data)
            verdicts[exercise] = (result, message, time.process_time() - began)
        return verdicts

    def collector(self, exercise: str) -> str:
        """The exercise with nothing left but its inputs and the way to collect an answer, pickled."""
        stripped = copy.copy(exercises.find(exercise))
        fields = vars(stripped)
        if isinstance(stripped, Function):
            cases = list(stripped.cases(np.random.default_rng(self.seed)))
            fields["cases"] = lambda rng: cases
        elif type(stripped).collect.__module__ not in self.modules:  # a built-in kind that needs no inputs
            fields["cases"] = None
        fields.update(dict.fromkeys(SECRET))
        for name in self.modules.keys() & sys.modules.keys():
            cloudpickle.register_pickle_by_value(sys.modules[name])
        buffer = io.BytesIO()
        ByValuePickler(buffer).dump(stripped)
        return base64.b64encode(buffer.getvalue()).decode()

    def judge(self, exercise: str, data: str) -> tuple[str, str]:
        """The result and the message for a collected answer."""
        try:
            return "passed", exercises.judge(exercise, json.loads(data), self.seed)
        except NotAttempted as failure:
            return "blank", failure.reason
        except CheckFailed as failure:
            return ("timeout" if _hit_step_limit(failure) else "failed"), failure.reason
        except Exception as error:
            return "error", f"{type(error).__name__}: {error}"


def _hit_step_limit(error: BaseException | None) -> bool:
    while error and not isinstance(error, KernelFault):
        error = error.__context__
    return isinstance(error, KernelFault) and error.kind == "step-limit"
