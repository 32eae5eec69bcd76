"""Many images to features: in batches that suit the device, on every core or on a cluster."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain
from typing import TypeAlias, TypeVar

from textons._backends import backend
from textons._core.blocks import Features, as_row
from textons._core.errors import ImageError
from textons._core.parallel import current_budget, running, thread_count, with_progress
from textons._core.processes import stream_apart
from textons._core.types import Float32
from textons.features import Extractor
from textons.io.picture import ImageSource, Picture, open_picture
from textons.models.cluster import cluster_for, run_on_cluster, task_size

Result = TypeVar("Result")

#: Takes a batch of images and their numbers, and gives a result or an error for each. It gets
#: their features from `features_of` or `vectors_of`, and must be picklable to run on a cluster.
Job: TypeAlias = Callable[[Sequence[ImageSource], range], Iterable[Result | ImageError]]
#: An image, or a function that makes one.
Source: TypeAlias = ImageSource | Callable[[], Picture]
#: Raises `ImageError` for a picture that is not to be described.
Check: TypeAlias = Callable[[Picture], None] | None

# Pictures go to the device once they hold this many values, even if they are few.
_MOST_DECODED_VALUES = 2**25


def extract(
    job: Job[Result],
    images: Sequence[ImageSource],
    label: str | None = None,
    together: bool = False,
) -> Iterator[Result | ImageError]:
    """Yield each image's result in order, on the cores, device or cluster in force now.

    `together` gives the job several of many images at a time even on the CPU. How many depends on
    the threads, so it is only for jobs whose results that cannot change.
    """
    device, least = current_budget().device, 1
    if together and len(images) > 1:
        least = task_size(2 * len(images) // thread_count())
    results: Iterable[Result | ImageError]
    if (client := cluster_for(images)) is not None:
        results = run_on_cluster(client, partial(_as_task, job, least, device), images)
    else:
        results = _in_batches(job, least, images, range(len(images)))
    return with_progress(results, len(images), label)


def check_resources(images: Sequence[ImageSource]) -> None:
    """Before other long work, raise if the device or the cluster cannot take these images."""
    if cluster_for(images) is None:
        backend(current_budget().device)
    else:
        list(extract(lambda _, numbers: numbers, images[:1]))


def succeeded(results: Iterable[Result | ImageError]) -> Iterator[Result]:
    """The results, as far as the first error, which is raised."""
    for result in results:
        if isinstance(result, ImageError):
            # The traceback keeps this frame, which must not keep the workers.
            del results
            raise result
        yield result


def features_of(
    fits: Sequence[Extractor], sources: Iterable[Source], check: Check = None
) -> Iterator[list[Features] | ImageError]:
    """Each image's features under several fits of one extractor, or its error."""
    device = backend(current_budget().device)
    for batch in _opened(sources, max(device.batch_size // len(fits), 1), check):
        pictures = [picture for picture in batch if isinstance(picture, Picture)]
        found = iter(fits[0].extract_batch(fits, pictures, device) if pictures else ())
        yield from (next(found) if isinstance(each, Picture) else each for each in batch)


def vectors_of(
    extractor: Extractor, sources: Iterable[Source], check: Check = None
) -> Iterator[Float32 | ImageError]:
    """Each image's `Extractor.vector`, or its error."""
    if type(extractor).vector is not Extractor.vector:
        # Signature methods export other features than they classify by.
        for source in sources:
            try:
                yield extractor.vector(_open(source, check))
            except ImageError as error:
                yield error
        return
    for found in features_of([extractor], sources, check):
        yield found if isinstance(found, ImageError) else as_row(found[0])


def batches_of(count: int, least: int = 1) -> list[slice]:
    """So many items, cut to suit the device."""
    size = max(backend(current_budget().device).batch_size, least)
    return [slice(start, start + size) for start in range(0, count, size)]


def _in_batches(
    job: Job[Result], least: int, images: Sequence[ImageSource], numbers: range
) -> Iterator[Result | ImageError]:
    batches = batches_of(len(images), least)
    done = stream_apart(lambda batch: list(job(images[batch], numbers[batch])), batches)
    return chain.from_iterable(done)


def _as_task(
    job: Job[Result], least: int, device: str, images: Sequence[ImageSource], numbers: range
) -> list[Result | ImageError]:
    with running(1, device=device):
        return list(_in_batches(job, least, images, numbers))


def _open(source: Source, check: Check) -> Picture:
    picture = source() if callable(source) else open_picture(source)
    if check is not None:
        check(picture)
    return picture


def _opened(
    sources: Iterable[Source], most: int, check: Check
) -> Iterator[list[Picture | ImageError]]:
    batch: list[Picture | ImageError] = []
    values = 0
    for source in sources:
        try:
            batch.append(picture := _open(source, check))
            values += picture.pixels.size
        except ImageError as error:
            batch.append(error)
        if len(batch) == most or values >= _MOST_DECODED_VALUES:
            yield batch
            batch, values = [], 0
    if batch:
        yield batch
