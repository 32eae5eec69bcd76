"""Image files to pixels and to labels."""

import numpy as np

from textons._core.errors import ImageError
from textons._core.types import Float32, Int64, PathLike
from textons.io.decoders import decode
from textons.io.messages import naming_image
from textons.io.raster import MAX_PIXELS, without_repeated_channels

__all__ = ["MAX_PIXELS", "read_image", "read_labels"]


def read_image(path: PathLike) -> Float32:
    """The picture as displayed: grey `(rows, columns)` or RGB `(rows, columns, 3)`.

    Black is 0 and the file's white is 1. Floats come back as stored, and alpha is ignored.
    Raises `ImageError`, naming the file.
    """
    with naming_image(path):
        return decode(path).scaled()


def read_labels(path: PathLike) -> Int64:
    """A label image's stored integers, `(rows, columns)`. Raises `ImageError`, naming the file.

    The colours of a palette or colour image are numbered from 1 in order of (red, green, blue).
    Black and transparent pixels are 0.
    """
    with naming_image(path):
        raster = decode(path)
        if raster.lossy:
            raise ImageError("lossy compression has blurred its labels; save the original as PNG")
        samples = raster.samples
        if raster.alpha is not None and raster.alpha.any():
            hidden = raster.alpha == 0
            samples = np.where(hidden if samples.ndim == 2 else hidden[..., None], 0, samples)
        samples = without_repeated_channels(samples)
        with np.errstate(invalid="ignore"):
            labels = samples.astype(np.int64, order="C")
        if samples.dtype.kind == "f" and not np.array_equal(labels, samples):
            raise ImageError("labels must be whole numbers")
        return labels if labels.ndim == 2 else _number_colours(labels)


def _number_colours(colours: Int64) -> Int64:
    if colours.min() < 0 or colours.max() >= 2**16:
        raise ImageError("colour labels must have 8 or 16 bits per channel")
    codes = colours @ np.array([2**32, 2**16, 1])
    return np.asarray(np.searchsorted(np.union1d(codes, [0]), codes), np.int64)
