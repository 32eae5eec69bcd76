"""Small summaries of pictures, which are held in memory during the search for copies."""

import hashlib
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from textons._copies.landmarks import Landmarks, find_landmarks
from textons._core.types import Bools, Float32, Float64, Int64
from textons._io.images.picture import Picture

_SIDE, _NARROWEST, _LONGEST = 128, 48, 2048
_LAYOUT_SIDE, _FREQUENCIES = 32, 8
_LEAST_CLIPPED, _MOST_CLIPPED = 0.02, 0.55


class Sketch(NamedTuple):
    """A picture in grey, shrunk to about 128x128 pixels if it is larger.

    `shape` is the picture's own. `usable` marks what is neither masked nor clipped, and is None
    if that is everything.
    """

    digest: bytes
    shape: tuple[int, ...]
    grey: NDArray[np.float16]
    usable: Bools | None
    layout: Float32
    landmarks: Landmarks

    @property
    def size(self) -> Int64:
        """The sketch's width and height."""
        return np.array(self.grey.shape[::-1])

    @property
    def reduction(self) -> Float64:
        """Its width and height as shares of the picture's."""
        return np.asarray(self.size / self.shape[::-1], np.float64)


def digest(picture: Picture) -> bytes:
    """Return a hash of the picture's shape and pixels."""
    found = hashlib.sha256(str(picture.pixels.shape).encode())
    found.update(picture.pixels.data)
    return found.digest()


def sketch(picture: Picture) -> Sketch:
    """Reduce a picture to what finding and checking its copies needs."""
    rows, columns = shape = picture.grey.shape
    zoom = max(_SIDE / (rows * columns) ** 0.5, _NARROWEST / min(shape))
    zoom = min(zoom, _LONGEST / max(shape))
    size = max(round(columns * min(zoom, 1)), 1), max(round(rows * min(zoom, 1)), 1)
    small = cv2.resize(picture.grey, size, interpolation=cv2.INTER_AREA).astype(np.float64)
    extremes = small == small.min(), small == small.max()
    clipped = extremes[0] | extremes[1]
    # Black or white that is scattered all over a picture is its content, and not clipping.
    spread = cv2.dilate(clipped.view(np.uint8), np.ones((5, 5), np.uint8)).mean()
    usable = ~(clipped & (clipped.mean() > _LEAST_CLIPPED and spread < _MOST_CLIPPED))
    for extreme in filter(_is_padding, extremes):
        padding = cv2.dilate(extreme.view(np.uint8), np.ones((3, 3), np.uint8)) > 0
        small[padding], usable[padding] = small[~extreme].mean(), False
    grey = np.asarray((small - small.mean()) / (np.ptp(small) or 1), np.float32)
    if picture.mask is not None:
        usable &= cv2.resize(picture.mask.view(np.uint8), size, interpolation=cv2.INTER_AREA) > 0
    return Sketch(
        digest(picture),
        shape,
        grey.astype(np.float16),
        None if usable.all() else usable,
        _layout(grey),
        find_landmarks(grey, max(zoom, 1)),
    )


def _is_padding(flat: Bools) -> bool:
    """Whether the marked pixels are the black or white that fills a turned picture's corners."""
    middle = flat[tuple(slice(side // 3, side - side // 3) for side in flat.shape)]
    return bool(flat[np.ix_((0, -1), (0, -1))].all() and not middle.any())


def _layout(grey: Float32) -> Float32:
    """Low cosine frequencies at unit length, whitened so that lighting does not dominate."""
    small = cv2.resize(grey, (_LAYOUT_SIDE, _LAYOUT_SIDE), interpolation=cv2.INTER_AREA)
    spectrum = cv2.dct(small)[:_FREQUENCIES, :_FREQUENCIES]
    spectrum = spectrum * np.hypot(*np.indices(spectrum.shape))
    return np.asarray(spectrum / max(float(np.linalg.norm(spectrum)), 1e-20), np.float32)
