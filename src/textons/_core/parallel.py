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


class _SerialBlas(AbstractContextManager[None]):
    """Holds BLAS to one thread until the last of several overlapping users has left."""

    def __init__(self) -> None:
        self._lock = Lock()
        self._users = 0
        self._restore = ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                self._restore.enter_context(_libraries().limit(limits=1, user_api="blas"))
            self._users += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._restore.close()


_serial_blas = _SerialBlas()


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
        with _serial_blas:
            yield
    finally:
        _budget.reset(token)


def thread_count() -> int:
    """How many threads the current budget allows."""
    return int(joblib.effective_n_jobs((_budget.get() or _Budget()).jobs))


def stream(
    function: Callable[[Item], Result], items: Sequence[Item], label: str | None = None
) -> Iterator[Result]:
    """Yield `function(item)` in order. With a label, show a progress bar if bars are on."""
    jobs = min(thread_count(), len(items))
    shown = label is not None and (_budget.get() or _Budget()).progress
    with _serial_blas:
        if jobs > 1:
            parallel = joblib.Parallel(jobs, prefer="threads", return_as="generator")
            results = parallel(joblib.delayed(_alone)(function, item) for item in items)
        else:
            results = map(function, items)
        yield from tqdm(results, label, len(items), leave=False, delay=0.3) if shown else results


def spread(
    function: Callable[[Item], Result], items: Sequence[Item], label: str | None = None
) -> list[Result]:
    """`stream`, as a list."""
    return list(stream(function, items, label))


def _alone(function: Callable[[Item], Result], item: Item) -> Result:
    with running(jobs=1, progress=False):
        return function(item)
