"""The part of a Dask task that runs on the worker."""

import ctypes
import os
import pickle
import platform
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from textons._core.errors import ClusterError

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3

#: Takes some images and their numbers, and gives a result for each.
Task = Callable[[Sequence[Any], range], list[Any]]


def work(task: bytes, order: bytes, worker: str) -> list[Any]:
    """What a worker does with a few images."""
    _reuse_freed_memory()
    images, numbers, sizes = pickle.loads(order)
    for path, size in sizes.items():
        if size not in (None, seen := file_size(path)):
            raise ClusterError(
                f"{worker} {'cannot read' if seen is None else 'has another file at'} {path}; "
                "every worker must see the images and masks at the same paths as this machine"
            )
    try:
        run = _unpickled(task)
    except (ImportError, AttributeError) as error:
        raise ClusterError(f"{worker} lacks code that the model needs: {error}") from None
    return run(images, numbers)


@cache
def _reuse_freed_memory() -> None:
    """Dask has glibc map every array anew, which halves our speed. Restore its usual limits."""
    if platform.libc_ver()[0] == "glibc":
        library = ctypes.CDLL(None)
        library.mallopt(_M_MMAP_THRESHOLD, 2**25)
        library.mallopt(_M_TRIM_THRESHOLD, 2**26)


@lru_cache(maxsize=2)
def _unpickled(task: bytes) -> Task:
    loaded: Task = pickle.loads(task)
    return loaded


def file_size(path: str) -> int | None:
    """The size of a file that this machine can read, or else None."""
    with suppress(OSError, ValueError):
        if os.access(path, os.R_OK):
            return Path(path).stat().st_size
    return None
