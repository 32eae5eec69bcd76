"""Holding BLAS and OpenCV to one thread while any work runs, and no longer.

A BLAS limit holds for the whole process in some builds, and for one thread in others. Either way,
only the thread that set it can be relied on to lift it.
"""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any

import cv2
from threadpoolctl import ThreadpoolController


@cache
def _blas() -> ThreadpoolController:
    # Numba's matrix products use SciPy's BLAS, which must be loaded to be found.
    import scipy.linalg  # noqa: F401

    return ThreadpoolController().select(user_api="blas")


class _Keeper(threading.Thread):
    """Sets and lifts the process's limits, since the first user need not be the last to leave."""

    def __init__(self, blas: ThreadpoolController) -> None:
        super().__init__(name="textons-limits", daemon=True)
        self._blas = blas
        self.limited, self.released = threading.Event(), threading.Event()

    def run(self) -> None:
        threads = cv2.getNumThreads()
        try:
            with self._blas.limit(limits=1):
                cv2.setNumThreads(1)
                self.limited.set()
                self.released.wait()
        finally:
            cv2.setNumThreads(threads)
            self.limited.set()


class _Users:
    """The threads' holds on the limits, each with the hold of the thread that it works for."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._employers: dict[object, object] = {}
        self._keeper: _Keeper | None = None

    def add(self, hold: object, employer: object) -> None:
        with self._lock:
            self._employers[hold] = employer
            if self._keeper is None:
                self._keeper = _Keeper(_blas())
                self._keeper.start()
            self._keeper.limited.wait()

    def remove(self, hold: object, with_workers: bool) -> None:
        with self._lock:
            self._employers = {
                other: employer
                for other, employer in self._employers.items()
                if other is not hold and not (with_workers and employer is hold)
            }
            if not self._employers and (keeper := self._keeper):
                self._keeper = None
                keeper.released.set()
                if keeper.is_alive():
                    keeper.join()


_users = _Users()
_this_thread = threading.local()


def current_hold() -> Any:
    """What stands for this thread's `serial_libraries` block, or None outside one."""
    return getattr(_this_thread, "hold", None)


@contextmanager
def serial_libraries(employer: object = None) -> Iterator[None]:
    """Limit the libraries until the last of any overlapping blocks ends. Never yield inside it.

    A worker names the `current_hold` of its `employer`. If that thread fails, nobody wants the
    worker's results, and the limits are lifted without waiting for it.
    """
    if current_hold() is not None:
        yield
        return
    hold, failed = object(), True
    try:
        _this_thread.hold = hold
        _users.add(hold, employer)
        with ExitStack() as own_limits:
            blas = _blas()
            if unreached := [lib.filepath for lib in blas.lib_controllers if lib.num_threads != 1]:
                own_limits.enter_context(blas.select(filepath=unreached).limit(limits=1))
            yield
        failed = False
    finally:
        _this_thread.hold = None
        _users.remove(hold, with_workers=failed)
