"""Images read a window at a time: TIFFs from their files, and the rest from memory."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from textons._core.errors import ImageError
from textons._core.types import Bools, PathLike
from textons.io.decoders import decode
from textons.io.disk_array import Window, squares
from textons.io.geometry import Geometry
from textons.io.masks import fill_outside, inside_of
from textons.io.messages import naming_image
from textons.io.picture import ImageSource, Masked, Picture
from textons.io.raster import Raster, implied_full_scale
from textons.io.tiff_windows import TiffWindows

#: The side of the windows in which a whole image is looked through.
SCAN_SIDE = 1024


class WindowedRaster:
    """The stored samples of a file or array. Errors start with `role` and the file's name."""

    def __init__(self, source: PathLike | NDArray[Any], role: str = "") -> None:
        is_path = isinstance(source, str | os.PathLike)
        self.name = f"{role} {source}".strip() if is_path else f"the {role or 'image'}"
        with naming_image(self.name):
            self._source = opened = _open(source)
        if isinstance(opened, Raster):
            self.shape: tuple[int, ...] = opened.samples.shape[:2]
            self.geometry, self.no_data = Geometry(), None
        else:
            self.shape, self.geometry, self.no_data = opened.shape, opened.geometry, opened.no_data

    def read(self, window: Window) -> Raster:
        """The samples in a window."""
        source = self._source
        if isinstance(source, Raster):
            alpha = None if source.alpha is None else source.alpha[window]
            return replace(source, samples=source.samples[window], alpha=alpha)
        with naming_image(self.name):
            return source.read(window)

    def require_shape(self, shape: tuple[int, ...]) -> None:
        """Raise `ImageError` unless it is as large as the image that it goes with."""
        if self.shape != shape:
            raise ImageError(
                f"{self.name}: its size, {self.shape[1]}x{self.shape[0]}, "
                f"differs from the image's, {shape[1]}x{shape[0]}"
            )


class Scene:
    """An image of any size, and which of its pixels count.

    Those outside the mask do not, nor those that are NaN, infinite, hidden in a masked array, or
    `no_data` in every channel. That value defaults to the one a GeoTIFF states.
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
        self._no_data = self._image.no_data if no_data is None else no_data
        self._hidden = np.ma.getmaskarray(image) if isinstance(image, np.ma.MaskedArray) else None
        self._mask = None if mask is None else _Mask(mask, self.shape)
        self._full_scale = self._shared_full_scale()

    def read(self, window: Window) -> Picture:
        """A window, scaled like the whole image. Its mask may be empty."""
        raster = self._image.read(window)
        raster = replace(raster, full_scale=raster.full_scale or self._full_scale)
        inside = self._inside(raster.samples, window)
        with naming_image(self.name):
            if inside.all():
                return Picture(raster.scaled(), None, self.name)
            if not inside.any():
                return Picture(np.zeros(inside.shape, np.float32), inside, self.name)
            filled = replace(raster, samples=fill_outside(raster.samples, inside))
            return Picture(filled.scaled(), inside, self.name)

    def inside(self, window: Window) -> Bools:
        """Which pixels count."""
        return self._inside(self._image.read(window).samples, window)

    def counted_samples(self, window: Window) -> NDArray[Any]:
        """The stored values of the pixels that count, one pixel a row."""
        samples = self._image.read(window).samples
        inside = self._inside(samples, window)
        return samples.reshape(-1, *samples.shape[2:]) if inside.all() else samples[inside]

    def _inside(self, samples: NDArray[Any], window: Window) -> Bools:
        channels = np.atleast_3d(samples)
        inside = np.ones(samples.shape[:2], bool)
        if samples.dtype.kind == "f":
            inside &= np.isfinite(channels).all(axis=2)
        if self._no_data is not None:
            with np.errstate(over="ignore"):
                inside &= (channels != self._no_data).any(axis=2)
        if self._hidden is not None:
            inside &= ~np.atleast_3d(self._hidden[window]).any(axis=2)
        if self._mask is not None:
            inside &= self._mask.read(window)
        return inside

    def _shared_full_scale(self) -> int | None:
        """The white of wide integers depends on their values, so no one window may decide it."""
        dtype = self._image.read((slice(0, 1), slice(0, 1))).samples.dtype
        if dtype.kind not in "ui" or dtype.itemsize <= 2:
            return None
        parts = map(self.counted_samples, squares(self.shape, SCAN_SIDE))
        return max((implied_full_scale(part) for part in parts if part.size), default=None)


class _Mask:
    """`inside_of`, with what it decides from a whole mask decided once for all windows."""

    def __init__(self, source: PathLike | NDArray[Any], shape: tuple[int, ...]) -> None:
        self._raster = WindowedRaster(source, "mask")
        self._raster.require_shape(shape)
        self._has_alpha, self._peak = False, 0
        for raster in map(self._raster.read, squares(shape, SCAN_SIDE)):
            if raster.alpha is None and not raster.lossy:
                break
            self._has_alpha |= raster.alpha is not None and bool(raster.alpha.any())
            self._peak = max(self._peak, raster.samples.max())

    def read(self, window: Window) -> Bools:
        raster = self._raster.read(window)
        inside = inside_of(
            Raster(raster.samples > self._peak / 2 if raster.lossy else raster.samples)
        )
        return inside & (raster.alpha != 0) if self._has_alpha else inside


def _open(source: object) -> Raster | TiffWindows:
    if isinstance(source, np.ndarray):
        return Raster.from_array(source)
    if not isinstance(source, str | os.PathLike):
        raise ImageError(f"expected a path or an array, not a {type(source).__name__}")
    path = Path(source)
    is_tiff = path.suffix.lower() in (".tif", ".tiff", ".btf") and path.is_file()
    return TiffWindows(path) if is_tiff else decode(path)
