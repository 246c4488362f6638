"""Choosing the compiler."""

import os
import sys
from functools import lru_cache

from mmalab.errors import BadInput, MissingTool
from mmalab.launch.compile.diagnostics import explain
from mmalab.launch.compile.interface import Compiled, Compiler, CompilerStatus, Rejected
from mmalab.launch.compile.targets import capability
from mmalab.launch.compile.toolkit import has_nvrtc
from mmalab.ptx.syntax import SOURCE_NAME

COMPILERS = ("nvrtc", "clang")


def find_compiler() -> Compiler:
    """The one that MMALAB_COMPILER names; else NVRTC where it exists, and else clang.

    It loads nothing until one of its methods is called.
    """
    from mmalab.launch.compile.nvrtc import NVRTC

    name = os.environ.get("MMALAB_COMPILER", "").strip().lower()
    if name and name not in COMPILERS:
        raise BadInput(f"MMALAB_COMPILER is {name!r}. Choose from {', '.join(COMPILERS)}.")
    on_mac = sys.platform == "darwin"
    if name == "nvrtc" or (not name and not on_mac and has_nvrtc()):
        return NVRTC
    from mmalab.launch.compile.clang import CLANG, has_clang

    return CLANG if name or on_mac or has_clang() else NVRTC  # with neither, NVRTC says what to install


def compiler_status() -> CompilerStatus:
    return find_compiler().status()


def check_target(compiler: Compiler, target: str) -> None:
    if capability(target) not in compiler.architectures():
        status = compiler.status()
        advice = " Volta needs CUDA 12, which mmalab's own dependencies bring." if target == "sm_70" else ""
        raise MissingTool(f"{status.name} {status.version} cannot compile for {target}.{advice}")


@lru_cache(maxsize=64)
def assemble(compiler: Compiler, ptx: str, target: str) -> Compiled:
    """Machine code for PTX that some other compiler wrote."""
    try:
        return compiler.assemble(ptx, target)
    except Rejected as rejected:
        raise explain(rejected, {SOURCE_NAME: ptx}, target) from None
