"""The standard headers that NVRTC lacks, so that a kernel written for nvcc compiles as it is."""

import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from mmalab.launch.compile.interface import CompileRequest
from mmalab.launch.cpp.locals import without_unrolling
from mmalab.launch.cpp.text import code_only

PRELUDE = "mmalab_prelude.cuh"
_PRELUDE_TEXT = Path(__file__).with_name("prelude.cuh").read_text(encoding="utf-8")
_BOUNDS_TEXT = Path(__file__).with_name("bounds.cuh").read_text(encoding="utf-8")

_SIGNED = {
    "int8_t": "char",
    "int16_t": "short",
    "int32_t": "int",
    "int64_t": "long long",
    "intptr_t": "long long",
}
INTEGERS = {
    **{name: f"signed {c_type}" for name, c_type in _SIGNED.items()},
    **{f"u{name}": f"unsigned {c_type}" for name, c_type in _SIGNED.items()},
    "uint": "unsigned",
    "ushort": "unsigned short",
    "ulong": "unsigned long",
    "ssize_t": "long long",
}

_MATH = (
    "abs acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh erf erfc exp exp2 "
    "expm1 fabs fdim "
    "floor fma fmax fmin fmod frexp hypot ldexp lgamma llrint llround log log10 log1p log2 lrint lround modf "
    "nearbyint nextafter pow remainder rint round scalbn sin sinh sqrt tan tanh tgamma trunc"
)
_IN_STD = [
    *_MATH.split(),
    *(f"{name}f" for name in _MATH.split()[1:]),
    *("isfinite", "isinf", "isnan", "signbit", "printf", "memcpy", "memset", "size_t", "ptrdiff_t"),
]

# The prelude or NVRTC itself already has what a kernel can use from these.
_EMPTY = (
    "assert.h cassert cfloat float.h cinttypes cmath cstddef cstdint cstdio cstdlib cstring "
    "ctime inttypes.h math.h memory.h "
    "stdbool.h stddef.h stdint.h stdio.h stdlib.h string.h time.h sys/time.h unistd.h initializer_list "
    "device_functions.h cuda_profiler_api.h"
)
# libcu++, the toolkit's C++ library for the GPU, has these under cuda::std.
_FROM_LIBCUDACXX = "array bit functional iterator limits tuple type_traits utility concepts"
# <cub/cub.cuh> would also bring the algorithms that the host launches. These are the ones for kernels.
_CUB = {
    "block": "adjacent_difference discontinuity exchange histogram load merge_sort radix_rank radix_sort "
    "reduce run_length_decode scan shuffle store",
    "warp": "exchange load merge_sort reduce scan store",
    "thread": "load operators reduce scan sort store",
}
_COMPLEX = "complex abs arg norm conj polar proj exp log log10 pow sqrt sin cos tan sinh cosh tanh"
_COMPLEX_NAMES = " ".join(f"using ::cuda::std::{name};" for name in _COMPLEX.split())

_ALGORITHM = """namespace std {
template <class _T> constexpr const _T& min(const _T& _a, const _T& _b) { return _b < _a ? _b : _a; }
template <class _T> constexpr const _T& max(const _T& _a, const _T& _b) { return _a < _b ? _b : _a; }
template <class _T> constexpr const _T& clamp(const _T& _x, const _T& _low, const _T& _high) {
  return std::min(std::max(_x, _low), _high);
}
template <class _T> void swap(_T& _a, _T& _b) { _T _old = _a; _a = _b; _b = _old; }
}"""

