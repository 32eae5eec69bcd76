"""Seeds from strokes made in a paint program."""

from collections import Counter
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from textons._core.errors import ImageError
from textons._core.parallel import spread
from textons._core.types import Int32, PathLike
from textons.io.disk_array import Window, squares, widened
from textons.io.messages import naming_image
from textons.io.windows import SCAN_SIDE, WindowedRaster

MOST_CLASSES = 32
_CLEAR = -1
_WHITE = 0xFFFFFF
_LARGEST_VALUE = 2**16 - 1


class Scribbles:
    """One class for each colour or value, other than the background and the strokes' soft edges.

    Grey values are kept as labels, and colours are numbered from 1 in order of (red, green, blue).
    """

    def __init__(self, source: PathLike | NDArray[Any], shape: tuple[int, ...]) -> None:
        self._raster = WindowedRaster(source, "scribbles")
        self._raster.require_shape(shape)
        self._windows = squares(shape, SCAN_SIDE)
        corner = self._raster.read((slice(0, 1), slice(0, 1)))
        is_rgb = corner.samples.ndim == 3
        with naming_image(self._raster.name):
            if corner.lossy:
                raise ImageError("lossy compression has blurred the strokes; save them as PNG")
            counts = sum(spread(self._count, self._windows), Counter[int]())
            for code in _background(counts, _WHITE if is_rgb else corner.full_scale or 255):
                del counts[code]
            self._classes = codes = self._solid(counts) if counts else []
            _check_count(len(codes))
        self.names = [f"#{code:06x}" if is_rgb else str(code) for code in codes]
        if is_rgb and all(code % 0x010101 == 0 for code in codes):
            codes = [code // 0x010101 for code in codes]
        elif is_rgb:
            codes = [0]
        # Zero is kept for the pixels that take no part.
        self.values = list(range(1, len(self.names) + 1)) if 0 in codes else codes

    def read(self, window: Window) -> NDArray[np.int16]:
        codes = self._codes(window)
        seeds = np.zeros(codes.shape, np.int16)
        for number, code in enumerate(self._classes, 1):
            seeds[codes == code] = number
        return seeds

    def _codes(self, window: Window) -> Int32:
        """Each pixel's value or packed colour, or `_CLEAR`."""
        raster = self._raster.read(window)
        samples = raster.samples
        if samples.dtype.kind == "f" and not np.array_equal(samples, np.rint(samples)):
            raise ImageError("its values must be whole numbers")
        if samples.min() < 0 or samples.max() > _LARGEST_VALUE:
            raise ImageError(f"its values must be from 0, for unmarked, to {_LARGEST_VALUE}")
        codes = samples.astype(np.int32)
        if codes.ndim == 3:
            codes >>= 8 * (samples.dtype == np.uint16)
            codes = codes[..., 0] << 16 | codes[..., 1] << 8 | codes[..., 2]
        if raster.alpha is not None:
            codes[raster.alpha == 0] = _CLEAR
        return codes

    def _count(self, window: Window) -> Counter[int]:
        counts = _tally(self._codes(window))
        if len(counts) > 4096:
            _check_count(len(counts))
        return counts

    def _solid(self, counts: Counter[int]) -> list[int]:
        """Leave out the blends along soft edges: codes that mostly lie beside a commoner one.

        The outer part of a wide soft edge touches only other blends, but is rare as well.
        """
        codes = np.array(sorted(counts))
        sizes = np.array([counts[code] for code in codes], np.float32)

        def count_beside(window: Window) -> tuple[Counter[int], Counter[int]]:
            wide, inner = widened(window, 1, self._raster.shape)
            found = self._codes(wide)
            marked = np.isin(found, codes)
            size, code = np.zeros((2, *found.shape), np.float32)
            size[marked], code[marked] = (
                sizes[np.searchsorted(codes, found[marked])],
                found[marked] + 1,
            )
            square = np.ones((3, 3), np.uint8)
            outranked = marked & (cv2.dilate(size, square) > size)
            highest, lowest = (
                cv2.dilate(code, square),
                cv2.erode(np.where(marked, code, np.inf), square),
            )
            touching = marked & (highest != lowest)
            return _tally(found[inner][outranked[inner]]), _tally(found[inner][touching[inner]])

        outranked, touching = (
            sum(parts, Counter[int]())
            for parts in zip(*spread(count_beside, self._windows), strict=True)
        )
        return [
            code
            for code in codes.tolist()
            if (touching if counts[code] < sizes.max() / 5 else outranked)[code] <= counts[code] / 2
        ]


def _tally(codes: Int32) -> Counter[int]:
    found, counts = np.unique(codes, return_counts=True)
    return Counter(dict(zip(found.tolist(), counts.tolist(), strict=True)))


def _background(counts: Counter[int], white: int) -> list[int]:
    """A transparent layer, a white canvas, or else black. On the first two, black is a class."""
    canvas = (code for code in (_CLEAR, white) if counts[code] > counts.total() / 2)
    return [_CLEAR, next(canvas, 0)]


def _check_count(count: int) -> None:
    if count < 2:
        raise ImageError(
            f"{'only one class is' if count else 'nothing is'} marked; draw at least two classes, "
            "each in its own colour, on a black, white or transparent background"
        )
    if count > MOST_CLASSES:
        raise ImageError(
            f"it has over {MOST_CLASSES} colours; save the strokes alone, without the image"
        )
