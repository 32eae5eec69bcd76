"""The one way kernels are compiled: lazily, cached, serial and without the GIL."""

import logging
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import codegen, config, event

from textons._core.kernel_cache import KernelCache

Function = TypeVar("Function", bound=Callable[..., object])

# Enough to vectorise sums and divisions. The other fast-math flags assume that NaN never occurs.
_REORDERING = {"reassoc", "contract", "nsz", "arcp"}


class _Notice(event.Listener):  # type: ignore[misc]
    """Logs one line when the first kernel that is not in the cache starts to compile."""

    text = "Compiling kernels for this processor. They are kept for later runs."
    given = False

    def on_start(self, compiling: Any) -> None:
        module = compiling.data["dispatcher"].py_func.__module__ or ""
        if module.startswith("textons.") and not self.given:
            self.given = True
            logging.getLogger(__name__).info(self.text)

    def on_end(self, compiling: Any) -> None:
        pass


_notice = _Notice()
event.register("numba:compile", _notice)


def _compile(function: Function, fastmath: set[str] | bool) -> Function:
    compiled = numba.njit(nogil=True, error_model="numpy", fastmath=fastmath)(function)
    try:
        compiled._cache = KernelCache(function)
    except RuntimeError:
        _notice.text = (
            "Compiling kernels, as every run must until NUMBA_CACHE_DIR names a writable folder."
        )
    return cast(Function, compiled)


def target_has(feature: str) -> bool:
    """Whether kernels are compiled for a processor with this feature, which this one need not be.

    Numba keys its cache on the same list, so a constant chosen by it always fits the cached code.
    """
    named = config.CPU_FEATURES
    return f"+{feature}" in (codegen.get_host_cpu_features() if named is None else named).split(",")


def kernel(function: Function) -> Function:
    """Compile a loop whose arithmetic may be reordered."""
    return _compile(function, _REORDERING)


def exact_kernel(function: Function) -> Function:
    """Compile a loop whose arithmetic must run as written, such as one that compares pixels."""
    return _compile(function, False)


def inlined(function: Function) -> Function:
    """Compile a step of a kernel into the loop that calls it."""
    return cast(Function, numba.njit(inline="always")(function))
