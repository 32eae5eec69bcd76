"""Images read a window at a time: TIFFs from their files, and the rest from memory."""

import os
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from textons._core.types import Bools, PathLike, Window
from textons.io.decoders import decode, opened
from textons.io.disk_array import squares
from textons.io.geometry import Geometry
from textons.io.masks import MaskRule, counted_pixels, transparency_cut
from textons.io.messages import naming_image
from textons.io.picture import ImageSource, Masked, Picture
from textons.io.raster import Raster, implied_full_scale, require_same_size
from textons.io.tiff_windows import TiffWindows

#: The side of the windows in which a whole image is looked through.
SCAN_SIDE = 1024


class WindowedRaster:
    """The stored samples of a file or array. Errors start with `role` and the file's name."""

    def __init__(
        self, source: PathLike | NDArray[Any], role: str = "", shape: tuple[int, ...] | None = None
    ) -> None:
        """`shape` is that of the image which it goes with, if any."""
        is_path = isinstance(source, str | os.PathLike)
        self.name = f"{role} {source}".strip() if is_path else f"the {role or 'image'}"
        with naming_image(self.name):
            self._source = found = _open(source)
            if isinstance(found, Raster):
                self.shape: tuple[int, ...] = found.samples.shape[:2]
                self.geometry = Geometry()
            else:
                self.shape, self.geometry = found.shape, found.geometry
            require_same_size(self.shape, shape or self.shape)

    def read(self, window: Window) -> Raster:
        """The samples in a window."""
        source = self._source
        if isinstance(source, Raster):
            return source.rearranged(lambda plane: plane[window])
        with naming_image(self.name):
            return source.read(window)

    def corner(self) -> Raster:
        """The first pixel, which shows how all are stored."""
        return self.read((slice(0, 1), slice(0, 1)))

    def scan(self) -> Iterator[Raster]:
        """Windows that make up the whole."""
        return map(self.read, squares(self.shape, SCAN_SIDE))


class Scene:
    """An image of any size, and which of its pixels count.

    Those outside the mask do not, nor those that are missing, as in `open_picture`. `no_data`
    takes the place of the value that a GeoTIFF states.
    """

    def __init__(self, source: ImageSource, no_data: float | None = None) -> None:
        image: PathLike | NDArray[Any]
        mask: PathLike | NDArray[Any] | None
        if isinstance(source, Picture):
            image, mask = source.pixels, source.mask
        else:
            image, mask = (
                (source.image, source.mask) if isinstance(source, Masked) else (source, None)
            )
        self._image = WindowedRaster(image)
        self.name, self.shape = self._image.name, self._image.shape
        self.geometry = self._image.geometry
        self._no_data = no_data
        has_alpha = self._image.corner().alpha is not None
        self._cut = transparency_cut(self._image.scan) if has_alpha else None
        self._mask = None
        if mask is not None:
            stored = WindowedRaster(mask, "mask", self.shape)
            self._mask = stored, MaskRule.of(stored.scan())
        self._full_scale = self._shared_full_scale()

    def read(self, window: Window) -> Picture:
        """A window, scaled like the whole image. Its mask may be empty."""
        raster, inside = self._read(window)
        if inside is not None and not inside.any():
            return Picture(np.zeros(inside.shape, np.float32), inside, self.name)
        raster = replace(raster, full_scale=raster.full_scale or self._full_scale)
        with naming_image(self.name):
            return Picture.of(raster, inside, self.name)

    def inside(self, window: Window) -> Bools:
        """Which pixels count."""
        raster, inside = self._read(window)
        return np.ones(raster.samples.shape[:2], np.bool_) if inside is None else inside

    def counted_samples(self, window: Window) -> NDArray[Any]:
        """The stored values of the pixels that count, one pixel a row."""
        raster, inside = self._read(window)
        samples = raster.samples
        return samples.reshape(-1, *samples.shape[2:]) if inside is None else samples[inside]

    def _read(self, window: Window) -> tuple[Raster, Bools | None]:
        raster, mask = self._image.read(window), None
        if self._mask is not None:
            stored, rule = self._mask
            mask = rule.inside(stored.read(window))
        if self._no_data is not None:
            raster = replace(raster, no_data=self._no_data)
        return raster, counted_pixels(raster, self._cut, mask)

    def _shared_full_scale(self) -> int | None:
        """The white of wide integers depends on their values, so no one window may decide it."""
        dtype = self._image.corner().samples.dtype
        if dtype.kind not in "ui" or dtype.itemsize <= 2:
            return None
        parts = map(self.counted_samples, squares(self.shape, SCAN_SIDE))
        return max((implied_full_scale(part) for part in parts if part.size), default=None)


def _open(source: PathLike | NDArray[Any]) -> Raster | TiffWindows:
    if not isinstance(source, np.ndarray):
        with opened(source) as (_, name):
            if name == "Tiff":
                return TiffWindows(source)
    return decode(source)
