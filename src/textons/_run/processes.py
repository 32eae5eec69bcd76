"""Long jobs in worker processes, where threads would queue for the GIL.

The command uses them. A program asks for them with joblib's "multiprocessing" backend.
"""

import ctypes
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
from functools import partial
from typing import Any, TypeVar

from joblib import wrap_non_picklable_objects

from textons._core.errors import TextonsError
from textons._core.parallel import (
    Run,
    in_runs,
    parallel_map,
    parallel_stream,
    run_with,
    thread_count,
    timed_run,
)

Item = TypeVar("Item")
Result = TypeVar("Result")

# The least work that repays starting workers. A spawned one has to import everything again.
_LEAST_SECONDS = {"fork": 0.5, "spawn": 30.0}
_RUN_SECONDS = 0.05
_TRIALS_PER_JOB = 2
# Windows allows no more.
_MOST_WORKERS = 61

# What a worker process does with a run of items.
_work: Callable[[Iterable[int]], Run[Any]]
# Shared with the parent, and without a lock, which a killed worker could leave held.
_abandoned: ctypes.c_bool


def stream_apart(function: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
    """`parallel_stream` for a function with no side effects, in processes if that pays."""
    jobs = thread_count()
    if _uses_torch() or not 1 < jobs < len(items) / (2 * _TRIALS_PER_JOB):
        return parallel_stream(function, items)
    return _after_trials(function, items, jobs)


def _after_trials(
    function: Callable[[Item], Result], items: Sequence[Item], jobs: int
) -> Iterator[Result]:
    """The first few items show what one costs, and load the kernels before any worker starts."""
    first, rest = items[: _TRIALS_PER_JOB * jobs], items[_TRIALS_PER_JOB * jobs :]
    with run_with(jobs):
        trials = parallel_map(lambda item: timed_run(function, [item]), first)
        in_threads = parallel_stream(function, rest)
    yield from (result for (result,), _ in trials)
    method, each = _start_method(), min(seconds for _, seconds in trials)
    if _uses_torch() or each * len(rest) < _LEAST_SECONDS[method]:
        yield from in_threads
        return
    work = wrap_non_picklable_objects(partial(_run, function, rest), keep_wrapper=False)
    context = multiprocessing.get_context(method)
    abandoned = context.RawValue(ctypes.c_bool)
    pool = ProcessPoolExecutor(min(jobs, _MOST_WORKERS), context, _begin, (work, abandoned))
    try:
        yield from in_runs(pool, _do, len(rest), jobs, _RUN_SECONDS)
    except BrokenProcessPool:
        raise TextonsError(
            "a worker process was killed, perhaps for lack of memory; try fewer --jobs"
        ) from None
    finally:
        # Runs that are already queued for a worker cannot be cancelled.
        abandoned.value = True
        pool.shutdown(cancel_futures=True)


def _uses_torch() -> bool:
    """PyTorch does not survive a fork, and hardly needs the GIL. A first item may load it."""
    return "torch" in sys.modules


def _start_method() -> str:
    """Forking is safe only on Linux, and only while no other thread can be holding a lock."""
    busy = [thread for thread in threading.enumerate() if not thread.daemon]
    return "fork" if sys.platform == "linux" and busy == [threading.current_thread()] else "spawn"


def _run(
    function: Callable[[Item], Result], items: Sequence[Item], numbers: Iterable[int]
) -> Run[Result]:
    with run_with(1, progress=False):
        return timed_run(function, (items[number] for number in numbers))


def _begin(work: Callable[[Iterable[int]], Run[Any]], abandoned: ctypes.c_bool) -> None:
    global _work, _abandoned
    _work, _abandoned = work, abandoned
    # Ctrl-C is the parent's to handle.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    if (parent := multiprocessing.parent_process()) is not None:
        parent.join()
        os._exit(1)


def _do(numbers: range) -> Run[Any]:
    return _work(number for number in numbers if not _abandoned.value)
