"""Finding the pixels that count, and filling in the others."""

from collections.abc import Iterable
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from textons._core.types import Bools
from textons._io.images.raster import MAX_MAGNITUDE, Raster
from textons._io.images.raster_reader import RasterReader

# Writers round a no-data value to six digits, and the limit of a type to as few as two.
_ROUNDING, _ROUNDING_OF_LIMITS = 5e-6, 0.01


def transparency_cut(image: RasterReader) -> float | None:
    """The alpha up to which the pixels of an image are transparent, or None if none is.

    The soft edge and the haze of a cut-out are cut half way. Where most pixels are neither nearly
    clear nor nearly opaque, the plane is no outline, and only 0 is transparent.
    """
    if image.corner.alpha is None:
        return None

    def planes() -> Iterable[NDArray[Any]]:
        return (tile.alpha for tile in image.scan() if tile.alpha is not None)

    ends = [(np.fmin.reduce(plane, None), np.fmax.reduce(plane, None)) for plane in planes()]
    if not np.min(ends) < (peak := float(np.max(ends))):
        # Zeros over one flat colour are an empty layer. Over a picture, they are only padding.
        is_flat = ((tile.samples == image.corner.samples).all() for tile in image.scan())
        return 0 if peak == 0 and all(is_flat) else None
    lead = sum(
        2 * np.count_nonzero((plane < peak / 8) | (plane > peak * 7 / 8)) - plane.size
        for plane in planes()
    )
    return peak / 2 if lead > 0 else 0


def counted_pixels(raster: Raster, cut: float | None, mask: Bools | None = None) -> Bools | None:
    """The pixels inside `mask` that are not missing, or None if that is all of them.

    A pixel is missing if it is hidden, holds the no-data value, has an alpha of at most `cut`, or
    is NaN or infinite in any channel.
    """
    tests = [] if mask is None else [mask]
    if raster.hidden is not None:
        tests.append(~raster.hidden)
    if raster.alpha is not None and cut is not None:
        tests.append(raster.alpha > cut)
    if raster.samples.dtype.kind == "f":
        tests.append(np.isfinite(raster.samples))
    if raster.no_data is not None:
        tests.append(~_holds_no_data(np.atleast_3d(raster.stored), raster.no_data))
    failed = [np.atleast_3d(test).all(axis=2) for test in tests if not test.all()]
    return np.ascontiguousarray(np.logical_and.reduce(failed)) if failed else None


def _holds_no_data(stored: NDArray[Any], value: float) -> Bools:
    if stored.dtype.kind == "f":
        limit = float(np.finfo(stored.dtype).max)
        value = min(max(value, -limit), limit)
        slack = abs(value) * (_ROUNDING_OF_LIMITS if abs(value) > MAX_MAGNITUDE else _ROUNDING)
        matches = (stored >= max(value - slack, -limit)) & (stored <= min(value + slack, limit))
    else:
        matches = stored == value
    # One band of a true colour may well be 0 or 255, but never -9999.
    return np.asarray(matches.all(axis=2) if 0 <= value <= 255 else matches.any(axis=2))


def fill_outside(samples: NDArray[Any], inside: Bools) -> NDArray[Any]:
    """A copy in which each outside pixel is replaced by one from inside.

    It takes its mirror image across the nearest inside pixel, which continues the texture and adds
    no edge. Where that image is outside too, it takes the nearest pixel itself.
    """
    rows, columns = inside.shape
    outside = ~inside
    # Each pixel gets the rank, from 1 in reading order, of the nearest zero.
    _, ranks = cv2.distanceTransformWithLabels(
        outside.view(np.uint8), cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL
    )
    targets = np.flatnonzero(outside).astype(np.int32)
    nearest = np.flatnonzero(inside).astype(np.int32)[ranks[outside].astype(np.int32) - 1]
    row = 2 * (nearest // columns) - targets // columns
    column = 2 * (nearest % columns) - targets % columns
    in_frame = (row >= 0) & (row < rows) & (column >= 0) & (column < columns)
    mirrored = np.where(in_frame, row * columns + column, nearest)
    sources = np.where(inside.ravel()[mirrored], mirrored, nearest)

    filled = samples.copy(order="C")
    pixels = filled.reshape(rows * columns, *samples.shape[2:])
    pixels[targets] = pixels[sources]
    return filled
