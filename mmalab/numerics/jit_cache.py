"""Numba's cache on disk, changed to load sooner, and so that any trouble with it costs only a recompile."""

import pickle
import zlib
from contextlib import suppress

from numba.core.base import BaseContext
from numba.core.caching import CompileResultCacheImpl, FunctionCache
from numba.core.compiler import CompileResult
from numba.core.runtime import rtsys
from numba.core.serialize import dumps


class ChecksummedCode(CompileResultCacheImpl):
    """Damaged machine code would crash the process. zlib's checksum finds the damage first."""

    def reduce(self, result: CompileResult) -> bytes:
        return zlib.compress(dumps(super().reduce(result)), level=1)

    def rebuild(self, context: BaseContext, payload: bytes) -> CompileResult:
        return super().rebuild(context, pickle.loads(zlib.decompress(payload)))


class DispensableCache(FunctionCache):
    _impl_class = ChecksummedCode

    def load_overload(self, signature: object, context: BaseContext) -> CompileResult | None:
        """Numba's own method first imports all that its compiler can translate, a quarter of a first launch.

        Machine code needs only the runtime, and the modules that its pickle names.
        """
        rtsys.initialize(context)
        try:
            return self._load_overload(signature, context)
        except Exception:  # unpickling a damaged file can raise anything
            self._empty()
            return None

    def save_overload(self, signature: object, result: CompileResult) -> None:
        try:
            super().save_overload(signature, result)
        except Exception:
            self._empty()  # the index is written first, and may now name a file of older code

    def _empty(self) -> None:
        with suppress(OSError):
            self.flush()
