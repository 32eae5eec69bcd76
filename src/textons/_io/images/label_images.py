"""The one rule for reading masks, label images and scribbles.

Their pixels mean the values that are stored, not the colours that a palette shows. A missing pixel
is unmarked.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from textons._core.errors import ImageError
from textons._core.types import Bools, Int64, Window
from textons._io.images.masks import counted_pixels
from textons._io.images.raster import without_repeated_channels
from textons._io.images.raster_reader import RasterReader
from textons._io.images.sources import ImageData
from textons._io.images.windows import WHOLE


class LabelImage(RasterReader):
    """A mask, a label image or scribbles. `shape` is that of the image which it goes with."""

    def __init__(
        self, source: ImageData, shape: tuple[int, ...] | None = None, in_tiles: bool = False
    ) -> None:
        super().__init__(source, in_tiles)
        if shape not in (None, self.shape):
            sizes = ("x".join(map(str, each[::-1])) for each in (self.shape, shape or ()))
            raise ImageError("its size, {}, differs from the image's, {}".format(*sizes))
        # These are decided from the whole image, so that every window is read alike.
        self._peak, self._is_blurred, self._has_alpha = 0.0, False, False
        if self.corner.alpha is None and self.corner.lossy is False:
            return
        for tile in self.scan():
            # An alpha plane that hides every pixel is only padding.
            self._has_alpha |= tile.alpha is not None and bool(tile.alpha.any())
            self._is_blurred = self._is_blurred or tile.is_blurred
            self._peak = max(self._peak, float(tile.stored.max()))

    def mask(self, window: Window) -> Bools:
        """The pixels whose stored value is neither zero nor missing."""
        raster = self.read(window)
        # Lossy compression leaves faint ripples around every edge.
        marked = raster.stored > self._peak / 2 if self._is_blurred else raster.stored != 0
        inside = np.ascontiguousarray(marked.any(axis=2) if marked.ndim == 3 else marked)
        present = counted_pixels(raster, 0 if self._has_alpha else None)
        return inside if present is None else inside & present

    def values(self, window: Window, by_colour: bool = False) -> tuple[NDArray[Any], Bools | None]:
        """Whole numbers that are 0 at missing pixels, and the other pixels if any is missing.

        `by_colour` gives a palette's colours in place of its indices. Raises `ImageError`.
        """
        if self._is_blurred:
            raise ImageError("lossy compression has blurred its labels; save the original as PNG")
        raster = self.read(window)
        values = raster.samples if by_colour else raster.stored
        if (present := counted_pixels(raster, 0 if self._has_alpha else None)) is not None:
            values = np.where(present if values.ndim == 2 else present[..., None], values, 0)
        with np.errstate(invalid="ignore"):
            if values.dtype.kind == "f" and not np.array_equal(values, values.astype(np.int64)):
                raise ImageError("its labels must be whole numbers")
        return values, present

    def labels(self) -> Int64:
        """Every pixel's label, `(rows, columns)`.

        RGB colours are numbered from 1 in order of (red, green, blue), with black as 0.
        """
        labels = without_repeated_channels(self.values(WHOLE)[0]).astype(np.int64, order="C")
        if labels.ndim == 2:
            return labels
        if labels.min() < 0 or labels.max() >= 2**16:
            raise ImageError("colour labels must have 8 or 16 bits per channel")
        codes = labels @ np.array([2**32, 2**16, 1])
        return np.asarray(np.searchsorted(np.union1d(codes, [0]), codes), np.int64)
