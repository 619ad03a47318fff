"""Runs the detector's loops as plain Python, or compiled by Numba when there is enough work.

Both ways give the same bits: kernels use scalar arithmetic in a fixed order and `math`, never
NumPy's reductions. They also avoid array expressions, each of which adds seconds of compiling.
"""

import hashlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Records = NDArray[Any]
_Function = TypeVar("_Function", bound=Callable[..., Any])
_KERNELS: list[Callable[..., Any]] = []


def kernel(function: _Function) -> _Function:
    """Marks a function that compiled code may call. It stays an ordinary function."""
    _KERNELS.append(function)
    return function


@cache
def source_digest() -> str:
    """Changes with the detector's code, which makes compiled code and stored states stale."""
    files = sorted(Path(__file__).parent.glob("*.py"))
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()[:16]


@cache
def compiled_fold() -> Callable[..., int]:
    import numba
    from numba.extending import register_jitable

    from benchlake.analysis.changes.fold import fold

    for kernel in _KERNELS:
        register_jitable(error_model="numpy", no_cfunc_wrapper=True)(kernel)
    digest = source_digest()

    def entry(values: Floats, first: int, done: int, watch: Records, marks: Records) -> Any:
        # Numba's cache watches this file alone, but its key includes the variables of a closure.
        digest  # noqa: B018
        return fold(values, first, done, watch, marks)

    try:
        function: Callable[..., int] = numba.njit(cache=True, nogil=True)(entry)
    except RuntimeError:  # neither the install nor the user's cache folder can be written
        function = numba.njit(nogil=True)(entry)
    return function
