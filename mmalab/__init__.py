"""mmalab: how tensor cores work, on a GPU or on a bit-exact simulator."""

from importlib import import_module
from typing import Any

from mmalab.errors import KernelFault, MmalabError

# Each public name and the module that holds it. A module loads when its name is first used.
_HOMES = {
    "instruction": "layouts",
    "CuteLayout": "layouts.cute",
    "Kernel": "launch",
    "CompileError": "launch",
    "TensorMap": "launch.args.tensormap",
    "triton": "launch.triton",
    "device_for": "launch.devices",
    "explore": "views.explorer",
    "hmma_steps": "views.steps",
    "four_layouts": "views.orders",
    "adder": "views.adder",
    "banks": "views.banks",
    "descriptor": "views.descriptor",
    "tensor_memory": "views.tensor_memory",
    "stages": "views.stages",
    "ladder": "views.ladder",
    "plan": "tiling",
    "NoTiling": "tiling",
    "gemm": "tiling.gemm.matmul",
    "start": "course.start",
    "check": "exercises",
    "hint": "exercises",
}

__all__ = ["KernelFault", "MmalabError", "pipes", *_HOMES]


def __getattr__(name: str) -> Any:
    if name == "pipes":
        return import_module("mmalab.pipes")
    if name in _HOMES:
        return getattr(import_module(f"mmalab.{_HOMES[name]}"), name)
    raise AttributeError(f"mmalab has no {name!r}. It has {', '.join(__all__)}.")


def __dir__() -> list[str]:
    return sorted(__all__)


def load_ipython_extension(shell: Any) -> None:
    """`%load_ext mmalab` gives a notebook the `%%cuda` magic."""
    import_module("mmalab.notebook").register(shell)
