"""Where a kernel runs: on the GPU through CuPy, or on the simulator of some chip."""

import ctypes
import os
import sys
import warnings
from dataclasses import dataclass, replace
from functools import cache
from importlib import import_module

from mmalab.chips import NVIDIA, Chip, find_chip
from mmalab.errors import BadInput, MmalabError

ONE_OF_A_KIND = ("Volta", "Hopper")  # no later chip has Volta's steps, or Hopper's wgmma


class NoGpu(MmalabError, RuntimeError):
    """The GPU was asked for and cannot be used."""


@dataclass(frozen=True, repr=False)
class Device:
    """For a card that we do not list, `chip` is the nearest that we do, and `target` is the card's own."""

    is_gpu: bool
    chip: Chip
    target: str
    card: str
    shared_per_block: int

    @property
    def name(self) -> str:
        return "gpu" if self.is_gpu else f"sim:{self.chip.name}"

    def has(self, needs: Chip, exactly: bool = False) -> bool:
        """Whether the instructions of `needs` run here."""
        sm = int(self.target[3:].rstrip("af"))
        return sm == needs.sm or (sm > needs.sm > 0 and not exactly and needs.family not in ONE_OF_A_KIND)

    def __str__(self) -> str:
        return f"gpu ({self.card})" if self.is_gpu else self.name

    __repr__ = __str__


@dataclass(frozen=True)
class GpuStatus:
    """What was found. `problem` is "" if the GPU can be used."""

    driver: str | None = None  # the newest CUDA that it supports
    cupy: str | None = None
    problem: str = ""


class Poison:
    """After a fault on the card, every CUDA call in the process fails."""

    cause = ""
    announced = False


def _driver() -> tuple[int, str] | None:
    """The driver's CUDA version (12040) and its first card, asked without CuPy."""
    try:
        cuda = ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return None
    version, name = ctypes.c_int(), ctypes.create_string_buffer(256)
    if (
        cuda.cuInit(0)
        or cuda.cuDriverGetVersion(ctypes.byref(version))
        or cuda.cuDeviceGetName(name, len(name), 0)
    ):
        return None
    return version.value, name.value.decode(errors="replace")


@cache
def _probe() -> GpuStatus:
    found = _driver()
    if not found:
        return GpuStatus(problem="No NVIDIA card with a working driver was found.")
    version, card = found
    driver = f"{version // 1000}.{version % 1000 // 10}"
    if version < 12000:
        return GpuStatus(driver, problem=f"The driver supports CUDA {driver}. Update it to CUDA 12 or later.")
    major = min(version // 1000, 13)
    install = f"pip install cupy-cuda{major}x"
    try:
        with warnings.catch_warnings(action="ignore"):
            cupy = import_module("cupy")
            cupy.cuda.runtime.getDeviceProperties(0)
    except Exception as error:  # a broken CuPy can raise almost anything
        missing = isinstance(error, ModuleNotFoundError) and error.name == "cupy"
        why = "is not installed" if missing else f"does not work ({' '.join(str(error).split())[:200]})"
        how = f"`{install}` (in a checkout, `uv run --extra cuda{major} mmalab lab`)"
        return GpuStatus(driver, problem=f"Found {card}, but CuPy {why}. To use the card, run {how}.")
    return GpuStatus(driver, cupy.__version__)


def gpu_status() -> GpuStatus:
    status = _probe()
    if Poison.cause:
        problem = f"{Poison.cause} CUDA stays unusable until Python restarts (in Jupyter: Kernel > Restart)."
        return replace(status, problem=problem)
    return status


def simulator(chip: str | Chip) -> Device:
    chip = find_chip(chip)
    if not chip.is_nvidia:
        names = ", ".join(f"sim:{chip.name}" for chip in NVIDIA)
        raise BadInput(f"The simulator runs CUDA, and {chip.name} is an AMD chip. Choose from {names}.")
    return Device(False, chip, chip.target, chip.card, chip.shared_per_block)


@cache
def _card(number: int) -> Device:
    facts = import_module("cupy").cuda.runtime.getDeviceProperties(number)
    sm = 10 * facts["major"] + facts["minor"]
    chip = max((chip for chip in NVIDIA if chip.sm <= sm), key=lambda chip: chip.sm, default=NVIDIA[0])
    target = chip.target if chip.sm == sm else f"sm_{sm}"
    shared = max(facts["sharedMemPerBlockOptin"], facts["sharedMemPerBlock"])
    return Device(True, chip, target, facts["name"].decode(), shared)


def _gpu() -> Device:
    if problem := gpu_status().problem:
        raise NoGpu(f'The GPU cannot be used. {problem} The simulator can: device="sim".')
    return _card(sys.modules["cupy"].cuda.runtime.getDevice())


def _named(name: str) -> Device:
    kind, colon, chip = str(name).strip().lower().partition(":")
    if kind == "gpu" and not colon:
        return _gpu()
    if kind == "sim":
        return simulator(chip if colon else "h100")
    raise BadInput(f'There is no device {name!r}. Use "gpu", "sim", or "sim:" and a chip, as in "sim:v100".')


def find_device(name: str | Device | None = None) -> Device:
    """The device with this name. The default is MMALAB_DEVICE, else a working GPU, else the simulator."""
    if isinstance(name, Device):
        return _gpu() if name.is_gpu else name
    if name is not None:
        return _named(name)
    chosen = os.environ.get("MMALAB_DEVICE", "").strip()
    if Poison.cause and chosen.lower() in ("", "gpu"):
        device = simulator(_card(0).chip)
        if not Poison.announced:
            Poison.announced = True
            print(f"{Poison.cause} Until Python restarts, kernels run on {device}.")
        return device
    try:
        return _named(chosen or ("sim" if _probe().problem else "gpu"))
    except BadInput as error:
        raise BadInput(f"MMALAB_DEVICE is set to {chosen!r}. {error}") from None


def device_for(needs: str | Chip, exactly: bool = False) -> Device:
    """The default device if it has the instructions of chip `needs`; else that chip's simulator, saying so.

    Later chips will do, unless `exactly`, or unless it is Volta or Hopper.
    """
    chip, device = find_chip(needs), find_device()
    if not device.has(chip, exactly):
        device = simulator(chip)
        later = "" if exactly or chip.family in ONE_OF_A_KIND else " or later"
        print(f"This needs {chip.family}{later}, so it runs on the simulator: {device}.")
    return device
