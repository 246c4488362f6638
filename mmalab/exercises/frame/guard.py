"""Notices an answer that only asks mmalab for the result.

It catches the shortcuts that come to mind: a call into the library, a look into its tables, or a table
made from it beforehand. It cannot tell a copied table from one that the learner worked out.
"""

import ast
import dis
import functools
import gc
import inspect
import itertools
import linecache
import sys
from collections.abc import Callable, Collection, Iterator, Sequence
from pathlib import Path
from types import CodeType, FrameType, FunctionType, ModuleType
from typing import Any

from mmalab.exercises.frame import names
from mmalab.exercises.frame.base import CheckFailed

PACKAGE = str(Path(__file__).parents[2] / "_")[:-1]  # with the final separator
SIZES = {"m", "n", "k", "shape", "lanes", "wave"}  # reading these gives no answer away

Forbidden = Collection[str] | None  # the library's functions and attributes to refuse; None for all


def refusal(what: str) -> CheckFailed:
    return CheckFailed(
        f"Your answer asks the library for the result (through `{what}`), which earns nothing. "
        "Explore with the library all you like, then write down the rule yourself."
    )


def is_library(value: Any) -> bool:
    home = value.__name__ if isinstance(value, ModuleType) else getattr(value, "__module__", "")
    return str(home).partition(".")[0] == "mmalab"


def call(function: Callable[..., Any], args: Sequence[Any], forbid: Forbidden) -> Any:
    """`function(*args)`, refused if it calls the library other than through one of its arguments."""
    given = {getattr(arg, "__code__", None) for arg in args}
    entered: list[FrameType] = []  # the outermost library frame, while it runs
    asked: list[str] = []

    def watch(frame: FrameType, event: str, _: Any) -> None:
        code = frame.f_code
        if event == "return" and entered == [frame]:
            entered.clear()
        elif event == "call" and not entered and (code in given or code.co_filename.startswith(PACKAGE)):
            entered.append(frame)
            if code not in given and (
                code.co_name not in SIZES if forbid is None else code.co_name in forbid
            ):
                asked.append(code.co_qualname)

    previous, collecting = sys.getprofile(), gc.isenabled()
    gc.disable()  # or closing a generator that an earlier check left would look like the answer's call
    sys.setprofile(watch)
    try:
        result = function(*args)
        if isinstance(result, Iterator):  # a generator's work is still to come
            result = list(itertools.islice(result, 2_000_000))
    finally:
        sys.setprofile(previous)
        if collecting:
            gc.enable()
    if asked:
        raise refusal(asked[0])
    return result


class Origins:
    """Follows what a value was made from, through the learner's functions and the cells that they ran."""

    def __init__(self, forbid: Forbidden) -> None:
        self.forbid = forbid
        self.seen: set[Any] = set()

    def function(self, function: Any) -> None:
        if isinstance(function, functools.partial):
            for part in (function.func, *function.args, *function.keywords.values()):
                self.value("partial", part, [])
        function = inspect.unwrap(function)
        if not isinstance(function, FunctionType) or function in self.seen or is_library(function):
            return
        self.seen.add(function)
        scope = function.__globals__
        history = _history(scope, function.__code__.co_filename)
        parameters = inspect.signature(function).parameters.values()
        local = {**inspect.getclosurevars(function).nonlocals, **{p.name: p.default for p in parameters}}
        for name, attributes in _uses(function.__code__):
            self.value(name, local.get(name, scope.get(name)), attributes)
            if name not in local and _is_table(scope.get(name)):
                self.variable(name, scope, history)
        if any(_is_table(value) for value in local.values()):  # a default, or an enclosing function's
            self.variable(function.__qualname__.partition(".")[0], scope, history)

    def value(self, name: str, value: Any, attributes: list[str]) -> None:
        if not is_library(value):
            if callable(value) and getattr(value, "__module__", "").partition(".")[0] != "numpy":
                self.function(value)
        elif self.forbid is None:
            if not SIZES.intersection(attributes):
                raise refusal(".".join([name, *attributes]))
        elif set(self.forbid).intersection([getattr(value, "__name__", ""), *attributes]):
            raise refusal(".".join([name, *attributes]))

    def variable(self, name: str, scope: dict[str, Any], history: list[ast.stmt] | None = None) -> None:
        """Look at the statements that gave a global its value, from the latest back."""
        history = _history(scope) if history is None else history
        for index, statement in reversed(list(enumerate(history))):
            bound = name in names.binds(statement)
            if (bound or name in names.changes(statement)) and (name, index) not in self.seen:
                self.seen.add((name, index))
                self.statement(statement, scope, history[:index])
            if bound and not isinstance(statement, ast.AugAssign):
                return

    def statement(self, statement: ast.stmt, scope: dict[str, Any], earlier: list[ast.stmt]) -> None:
        read = names.reads(statement)
        for name, attributes in _uses(compile(ast.Module([statement], []), "<cell>", "exec")):
            if name in read:
                self.value(name, scope.get(name), attributes)
                if not is_library(scope.get(name)):
                    self.variable(name, scope, earlier)


def _is_table(value: Any) -> bool:
    return isinstance(value, Collection) and len(getattr(value, "shape", "1")) > 0 and len(value) > 3


def _history(scope: dict[str, Any], filename: str = "") -> list[ast.stmt]:
    """The statements that have run: the cells so far in a notebook, and elsewhere the function's file."""
    cells = scope.get("_ih") or ["".join(linecache.getlines(filename))]
    return [statement for cell in cells for statement in names.statements(cell)]


def _uses(code: CodeType) -> Iterator[tuple[str, list[str]]]:
    """Each name that the code loads, with the attributes that follow it: ("mma", ["a", "owners"])."""
    chains: list[tuple[str, list[str]]] = []
    for step in dis.get_instructions(code):
        if step.opname.startswith(("LOAD_GLOBAL", "LOAD_NAME", "LOAD_DEREF")):
            chains.append((step.argval, []))
        elif step.opname.startswith("LOAD_FAST"):
            loaded = step.argval if isinstance(step.argval, tuple) else [step.argval]
            parameters = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
            chains += [(name if name in parameters else "", []) for name in loaded]
        elif step.opname in ("LOAD_ATTR", "LOAD_METHOD") and chains:
            chains[-1][1].append(step.argval)
    yield from chains
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _uses(constant)
