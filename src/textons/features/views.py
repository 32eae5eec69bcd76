"""A picture at one scale, standardised and cut into tiles."""

from collections.abc import Iterator
from itertools import pairwise, product
from typing import NamedTuple

import cv2
import numpy as np

from textons._core.types import Bools, Float32

# A view that is too large is sampled in about this many squares.
_SQUARES = 9


class Region(NamedTuple):
    """Pixels, and which of them count; None if all do."""

    pixels: Float32
    mask: Bools | None

    def crop(self, rows: slice, columns: slice) -> "Region":
        """A rectangle of both."""
        mask = None if self.mask is None else self.mask[rows, columns]
        return Region(self.pixels[rows, columns], mask)

    def converted(self, colour: bool) -> "Region":
        """The region in RGB if `colour`, and otherwise in grey."""
        if colour == (self.pixels.ndim == 3):
            return self
        conversion = cv2.COLOR_GRAY2RGB if colour else cv2.COLOR_RGB2GRAY
        return Region(np.asarray(cv2.cvtColor(self.pixels, conversion), np.float32), self.mask)

    def padded(self, margin: int) -> "Region":
        """The region inside a mirrored border, which does not count."""
        pixels = cv2.copyMakeBorder(self.pixels, margin, margin, margin, margin, cv2.BORDER_REFLECT)
        mask = None if self.mask is None else np.pad(self.mask, margin)
        return Region(np.asarray(pixels, np.float32), mask)

    def inner_area(self, margin: int) -> int:
        """How many counted pixels are at least `margin` from the edge."""
        rows, columns = (max(side - 2 * margin, 0) for side in self.pixels.shape[:2])
        if self.mask is None:
            return rows * columns
        return int(np.count_nonzero(self.mask[margin : margin + rows, margin : margin + columns]))


def around_mask(whole: Region, reach: int) -> Region:
    """The smallest rectangle that holds every counted pixel and `reach` more on each side."""
    if whole.mask is None:
        return whole
    left, top, width, height = cv2.boundingRect(whole.mask.view(np.uint8))
    return whole.crop(
        slice(max(top - reach, 0), top + height + reach),
        slice(max(left - reach, 0), left + width + reach),
    )


def scaled_view(whole: Region, scale: float, margin: int, max_pixels: int | None) -> list[Region]:
    """The picture resampled, or an even spread of squares from it if that would be too large.

    With a mask, only the rectangle around it is used.
    """
    whole = around_mask(whole, int(np.ceil((margin + (scale != 1)) / scale)))
    rows, columns = whole.pixels.shape[:2]
    if max_pixels is None or rows * columns * scale**2 <= max_pixels:
        return [_resampled(whole, scale)]
    side = max((max_pixels / _SQUARES) ** 0.5, 4 * margin) / scale
    return [_resampled(square, scale) for square in _spread_squares(whole, int(side))]


def standardised(view: list[Region]) -> list[Region]:
    """Grey regions at mean 0 and deviation 1 over all their counted pixels; zeros if constant."""
    areas = np.array([region.inner_area(0) for region in view])
    means, deviations = np.reshape(
        [
            cv2.meanStdDev(pixels, mask=None if mask is None else mask.view(np.uint8))
            for pixels, mask in view
        ],
        (-1, 2),
    ).T
    mean = float(areas @ means / areas.sum())
    deviation = float(areas @ (deviations**2 + (means - mean) ** 2) / areas.sum()) ** 0.5
    # Resampling a constant leaves rounding noise, which is not texture.
    gain = 1 / deviation if deviation > 1e-6 * abs(mean) else 0.0
    return [Region((pixels - mean) * gain, mask) for pixels, mask in view]


def tiles(region: Region, margin: int, stride: int, most_points: int | None) -> Iterator[Region]:
    """Overlapping tiles whose grids, inside `margin`, together make up the region's."""
    if most_points is None:
        yield region
        return
    rows, columns = (-(-(side - 2 * margin) // stride) for side in region.pixels.shape[:2])
    across = -(-columns // max(int(most_points**0.5), min(most_points // rows, 256)))
    down = -(-rows // max(most_points // -(-columns // across), 1))
    for (top, bottom), (left, right) in product(
        pairwise(np.arange(down + 1) * rows // down),
        pairwise(np.arange(across + 1) * columns // across),
    ):
        tile = region.crop(
            slice(top * stride, (bottom - 1) * stride + 2 * margin + 1),
            slice(left * stride, (right - 1) * stride + 2 * margin + 1),
        )
        if tile.inner_area(margin):
            yield tile


def _resampled(region: Region, scale: float) -> Region:
    if scale == 1:
        return region
    rows, columns = (max(round(side * scale), 1) for side in region.pixels.shape[:2])
    method = cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC
    pixels = np.asarray(
        cv2.resize(region.pixels, (columns, rows), interpolation=method), np.float32
    )
    if region.mask is None:
        return Region(pixels, None)
    mask = region.mask.view(np.uint8)
    return Region(
        pixels, cv2.resize(mask, (columns, rows), interpolation=cv2.INTER_NEAREST_EXACT) > 0
    )


def _spread_squares(whole: Region, side: int) -> list[Region]:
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
    """Where runs of `side` start, each centred in one of `count` equal parts."""
    centres = (np.arange(count) + 0.5) * length / count
    return [int(start) for start in np.clip(centres - side / 2, 0, length - side)]
