"""The one way kernels are compiled: lazily, cached, serial and without the GIL."""

from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., object])

# Enough to vectorise sums and divisions. The other fast-math flags assume that NaN never occurs.
_REORDERING = {"reassoc", "contract", "nsz", "arcp"}


def _compile(function: Function, fastmath: set[str] | bool) -> Function:
    compiled = numba.njit(nogil=True, error_model="numpy", fastmath=fastmath)(function)
    # A read-only install with no writable cache folder compiles in each process instead.
    with suppress(RuntimeError):
        compiled.enable_caching()
    return cast(Function, compiled)


def kernel(function: Function) -> Function:
    """Compile a loop whose arithmetic may be reordered."""
    return _compile(function, _REORDERING)


def exact_kernel(function: Function) -> Function:
    """Compile a loop whose arithmetic must run as written, such as one that compares pixels."""
    return _compile(function, False)


def inlined(function: Function) -> Function:
    """Compile a step of a kernel into the loop that calls it."""
    return cast(Function, numba.njit(inline="always")(function))
