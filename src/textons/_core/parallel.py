"""Threads, progress bars and the choice of device.

Work is spread over images or classes in threads, with BLAS held to one thread and results kept
in input order, so that nothing computed depends on the number of jobs. What is spread here stays
in this process, whichever joblib backend is active; see `processes` for work that may leave it.
"""

import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from numbers import Integral
from threading import Event
from time import perf_counter
from typing import NamedTuple, TypeAlias, TypeVar

import joblib
from tqdm import tqdm

from textons._core.errors import ParameterError
from textons._core.thread_limits import current_hold, serial_libraries

Item = TypeVar("Item")
Result = TypeVar("Result")
#: The results for some items, and the mean seconds that one took.
Run: TypeAlias = tuple[list[Result], float]

# Quick items go to a thread in runs of about this long, since each handover contends for the GIL.
_RUN_SECONDS = 0.02
_LONGEST_RUN = 64
# How far the workers may get ahead of the reader.
_RUNS_PER_JOB = 8


class RunOptions(NamedTuple):
    """How work is run. Negative `jobs` count back from every core, which is -1."""

    jobs: int = -1
    progress: bool = False
    device: str = "auto"


_options = ContextVar("options", default=RunOptions())  # noqa: B039 (a tuple)


@contextmanager
def run_with(
    jobs: int | None = None, progress: bool | None = None, device: str | None = None
) -> Iterator[None]:
    """Set the threads, progress bars and device of the work inside; None inherits."""
    if jobs is not None and (not isinstance(jobs, Integral) or jobs == 0):
        raise ParameterError(f"jobs must be a whole number other than 0, not {jobs!r}")
    outer = _options.get()
    shown = outer.progress if progress is None else progress
    token = _options.set(RunOptions(jobs or outer.jobs, shown, device or outer.device))
    try:
        with serial_libraries():
            yield
    finally:
        _options.reset(token)


def run_options() -> RunOptions:
    """What the innermost `run_with` has set."""
    return _options.get()


def thread_count() -> int:
    """How many threads the current options allow."""
    jobs = _options.get().jobs
    return int(jobs if jobs > 0 else max(joblib.cpu_count() + 1 + jobs, 1))


def parallel_stream(
    function: Callable[[Item], Result], items: Sequence[Item], label: str | None = None
) -> Iterator[Result]:
    """Yield `function(item)` in order. With a label, show a progress bar if bars are on."""
    # The options are read now, since the caller may consume the results outside `run_with`.
    options = _options.get()
    jobs = min(thread_count(), len(items)) if len(items) > 1 else 1
    if jobs > 1:
        results = _in_threads(function, items, jobs, RunOptions(1, False, options.device))
    else:
        results = _in_turn(function, items, options._replace(progress=False))
    return with_progress(results, len(items), label)


def parallel_map(
    function: Callable[[Item], Result], items: Sequence[Item], label: str | None = None
) -> list[Result]:
    """`parallel_stream`, as a list."""
    return list(parallel_stream(function, items, label))


def with_progress(results: Iterable[Result], count: int, label: str | None) -> Iterator[Result]:
    """The same results, counted on a progress bar if there is a label and bars are on."""
    if label is None or not _options.get().progress:
        return iter(results)
    # A log file keeps every redrawing.
    seconds = 0.1 if sys.stderr.isatty() else 5
    return iter(tqdm(results, label, count, leave=False, mininterval=seconds, delay=0.3))


def in_runs(
    pool: Executor, run: Callable[[range], Run[Result]], count: int, jobs: int, seconds: float
) -> Iterator[Result]:
    """Hand `count` items to a pool in runs of about `seconds`, and yield the results in order."""
    pending: deque[Future[Run[Result]]] = deque()
    start, length = 0, 1
    while pending or start < count:
        while start < count and len(pending) < _RUNS_PER_JOB * jobs:
            # Runs shorten towards the end, so that the workers finish together.
            length = max(min(length, (count - start) // (4 * jobs)), 1)
            pending.append(pool.submit(run, range(start, start + length)))
            start += length
        results, item_seconds = pending.popleft().result()
        length = int(seconds / max(item_seconds, seconds / _LONGEST_RUN))
        yield from results


def timed_run(function: Callable[[Item], Result], items: Iterable[Item]) -> Run[Result]:
    """Apply a function to each item in turn."""
    began = perf_counter()
    results = list(map(function, items))
    return results, (perf_counter() - began) / max(len(results), 1)


def _in_turn(
    function: Callable[[Item], Result], items: Sequence[Item], options: RunOptions
) -> Iterator[Result]:
    for item in items:
        with run_with(*options):
            result = function(item)
        yield result


def _in_threads(
    function: Callable[[Item], Result], items: Sequence[Item], jobs: int, each: RunOptions
) -> Iterator[Result]:
    abandoned, employer = Event(), current_hold()

    def run(numbers: range) -> Run[Result]:
        if abandoned.is_set():
            return [], 0.0
        with serial_libraries(employer), run_with(*each):
            return timed_run(function, (items[i] for i in numbers if not abandoned.is_set()))

    pool = ThreadPoolExecutor(jobs)
    try:
        yield from in_runs(pool, run, len(items), jobs, _RUN_SECONDS)
        pool.shutdown()
    finally:
        abandoned.set()
        pool.shutdown(wait=False)
