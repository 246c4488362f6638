"""`TranslationUnit`: a source with its headers and options."""

import os
import re
import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path

from mmalab.launch.compile.compiler import check_target, find_compiler
from mmalab.launch.compile.interface import (
    Compiled,
    Compiler,
    CompileRequest,
    with_file_names,
)
from mmalab.launch.compile.signature import PROBE_NAMESPACE
from mmalab.launch.compile.unit.attempts import Attempts, with_files
from mmalab.launch.compile.unit.cache import is_enabled, key_of, load, store
from mmalab.launch.cpp.includes import DEVICE_LIBRARIES, split_options
from mmalab.launch.cpp.project import Project
from mmalab.ptx.local_arrays import separate_local_arrays

SLOW_SECONDS = 1.0  # pasted source is kept on the disk only if it took this long; a file always is


class TranslationUnit:
    """Its headers are read when it is made."""

    def __init__(self, source: str, options: Sequence[str], path: Path | None = None) -> None:
        self.folders, others = split_options(options)
        self.project = Project(source, path, self.folders)
        if path:
            self.folders.append(path.parent)  # where a library may lie beside the file
        self.options = (*others, *(f"-I{folder}" for folder in self.folders))
        self.is_file = path is not None

    def compile(
        self, target: str, expressions: Sequence[str], *, optional: bool = False, as_written: bool = False
    ) -> Compiled:
        """Raises a `CompileError` about the user's own lines. `optional` expressions may name nothing."""
        compiler = find_compiler()
        check_target(compiler, target)
        request = CompileRequest("", target, tuple(expressions), self.options, as_written=as_written)
        request = with_files(self.project.files, request)
        job = Compilation(compiler, request, optional, self._libraries(), self)
        return _cached(job) if self._all_inputs_are_known() else job.run()

    def _all_inputs_are_known(self) -> bool:
        by_macro = any(include.header is None for include in self.project.other_includes)
        return not by_macro and not any(re.match(r"-+(pre-)?include", option) for option in self.options)

    def _libraries(self) -> tuple[tuple[str, int], ...]:
        """When each file of CUTLASS and its like was last changed."""
        roots = [folder / name for folder in self.folders for name in DEVICE_LIBRARIES]
        paths = (
            os.path.join(folder, name)
            for root in roots
            for folder, _, names in os.walk(root)
            for name in names
        )
        return tuple((path, os.lstat(path).st_mtime_ns) for path in sorted(paths))


@dataclass(frozen=True)
class Compilation:
    """Two that are equal give the same result."""

    compiler: Compiler
    request: CompileRequest
    has_optional_expressions: bool
    libraries: tuple[tuple[str, int], ...]
    unit: TranslationUnit = field(compare=False)

    def run(self) -> Compiled:
        attempts = Attempts(self.compiler, self.unit.project, self.request, self.has_optional_expressions)
        compiled = attempts.until_done()
        ptx = _without_probes(with_file_names(compiled.ptx))
        if self.request.as_written:
            ptx = separate_local_arrays(_without_dwarf(ptx))
        return replace(compiled, ptx=ptx)


@lru_cache(maxsize=256)
def _cached(job: Compilation) -> Compiled:
    if not is_enabled():
        return job.run()
    key = key_of(job.compiler.status(), job.request, job.libraries)
    if compiled := load(key):
        return compiled
    start = time.monotonic()
    compiled = job.run()
    if job.unit.is_file or time.monotonic() - start > SLOW_SECONDS:
        store(key, compiled)
    return compiled


def _without_probes(ptx: str) -> str:
    """The probe's variables have served once their names are mangled."""
    return re.sub(rf"^\.[^\n]*{PROBE_NAMESPACE}.*", "", ptx, flags=re.MULTILINE)


def _without_dwarf(ptx: str) -> str:
    """A debugger's tables are most of an unoptimised module, and the simulator would only skip them."""
    return re.sub(r"\.section\s+\.debug_\w+\s*\{[^}]*\}", "", ptx)
