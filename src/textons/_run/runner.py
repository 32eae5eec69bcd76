"""The one way to work through many images.

The runner opens each image, leaves an `ImageError` in the place of one that cannot be used, shows
progress, and chooses where the work runs. Results always come in the order of the images.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain
from typing import Any, TypeAlias, TypeVar

from joblib.parallel import MultiprocessingBackend, get_active_backend

from textons._backends import backend
from textons._core.errors import ImageError
from textons._core.parallel import (
    parallel_stream,
    run_options,
    run_with,
    thread_count,
    with_progress,
)
from textons._io.images.picture import ImageSource, Picture, open_picture
from textons._io.messages import raise_refusals
from textons._run.cluster import can_use_cluster, run_on_cluster, task_size
from textons._run.processes import stream_apart

Item = TypeVar("Item")
Result = TypeVar("Result")

#: Takes pictures and their positions among all the images, and gives a result or error for each.
BatchWork: TypeAlias = Callable[[list[Picture], list[int]], Iterable[Result | ImageError]]
_Batch: TypeAlias = tuple[Sequence[Any], range]

# A batch is cut short once its pictures hold this many values.
_MOST_DECODED_VALUES = 2**25


def map_images(
    work: Callable[[Picture], Result], images: Sequence[ImageSource], label: str | None = None
) -> Iterator[Result | ImageError]:
    """Yield `work(picture)` for each image, computed on this machine's threads."""
    return map_items(lambda i: work(open_picture(images[i])), range(len(images)), label)


def map_items(
    work: Callable[[Item], Result], items: Sequence[Item], label: str | None = None
) -> Iterator[Result | ImageError]:
    """`map_images` for work that makes its own picture from each item, such as a crop."""
    return parallel_stream(partial(attempt, work), items, label)


def map_batches(
    work: BatchWork[Result],
    images: Sequence[Any],
    label: str | None = None,
    any_batches: bool = False,
    read: Callable[[Any], Picture] | None = None,
) -> Iterator[Result | ImageError]:
    """Yield each image's result of `work`, which may run in other processes or on a cluster.

    So `work` must have no side effects. It gets one picture at a time on the CPU, and a batch on a
    device. With `any_batches` it gets batches on the CPU too, which is quicker. Their size depends
    on the number of threads, so no result may depend on it. `read` replaces `open_picture`.
    """
    least = task_size(2 * len(images) // thread_count()) if any_batches else 1
    run_batch = partial(_run_batch, read or open_picture, work)
    results: Iterable[Result | ImageError]
    if (client := _cluster(images)) is not None:
        task = partial(_cluster_task, run_batch, least, run_options().device)
        results = run_on_cluster(client, task, images)
    else:
        in_processes = isinstance(get_active_backend()[0], MultiprocessingBackend)
        run = stream_apart if in_processes else parallel_stream
        results = chain.from_iterable(run(run_batch, _batches(images, range(len(images)), least)))
    return with_progress(results, len(images), label)


def attempt(function: Callable[..., Result], *arguments: Any) -> Result | ImageError:
    """The function's result, or the `ImageError` that it raised."""
    try:
        return function(*arguments)
    except ImageError as error:
        return error.bare()


def skipping_errors(
    work: Callable[[list[Item]], Iterable[Result | ImageError]], items: Sequence[Item | ImageError]
) -> list[Result | ImageError]:
    """Give `work` all the items that are not errors at once, and keep the errors in place."""
    usable = [item for item in items if not isinstance(item, ImageError)]
    results = iter(work(usable) if usable else ())
    return [item if isinstance(item, ImageError) else next(results) for item in items]


def until_error(results: Iterable[Result | ImageError]) -> Iterator[Result]:
    """Yield the results, and raise the first error."""
    for result in results:
        if isinstance(result, ImageError):
            # The traceback keeps this frame, which must not keep the workers.
            del results
            raise result
        yield result


def without_errors(results: Iterable[Result | ImageError]) -> list[Result]:
    """All the results, unless any is an error: then one `ImageError` names them all."""
    raise_refusals(found := list(results))
    return list(until_error(found))


def check_readable(images: Sequence[ImageSource], minimum_side: int = 1) -> None:
    """Open every image, and raise one `ImageError` that names those unreadable or too small."""
    work = partial(Picture.require_side, minimum=minimum_side)
    without_errors(map_images(work, images, "Checking images"))


def check_resources(images: Sequence[ImageSource]) -> None:
    """Before other long work, raise if the device or the cluster cannot take these images."""
    if _cluster(images) is None:
        backend(run_options().device)
    else:
        list(map_batches(lambda _, numbers: numbers, images[:1]))


def _cluster(images: Sequence[Any]) -> Any:
    """The client of joblib's Dask backend, if the user chose that and it can take the images."""
    client = getattr(get_active_backend()[0], "client", None)
    return client if client is not None and can_use_cluster(images) else None


def _cluster_task(
    run_batch: Callable[[_Batch], list[Any]],
    least: int,
    device: str,
    images: Sequence[Any],
    numbers: range,
) -> list[Any]:
    with run_with(1, device=device):
        return [each for batch in _batches(images, numbers, least) for each in run_batch(batch)]


def _batches(images: Sequence[Any], numbers: range, least: int) -> list[_Batch]:
    size = max(backend(run_options().device).batch_size, least)
    return [(images[i : i + size], numbers[i : i + size]) for i in range(0, len(images), size)]


def _run_batch(
    read: Callable[[Any], Picture], work: BatchWork[Result], batch: _Batch
) -> list[Result | ImageError]:
    images, numbers = batch
    results: dict[int, Result | ImageError] = {}
    waiting: dict[int, Picture] = {}
    values = 0
    for number, image in zip(numbers, images, strict=True):
        if isinstance(opened := attempt(read, image), ImageError):
            results[number] = opened
        else:
            waiting[number] = opened
            values += opened.pixels.size
        if waiting and (number == numbers[-1] or values >= _MOST_DECODED_VALUES):
            results.update(zip(waiting, work(list(waiting.values()), list(waiting)), strict=True))
            waiting, values = {}, 0
    return [results[number] for number in numbers]
