"""What the extractors that count pixels share."""

from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from textons._core.errors import ImageError
from textons._core.types import Bools, Float32
from textons._io.images.picture import Picture
from textons.features.views import Swatch, scaled_view

PIXELS_AT_ONCE = 256**2


def grey_region(picture: Picture, margin: int) -> Swatch:
    """Return the grey picture, cropped to `margin` pixels around its mask if it has one."""
    return scaled_view(Swatch(picture.grey, picture.mask), 1, margin, None)[0]


def strips(rows: int, columns: int) -> list[slice]:
    """Split the rows into slices of about `PIXELS_AT_ONCE` pixels each."""
    height = max(PIXELS_AT_ONCE // columns, 1)
    return [slice(start, min(start + height, rows)) for start in range(0, rows, height)]


def counted(values: NDArray[Any], inside: Bools | None) -> NDArray[Any]:
    """The values of the pixels that count, as one row."""
    return values.ravel() if inside is None else values[inside]


def mask_too_thin(picture: Picture) -> ImageError:
    """The error for a mask that leaves a method nothing to count."""
    return ImageError(
        "the mask is too thin or too near the edge for this method to describe any pixel; widen it",
        picture.name,
    )


def as_histogram(counts: NDArray[Any]) -> Float32:
    """Counts as one view that sums to 1."""
    return np.asarray(counts.reshape(1, -1) / counts.sum(), np.float32)


def joint_names(*axes: Sequence[object]) -> tuple[str, ...]:
    """Names for the cells of a table with these axes, row by row."""
    return tuple("_".join(map(str, cell)) for cell in product(*axes))
