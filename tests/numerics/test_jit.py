"""Compiled code loads without Numba's compiler. Trouble with its cache costs a recompile, and no more."""

import errno
import json
import os
import runpy
import subprocess
import sys

import numba
import pytest
from numba.core.caching import IndexDataCacheFile

SOURCE = "from mmalab.numerics.jit import jit\n@jit\ndef scale(x):\n    return {} * x\n"
# It allocates an array, which needs Numba's runtime, and hashes a string, which needs more of Numba.
PROGRAM = """
import json, sys
import numpy as np
from mmalab.numerics.jit import jit

@jit
def count(text):
    return np.arange(3) + (hash(text) == hash("mma"))

result = count("mma").tolist()
print(json.dumps([result, bool(count.stats.cache_hits), "numba.np.linalg" in sys.modules]))
"""


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "cache"))
    (tmp_path / "scale.py").write_text(SOURCE.format(2))
    return tmp_path / "cache"


def run(cache):
    """Load the function afresh. Returns scale(21), and whether the cache supplied the code."""
    scale = runpy.run_path(str(cache.parent / "scale.py"), run_name=__name__)["scale"]
    return scale(21), bool(scale.stats.cache_hits)


def test_a_new_process_loads_machine_code_without_the_compilers_library(cache):
    program = cache.parent / "count.py"
    program.write_text(PROGRAM)
    environment = {**os.environ, "NUMBA_CACHE_DIR": str(cache)}
    first, second = (
        json.loads(subprocess.check_output([sys.executable, program], env=environment)) for _ in range(2)
    )
    assert first == [[1, 2, 3], False, True]
    assert second == [[1, 2, 3], True, False]


def flip_the_middle(content):
    middle = len(content) // 2
    return (
        content[:middle] + bytes(byte ^ 255 for byte in content[middle : middle + 8]) + content[middle + 8 :]
    )


@pytest.mark.parametrize(
    ("files", "damage"),
    [("*.nbi", lambda content: b""), ("*.nbc", lambda content: content[:100]), ("*.nbc", flip_the_middle)],
)
def test_a_damaged_file_is_replaced(cache, files, damage):
    assert run(cache) == (42, False)
    (file,) = cache.rglob(files)
    file.write_bytes(damage(file.read_bytes()))
    assert [run(cache), run(cache)] == [(42, False), (42, True)]


def test_a_full_disk_does_not_bring_back_older_code(cache, monkeypatch):
    def no_room(*args):
        raise OSError(errno.ENOSPC, "No space left on device")

    assert run(cache) == (42, False)
    (cache.parent / "scale.py").write_text(SOURCE.format(10))
    monkeypatch.setattr(IndexDataCacheFile, "_save_data", no_room)
    assert [run(cache), run(cache)] == [(210, False), (210, False)]


def test_no_folder_is_writable(cache):
    for blocked in cache, cache.parent / "__pycache__":
        blocked.write_text("a file, where a folder is wanted")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(cache))
        assert [run(cache), run(cache)] == [(42, False), (42, False)]
