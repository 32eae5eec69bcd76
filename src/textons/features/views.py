"""A picture at one scale, standardised and cut into tiles."""

from collections.abc import Iterator
from functools import lru_cache, reduce
from itertools import pairwise, product
from math import ceil
from operator import add
from typing import NamedTuple

import cv2
import numpy as np

from textons._backends import operations
from textons._core.types import Bools, Float32, Window

# A view that is too large is sampled in about this many squares.
_SQUARES = 9
# However far apart its points are, a tile has about this many pixels at most.
_TILE_PIXELS = 2**20


class Swatch(NamedTuple):
    """Pixels, and which of them count; None if all do."""

    pixels: Float32
    mask: Bools | None

    def crop(self, rows: slice, columns: slice) -> "Swatch":
        """A rectangle of both."""
        mask = None if self.mask is None else self.mask[rows, columns]
        return Swatch(self.pixels[rows, columns], mask)

    def converted(self, colour: bool) -> "Swatch":
        """The swatch in RGB if `colour`, and otherwise in grey."""
        if colour == (self.pixels.ndim == 3):
            return self
        return Swatch(operations.converted(self.pixels), self.mask)

    def padded(self, margin: int) -> "Swatch":
        """The swatch inside a mirrored border, which does not count."""
        mask = None if self.mask is None else np.pad(self.mask, margin)
        return Swatch(operations.mirrored(self.pixels, margin), mask)

    def value_range(self) -> tuple[float, float]:
        """Black and white: 0 and 1, unless the values of a float image lie further out."""
        return min(float(self.pixels.min()), 0), max(float(self.pixels.max()), 1)

    def inner_area(self, margin: int) -> int:
        """How many counted pixels are at least `margin` from the edge."""
        height, width = self.pixels.shape[:2]
        rows, columns = max(height - 2 * margin, 0), max(width - 2 * margin, 0)
        if self.mask is None:
            return rows * columns
        return int(np.count_nonzero(self.mask[margin : margin + rows, margin : margin + columns]))


def around_mask(whole: Swatch, reach: int) -> Swatch:
    """The smallest rectangle that holds every counted pixel and `reach` more on each side."""
    if whole.mask is None:
        return whole
    left, top, width, height = cv2.boundingRect(whole.mask.view(np.uint8))
    return whole.crop(
        slice(max(top - reach, 0), top + height + reach),
        slice(max(left - reach, 0), left + width + reach),
    )


def scaled_view(whole: Swatch, scale: float, margin: int, max_pixels: int | None) -> list[Swatch]:
    """The picture resampled, or an even spread of squares from it if that would be too large.

    With a mask, only the rectangle around it is used.
    """
    whole = around_mask(whole, ceil((margin + (scale != 1)) / scale))
    rows, columns = whole.pixels.shape[:2]
    if max_pixels is None or rows * columns * scale**2 <= max_pixels:
        return [_resampled(whole, scale)]
    side = max((max_pixels / _SQUARES) ** 0.5, 4 * margin) / scale
    return [_resampled(square, scale) for square in _spread_squares(whole, int(side))]


def standardised(view: list[Swatch]) -> list[Swatch]:
    """Grey swatches at mean 0 and deviation 1 over all their counted pixels; zeros if constant."""
    sums = reduce(add, (operations.moments(*swatch) for swatch in view))
    return [Swatch(operations.standardised(pixels, sums), mask) for pixels, mask in view]


def tiles(swatch: Swatch, margin: int, stride: int, most_points: int | None) -> Iterator[Swatch]:
    """Overlapping tiles whose grids, inside `margin`, together make up the swatch's."""
    return (swatch.crop(*window) for window in windows(swatch, margin, stride, most_points))


def windows(
    swatch: Swatch, margin: int, stride: int, most_points: int | None, border: int = 0
) -> list[Window]:
    """Where the `tiles` lie, if the swatch's outermost `border` is left out."""
    found = _windows(*swatch.pixels.shape[:2], margin, stride, most_points, border)
    return [at for at in found if swatch.mask is None or swatch.crop(*at).inner_area(margin)]


@lru_cache(256)
def _windows(
    height: int, width: int, margin: int, stride: int, most_points: int | None, border: int
) -> list[Window]:
    if most_points is None:
        return [(slice(border, height - border), slice(border, width - border))]
    most_points = min(most_points, max(_TILE_PIXELS // stride**2, 1))
    rows, columns = (ceil((side - 2 * (margin + border)) / stride) for side in (height, width))
    across = ceil(columns / max(int(most_points**0.5), min(most_points // rows, 256)))
    down = ceil(rows / max(most_points // ceil(columns / across), 1))

    def runs(points: int, count: int) -> list[slice]:
        starts = [border + part * points // count * stride for part in range(count + 1)]
        return [slice(start, end - stride + 2 * margin + 1) for start, end in pairwise(starts)]

    return list(product(runs(rows, down), runs(columns, across)))


def _resampled(swatch: Swatch, scale: float) -> Swatch:
    if scale == 1:
        return swatch
    rows, columns = (max(round(side * scale), 1) for side in swatch.pixels.shape[:2])
    pixels = operations.resized(swatch.pixels, (rows, columns), scale > 1)
    if swatch.mask is None:
        return Swatch(pixels, None)
    mask = swatch.mask.view(np.uint8)
    return Swatch(
        pixels, cv2.resize(mask, (columns, rows), interpolation=cv2.INTER_NEAREST_EXACT) > 0
    )


def _spread_squares(whole: Swatch, side: int) -> list[Swatch]:
    rows, columns = whole.pixels.shape[:2]
    height, width = min(side, rows), min(side, columns)
    if whole.mask is None:
        down = min(max(round((_SQUARES * rows / columns) ** 0.5), 1), rows // height, _SQUARES)
        across = min(round(_SQUARES / down), columns // width)
    else:
        # Any square may be empty, so all are looked at.
        down, across = -(-rows // height), -(-columns // width)
    squares = [
        whole.crop(slice(top, top + height), slice(left, left + width))
        for top, left in product(_starts(rows, height, down), _starts(columns, width, across))
    ]
    if whole.mask is None:
        return squares
    areas = np.cumsum([square.inner_area(0) for square in squares])
    chosen = np.searchsorted(areas, (np.arange(_SQUARES) + 0.5) / _SQUARES * areas[-1])
    return [squares[index] for index in np.unique(chosen)]


def _starts(length: int, side: int, count: int) -> list[int]:
    """Return the starts of `count` runs of `side` pixels, centred in equal parts of `length`."""
    centres = (np.arange(count) + 0.5) * length / count
    return [int(start) for start in np.clip(centres - side / 2, 0, length - side)]
