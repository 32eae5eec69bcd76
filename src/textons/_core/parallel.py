"""Threads and progress bars.

Work is spread over images or classes in threads, with BLAS held to one thread and results kept
in input order, so that nothing computed depends on the number of jobs.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from functools import cache
from numbers import Integral
from threading import Lock
from typing import TypeVar

import cv2
import joblib
from threadpoolctl import ThreadpoolController
from tqdm import tqdm

from textons._core.errors import ParameterError

Item = TypeVar("Item")
Result = TypeVar("Result")


@dataclass(frozen=True)
class _Budget:
    jobs: int = -1
    progress: bool = False


_budget: ContextVar[_Budget | None] = ContextVar("budget", default=None)


@cache
def _libraries() -> ThreadpoolController:
    # Numba's matrix products use SciPy's BLAS, which must be loaded to be found.
    import scipy.linalg  # noqa: F401

    return ThreadpoolController()


class _SerialLibraries(AbstractContextManager[None]):
    """Holds BLAS and OpenCV to one thread until the last of several overlapping users has left."""

    def __init__(self) -> None:
        self._lock = Lock()
        self._users = 0
        self._restore = ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                self._restore.enter_context(_libraries().limit(limits=1, user_api="blas"))
                self._restore.callback(cv2.setNumThreads, cv2.getNumThreads())
                cv2.setNumThreads(1)
            self._users += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._restore.close()


_serial_libraries = _SerialLibraries()


@contextmanager
def running(jobs: int | None = None, progress: bool | None = None) -> Iterator[None]:
    """Set the threads (-1: every core) and progress bars of the work inside; None inherits."""
    budget = _budget.get() or _Budget()
    if jobs is not None:
        if not isinstance(jobs, Integral) or jobs == 0:
            raise ParameterError(f"jobs must be a whole number other than 0, not {jobs!r}")
        budget = replace(budget, jobs=jobs)
    if progress is not None:
        budget = replace(budget, progress=progress)
    token = _budget.set(budget)
    try:
        with _serial_libraries:
            yield
    finally:
        _budget.reset(token)


def thread_count() -> int:
    """How many threads the current budget allows."""
    jobs = (_budget.get() or _Budget()).jobs
    return jobs if jobs > 0 else int(joblib.effective_n_jobs(jobs))


def stream(
    function: Callable[[Item], Result], items: Sequence[Item], label: str | None = None
) -> Iterator[Result]:
    """Yield `function(item)` in order. With a label, show a progress bar if bars are on."""
    budget = thread_count()
    jobs = min(budget, len(items))
    shown = label is not None and (_budget.get() or _Budget()).progress

    # The budget is read now, since the caller may consume the results outside `running`.
    def results() -> Iterator[Result]:
        with _serial_libraries:
            if jobs > 1:
                parallel = joblib.Parallel(jobs, prefer="threads", return_as="generator")
                done = parallel(joblib.delayed(_run_quietly)(function, item, 1) for item in items)
            else:
                done = (_run_quietly(function, item, budget) for item in items)
            yield from tqdm(done, label, len(items), leave=False, delay=0.3) if shown else done

    return results()


def spread(
    function: Callable[[Item], Result], items: Sequence[Item], label: str | None = None
) -> list[Result]:
    """`stream`, as a list."""
    return list(stream(function, items, label))


def _run_quietly(function: Callable[[Item], Result], item: Item, jobs: int) -> Result:
    with running(jobs, progress=False):
        return function(item)
