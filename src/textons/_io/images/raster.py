"""Samples as a file or an array holds them, and the one rule that scales them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from textons._core.errors import ImageError
from textons._core.types import Bools, Float32, Window
from textons._io.images.compression import has_ripples

MAX_PIXELS = 250_000_000
# Even its fourth power is finite in float32.
MAX_MAGNITUDE = 1e9


class Orientation(NamedTuple):
    """How to display stored pixels: whether to swap the axes, then each axis's direction."""

    swap: bool = False
    down: int = 1
    across: int = 1

    @classmethod
    def of(cls, code: object) -> "Orientation":
        """Interpret an EXIF or TIFF orientation. An invalid one turns nothing."""
        if not isinstance(code, int) or not 1 <= code <= 8:
            return cls()
        return cls(code >= 5, -1 if code in (3, 4, 7, 8) else 1, -1 if code in (2, 3, 6, 7) else 1)

    def stored_window(self, window: Window, shape: tuple[int, ...]) -> Window:
        """Where the pixels of a window are stored, in an image that is displayed with `shape`."""
        rows = range(shape[0])[:: self.down][window[0]][:: self.down]
        columns = range(shape[1])[:: self.across][window[1]][:: self.across]
        first, second = (columns, rows) if self.swap else (rows, columns)
        return slice(first.start, first.stop), slice(second.start, second.stop)


class Storage(NamedTuple):
    """Whether pixels were stored as floats, and the stored value that they were divided by."""

    is_float: bool
    white: int


@dataclass(frozen=True, eq=False)
class Raster:
    """Unscaled samples, `(rows, columns)` or RGB `(rows, columns, 3)`.

    `full_scale` is the sample that means white (black if `inverted`), where a file states one.
    `lossy` says that compression has smeared edges, and is None where a format does not tell.
    `indices` are the stored values of an image with a palette, whose colours are the samples.
    `hidden` and `no_data` are the pixels and the stored value that are declared to be missing.
    """

    samples: NDArray[Any]
    alpha: NDArray[Any] | None = None
    full_scale: int | None = None
    inverted: bool = False
    lossy: bool | None = False
    indices: NDArray[Any] | None = None
    hidden: Bools | None = None
    no_data: float | None = None

    @classmethod
    def from_array(cls, array: NDArray[Any]) -> "Raster":
        """Interpret a grey, grey and alpha, RGB or RGBA array, channels last."""
        if isinstance(array, np.ma.MaskedArray):
            hidden = np.atleast_3d(np.ma.getmaskarray(array)).any(axis=2)
            return replace(cls.from_array(array.data), hidden=np.asarray(hidden))
        array = np.asarray(array)
        if array.dtype.kind not in "buif":
            raise ImageError(f"pixels must be real numbers, not {array.dtype}")
        if array.ndim != 2 and (array.ndim != 3 or not 1 <= array.shape[2] <= 4):
            raise ImageError(
                f"an array of shape {array.shape} is not an image; "
                "give (rows, columns), or (rows, columns, 3) for RGB"
            )
        check_size(*array.shape[:2])
        if array.ndim == 2:
            return cls(array)
        channels = array.shape[2]
        colour = array[..., :3] if channels >= 3 else array[..., 0]
        return cls(colour, array[..., -1] if channels in (2, 4) else None)

    @property
    def shape(self) -> tuple[int, ...]:
        """`(rows, columns)`."""
        return self.samples.shape[:2]

    @property
    def stored(self) -> NDArray[Any]:
        """The values before any palette is applied, which is what masks and labels mean."""
        return self.samples if self.indices is None else self.indices

    @property
    def storage(self) -> Storage:
        """How `scaled` treats the samples."""
        if self.samples.dtype.kind == "f":
            return Storage(True, 1)
        return Storage(False, self.full_scale or implied_full_scale(self.samples))

    @property
    def is_blurred(self) -> bool:
        """Whether it is a mask or label image whose edges compression has smeared."""
        return has_ripples(self.samples) if self.lossy is None else self.lossy

    def read(self, window: Window) -> "Raster":
        """The part of the raster in a window, without a copy."""
        return self._rearranged(lambda plane: plane[window])

    def _rearranged(self, move: Callable[[NDArray[Any]], NDArray[Any]]) -> "Raster":
        planes: dict[str, Any] = {
            name: move(plane) for name, plane in vars(self).items() if isinstance(plane, np.ndarray)
        }
        return replace(self, **planes)

    def upright(self, orientation: Orientation) -> "Raster":
        """The raster as it is displayed."""
        swap, down, across = orientation
        return self._rearranged(
            lambda plane: (plane.swapaxes(0, 1) if swap else plane)[::down, ::across]
        )

    def scaled(self) -> Float32:
        """Copy finite samples, with black at 0 and white at 1. Grey loses its channel axis."""
        samples = without_repeated_channels(self.samples)
        if samples.dtype.kind == "f":
            _check_magnitude(samples)
            return np.array(samples, np.float32, order="C")
        full_scale = np.float32(self.storage.white)
        if self.inverted:
            samples = np.subtract(full_scale, samples, dtype=np.float32)
        # Division rounds v / 255 and 257 v / 65535 alike; multiplying by a reciprocal does not.
        return np.asarray(np.divide(samples, full_scale, dtype=np.float32, order="C"))


def check_size(rows: int, columns: int) -> None:
    """Raise `ImageError` for an image with no pixels or with too many."""
    if rows * columns == 0:
        raise ImageError(f"it has no pixels ({columns}x{rows})")
    if rows * columns > MAX_PIXELS:
        raise ImageError(
            f"{columns}x{rows} pixels is over the limit of {MAX_PIXELS:,}; crop or shrink it"
        )


def without_repeated_channels(samples: NDArray[Any]) -> NDArray[Any]:
    """Reduce RGB samples to one channel if all three are the same."""
    if samples.ndim == 2:
        return samples
    # A sparse grid settles nearly every colour image without a pass over it.
    for part in (samples[::16, ::16], samples):
        # Splitting bytes into planes first makes this nearly three times as fast.
        first, *others = cv2.split(part) if part.dtype == np.uint8 else part.transpose(2, 0, 1)
        if not all(np.array_equal(first, other) for other in others):
            return samples
    return np.asarray(first)


def implied_full_scale(samples: NDArray[Any]) -> int:
    """Choose the value that means white, for integers whose file or array states none."""
    if samples.dtype.kind == "b":
        return 1
    largest = int(np.iinfo(samples.dtype).max)
    if samples.dtype.itemsize <= 2:
        return largest
    # Wide integers nearly always hold 8-bit or 16-bit data that has been through arithmetic.
    peak = max(int(samples.max()), -int(samples.min()))
    return next((scale for scale in (2**8 - 1, 2**16 - 1, 2**32 - 1) if peak <= scale), largest)


def _check_magnitude(samples: NDArray[Any]) -> None:
    peak = max(float(samples.max()), -float(samples.min()))
    if peak > MAX_MAGNITUDE:
        raise ImageError(
            f"a pixel of magnitude {peak:.3g} is over the limit of {MAX_MAGNITUDE:g}; "
            "scale the values to 0..1, or mask the pixels that hold no data or set them to NaN"
        )
