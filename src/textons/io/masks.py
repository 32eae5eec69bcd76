"""Which pixels count, and what takes the place of the others."""

from collections.abc import Iterable
from typing import Any, NamedTuple, TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

from textons._core.types import Bools
from textons.io.raster import Raster

#: The value of pixels that hold no data, for all channels or for each.
NoData: TypeAlias = float | NDArray[Any] | None


class MaskRule(NamedTuple):
    """How a mask's pixels are read. It is decided from the whole mask, and holds for any window."""

    #: Lossy compression leaves faint ripples around every edge, so such a mask is cut here.
    cut: float | None
    #: An alpha plane that hides every pixel is only padding.
    has_alpha: bool

    @classmethod
    def of(cls, windows: Iterable[Raster]) -> "MaskRule":
        """The rule for the mask that these windows make up."""
        cut, has_alpha = None, False
        for window in windows:
            if window.alpha is None and not window.lossy:
                break
            has_alpha |= window.alpha is not None and bool(window.alpha.any())
            if window.lossy:
                cut = max(cut or 0, float(window.samples.max()) / 2)
        return cls(cut, has_alpha)

    def inside(self, mask: Raster) -> Bools:
        """The pixels that are neither zero, NaN nor transparent."""
        levels = np.nan_to_num(mask.samples) if mask.samples.dtype.kind == "f" else mask.samples
        marked = levels != 0 if self.cut is None else levels > self.cut
        inside = marked.any(axis=2) if marked.ndim == 3 else marked
        return np.ascontiguousarray(inside & (mask.alpha != 0) if self.has_alpha else inside)


def hidden_pixels(image: object) -> NDArray[np.bool_] | None:
    """What a NumPy masked array hides, in the shape of its samples."""
    if not isinstance(image, np.ma.MaskedArray):
        return None
    return Raster.from_array(np.ma.getmaskarray(image)).samples


def counted_pixels(
    samples: NDArray[Any], mask: Bools | None, hidden: Bools | None, no_data: NoData = None
) -> Bools | None:
    """The pixels inside `mask` that hold data, or None if that is all of them.

    A pixel holds none if any channel is hidden, NaN or infinite, or if every one is `no_data`.
    """
    tests = [] if mask is None else [mask]
    if hidden is not None:
        tests.append(~hidden)
    if samples.dtype.kind == "f":
        tests.append(np.isfinite(samples))
    if no_data is not None:
        with np.errstate(over="ignore"):
            tests.append((np.atleast_3d(samples) != no_data).any(axis=2))
    failed = [np.atleast_3d(test).all(axis=2) for test in tests if not test.all()]
    return np.ascontiguousarray(np.logical_and.reduce(failed)) if failed else None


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
