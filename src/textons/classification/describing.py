"""A batch of pictures to features, on the device in force."""

from functools import partial

from textons._backends import backend
from textons._core.blocks import Features, as_row
from textons._core.errors import ImageError
from textons._core.parallel import run_options
from textons._core.types import Float32
from textons._io.images.picture import Picture
from textons._run.runner import attempt, skipping_errors
from textons.classification.value_range import ValueRange, require_range
from textons.features import Extractor


def describe(
    extractor: Extractor, pictures: list[Picture] | list[Picture | ImageError]
) -> list[Features | ImageError]:
    """Each picture's features, or its error."""
    device = backend(run_options().device)
    return skipping_errors(partial(extractor.extract_batch, backend=device), pictures)


def in_range(
    known: ValueRange | None, extractor: Extractor, pictures: list[Picture]
) -> list[Picture | ImageError]:
    """The pictures, with an error in place of each whose range of values the extractor refuses."""
    errors = [attempt(require_range, known, extractor, picture) for picture in pictures]
    return [error or picture for error, picture in zip(errors, pictures, strict=True)]


def vectors(
    extractor: Extractor, known: ValueRange | None, pictures: list[Picture]
) -> list[Float32 | ImageError]:
    """Each picture's `Extractor.vector`, or its error."""
    found = describe(extractor.exported, in_range(known, extractor, pictures))
    return skipping_errors(partial(map, as_row), found)