HEADERS = {
    **dict.fromkeys(_EMPTY.split(), ""),
    **{
        name: f"#include <cuda/std/{name}>\nnamespace std {{ using namespace ::cuda::std; }}\n"
        for name in _FROM_LIBCUDACXX.split()
    },
    **dict.fromkeys(["climits", "limits.h"], "#include <cuda/std/climits>\n"),
    # cuBLAS is for the host, but kernels often get `half` through its header.
    "cublas_v2.h": "#include <cuda_fp16.h>\n#include <cuda_bf16.h>\n",
    "cub/cub.cuh": "".join(
        f"#include <cub/{level}/{level}_{name}.cuh>\n"
        for level, names in _CUB.items()
        for name in names.split()
    ),
    # Thrust's own needs the host's <complex>.
    "thrust/complex.h": f"#include <cuda/std/complex>\nnamespace thrust {{ {_COMPLEX_NAMES} }}\n",
    "algorithm": f"#pragma once\n{_ALGORITHM}\n",
    # The course's own wrappers around inline PTX.
    **{
        f"mmalab/{path.name}": path.read_text(encoding="utf-8")
        for path in (Path(__file__).parents[2] / "kernels").glob("*.cuh")
    },
}
_OWN_MAP = r"\bCUtensorMap(_st)?\s*[{=]|(\}|typedef[^;]*)\s*CUtensorMap\s*;"  # a source that defines it
# With nvcc these come along with other headers, so people forget them.
_IMPLIED = {
    "algorithm": r"\bstd::(min|max|clamp|swap)\b",
    "limits": r"\bstd::numeric_limits\b",
    "type_traits": r"\bstd::(is_\w+|enable_if|conditional|remove_\w+|decay|\w+_constant|(true|false)_type)",
    "utility": r"\bstd::(move|forward|declval|(make_)?(pair|index_sequence|integer_sequence))\b",
    "tuple": r"(?<!cuda::)\bstd::((make_)?tuple|tie)\b",
    "array": r"(?<!cuda::)\bstd::array\b",
    "cuda_device_runtime_api.h": r"\bcuda(GridDependencySynchronize|TriggerProgrammaticLaunchCompletion)\b",
    "cuda/barrier": r"\bcuda::barrier\b",
    "cuda.h": rf"(?s)\A(?!.*(?:{_OWN_MAP})).*\bCUtensorMap\b",
}
# A macro such as -DT=half has no way to include its type's header.
_IMPLIED_BY_MACRO = {"cuda_fp16.h": r"-D\w+=(__)?half2?", "cuda_bf16.h": r"-D\w+=(__)?nv_bfloat162?"}
_DEFINITION = re.compile(r"-D(\w+)=(.*)")


def headers_for(request: CompileRequest) -> dict[str, str]:
    """Every header that is not on the disk, by name: ours, the prelude, and the user's."""
    code = "\n".join(map(code_only, request.files.values()))
    implied = [name for name, use in _IMPLIED.items() if re.search(use, code)]
    for name, macro in _IMPLIED_BY_MACRO.items():
        if any(re.fullmatch(macro, option) for option in request.options):
            implied.append(name)
    prelude = [_PRELUDE_TEXT, *_standard_names(code), *(f"#include <{name}>" for name in implied)]
    ours = HEADERS
    if request.as_written:
        prelude.append(_BOUNDS_TEXT)
        ours = _headers_as_written()
    return {**ours, PRELUDE: "\n".join([*prelude, ""]), **request.headers}


@cache
def _headers_as_written() -> dict[str, str]:
    return {name: without_unrolling(text) for name, text in HEADERS.items()}


def split_definitions(options: Iterable[str]) -> tuple[str, list[str]]:
    """Each -DNAME=value as a `#define` for the end of the prelude, and the other options.

    As an option, -DT=float would also rewrite the prelude and the compiler's own headers.
    """
    directives, others = [], []
    for option in options:
        if definition := _DEFINITION.fullmatch(option):
            directives.append(f"#define {definition[1]} {definition[2]}\n")
        else:
            others.append(option)
    return "".join(directives), others


def _standard_names(code: str) -> list[str]:
    """The integer types that `code` does not define for itself, and the names that it may put after std::."""
    own = set(re.findall(r"\btypedef\b[^;{]*?\b(\w+)\s*;", code) + re.findall(r"\busing\s+(\w+)\s*=", code))
    typedefs = {name: f"typedef {c_type} {name};" for name, c_type in INTEGERS.items() if name not in own}
    in_std = [f"using ::{name};" for name in _IN_STD]
    in_std += [typedef for name, typedef in typedefs.items() if name.endswith("_t")]
    return [*typedefs.values(), f"namespace std {{ {' '.join(in_std)} }}"]
