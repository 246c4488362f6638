"""Compiled code on the disk. An entry that cannot be read or written costs only a compilation."""

import base64
import gzip
import hashlib
import json
import os
import tempfile
import zlib
from contextlib import suppress
from functools import cache
from pathlib import Path

from platformdirs import user_cache_path

from mmalab.launch.compile.interface import Compiled, Resources

MOST_BYTES = 256 << 20
PACKAGE = Path(__file__).parents[3]


def is_enabled() -> bool:
    return os.environ.get("MMALAB_CACHE_DIR") != "off"


def key_of(*inputs: object) -> str:
    """A digest of all that decides what a compiler makes, this package's headers and options included."""
    return hashlib.sha256(ascii((_own_digest(), inputs)).encode()).hexdigest()


def load(key: str) -> Compiled | None:
    try:
        stored = json.loads(gzip.decompress((_folder() / f"{key}.gz").read_bytes()))  # gzip has a checksum
    except (OSError, EOFError, ValueError, zlib.error):
        return None
    cubin = base64.b64decode(stored["cubin"]) or None
    resources = {symbol: Resources(*figures) for symbol, figures in stored["resources"].items()}
    return Compiled(stored["ptx"], cubin, stored["symbols"], resources)


def store(key: str, compiled: Compiled) -> None:
    folder = _folder()
    cubin = base64.b64encode(compiled.cubin or b"").decode()
    stored = {
        "ptx": compiled.ptx,
        "cubin": cubin,
        "symbols": compiled.symbols,
        "resources": compiled.resources,
    }
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            Path(scratch, key).write_bytes(gzip.compress(json.dumps(stored).encode(), compresslevel=1))
            Path(scratch, key).replace(folder / f"{key}.gz")
        _evict_oldest(folder)


def _folder() -> Path:
    return Path(os.environ.get("MMALAB_CACHE_DIR") or user_cache_path("mmalab"), "kernels")


def _evict_oldest(folder: Path) -> None:
    total = 0
    for entry in sorted(folder.glob("?" * 64 + ".gz"), key=os.path.getmtime, reverse=True):
        total += entry.stat().st_size
        if total > MOST_BYTES:
            entry.unlink()


@cache
def _own_digest() -> str:
    patterns = ("launch/compile/**/*.py", "launch/cpp/*.py", "launch/**/*.cuh", "kernels/*.cuh")
    paths = sorted(path for pattern in patterns for path in PACKAGE.glob(pattern))
    return hashlib.sha256(b"".join(path.read_bytes() for path in paths)).hexdigest()
