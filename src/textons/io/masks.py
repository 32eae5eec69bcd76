"""Which pixels count, and what takes the place of the others."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from textons._core.types import Bools
from textons.io.raster import Raster


def inside_of(mask: Raster) -> Bools:
    """The pixels of a mask that are neither zero, NaN nor transparent."""
    level = mask.samples
    if level.dtype.kind == "f":
        level = np.nan_to_num(level)
    if mask.lossy:
        # Compression leaves faint ripples around every edge.
        level = level.max(axis=2) if level.ndim == 3 else level
        inside = level > level.max() / 2
    else:
        inside = level.any(axis=2) if level.ndim == 3 else level != 0
    if mask.alpha is not None and mask.alpha.any():
        inside &= mask.alpha != 0
    return np.ascontiguousarray(inside)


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
