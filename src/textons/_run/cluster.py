"""Running a job over image files on the workers of a Dask cluster.

Jobs and their arguments travel as bytes, so that the scheduler needs no textons, and a worker is
checked before it reads them.
"""

import inspect
import logging
import os
import pickle
import secrets
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from functools import reduce
from importlib.metadata import version
from pathlib import Path
from typing import Any

import joblib

from textons._core.errors import ClusterError, ImageError, missing_extra
from textons._io.images.picture import ImageSource, Masked
from textons._run import worker_entry
from textons._run.worker import Task, file_size
from textons._run.worker_entry import python_version

CONNECT_SECONDS = 10
WORKER_WAIT_SECONDS = 30
_FEWEST_TASKS, _LARGEST_TASK = 64, 32
_TASKS_PER_THREAD = 4
# A function would travel as bytecode, which crashes another version of Python.
_ENTRY = "exec(source, globals()) or run(*arguments)"


@contextmanager
def connected(address: str) -> Iterator[None]:
    """Make the cluster with this scheduler the active one."""
    try:
        from distributed import Client
    except ImportError:
        raise missing_extra("cluster", "a cluster") from None
    # The client would log a traceback for what is reported here in a line.
    logging.getLogger("distributed.client").setLevel(logging.CRITICAL)
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, RuntimeError) as error:
        raise ClusterError(f"cannot reach a Dask scheduler at {address!r}: {error}") from None
    with client, joblib.parallel_config("dask", client=client):
        yield


def can_use_cluster(images: Sequence[Any]) -> bool:
    """Whether the images are all files, and this is not itself a task on a worker."""
    from distributed import get_worker

    # A task that waited for others, as in a grid search, could block every worker.
    with suppress(ValueError):
        get_worker()
        return False
    return all(isinstance(part, str | os.PathLike) for image in images for part in _parts(image))


def task_size(image_count: int) -> int:
    """How many images go together. It ignores the number of workers, so that results do too."""
    return min(max(image_count // _FEWEST_TASKS, 1), _LARGEST_TASK)


def run_on_cluster(client: Any, task: Task, images: Sequence[Any]) -> Iterator[Any]:
    """Yield the results of `task(images, their numbers)` in order, a few images at a time.

    The task is sent once. Finished results wait on the workers until they are read.
    """
    import cloudpickle  # type: ignore[import-untyped]
    import dask.config

    name, size = f"textons-{secrets.token_hex(8)}", task_size(len(images))
    waiting = deque(range(len(images))[i : i + size] for i in range(0, len(images), size))
    pending: deque[tuple[Any, dict[str, str]]] = deque()
    source, versions = inspect.getsource(worker_entry), [python_version(), version("textons")]
    with _naming_cluster_errors(client):
        # Unlike scattered data, a task's result can be made again if its workers die.
        with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 TB"}):
            sent = client.submit(bytes, cloudpickle.dumps(task), key=f"{name}-model")
        while waiting or pending:
            room = _TASKS_PER_THREAD * max(sum(client.nthreads().values()), 1)
            while waiting and len(pending) < room:
                numbers = waiting.popleft()
                located, typed = _located([images[number] for number in numbers])
                order = pickle.dumps((located, numbers, {path: file_size(path) for path in typed}))
                scope = {"source": source, "arguments": [sent, order, *versions]}
                pending.append((client.submit(eval, _ENTRY, scope, key=(name, numbers[0])), typed))
            future, typed = pending.popleft()
            problem, results = _result(client, future)
            if problem:
                raise ClusterError(problem)
            yield from (_as_typed(result, typed) for result in results)


def _result(client: Any, future: Any) -> Any:
    """Wait for as long as there are workers."""
    while not future.done():
        try:
            future.exception(timeout=1)
        except TimeoutError:
            try:
                client.wait_for_workers(1, WORKER_WAIT_SECONDS)
            except TimeoutError:
                address = client.scheduler.address
                raise ClusterError(
                    f"the Dask scheduler at {address} has had no workers for "
                    f"{WORKER_WAIT_SECONDS} seconds; start some with: dask worker {address}"
                ) from None
    return future.result()


@contextmanager
def _naming_cluster_errors(client: Any) -> Iterator[None]:
    from distributed import KilledWorker
    from distributed.comm import CommClosedError

    try:
        yield
    except KilledWorker:
        raise ClusterError(
            "several Dask workers died on the same images; give each more memory or fewer threads"
        ) from None
    except Exception as error:
        if client.status == "running" and not isinstance(error, CancelledError | CommClosedError):
            raise
        raise ClusterError("the Dask scheduler was lost, or cancelled the work") from error


def _parts(image: ImageSource) -> tuple[Any, ...]:
    return (image.image, image.mask) if isinstance(image, Masked) else (image,)


def _located(images: list[ImageSource]) -> tuple[list[ImageSource], dict[str, str]]:
    """The images by absolute path, and how each of those paths was given."""
    located: list[ImageSource] = []
    typed: dict[str, str] = {}
    for image in images:
        paths = [str(Path(part).absolute()) for part in _parts(image)]
        typed.update(zip(paths, map(os.fspath, _parts(image)), strict=True))
        located.append(Masked(*paths) if isinstance(image, Masked) else paths[0])
    return located, typed


def _as_typed(result: Any, typed: dict[str, str]) -> Any:
    """A result whose errors name files as they would on this machine."""
    if isinstance(result, dict):
        return {key: _as_typed(part, typed) for key, part in result.items()}
    if not isinstance(result, ImageError):
        return result

    def renamed(text: str) -> str:
        return reduce(lambda text, paths: text.replace(*paths), typed.items(), text)

    # The cause can name a mask's file.
    return ImageError(renamed(result.cause), result.image and renamed(result.image))
