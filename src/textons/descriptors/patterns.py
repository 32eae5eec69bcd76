"""Local binary patterns and contrast, pixel by pixel."""

from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray

from textons._core.errors import ImageError, ParameterError
from textons._core.types import Bools, Float32, Int32
from textons._kernels import patterns
from textons.descriptors.rings import ring_offsets

#: A float32 holds this many bits of a pattern exactly.
MOST_CODE_POINTS = 24


class Ring:
    """`points` bilinear samples on a circle, anticlockwise from the right.

    Each map has one value for every pixel of a grey tile that is at least `margin` from its edge.
    """

    def __init__(self, points: int, radius: float) -> None:
        if points < 1 or radius <= 0:
            raise ParameterError("a ring needs at least one point and a radius above 0")
        self.points, self.radius = points, radius
        self.name = f"p{points}_r{radius:g}"
        self.margin = int(np.ceil(radius))
        offsets = ring_offsets(radius, points)
        low, high = np.floor(offsets), np.ceil(offsets)
        ends = np.stack([low, high], axis=2).astype(np.int32)
        shares = np.stack([1 - (offsets - low), offsets - low], axis=2)
        self._offsets = np.array([np.repeat(ends[:, 0], 2, axis=1), np.tile(ends[:, 1], 2)])
        self._weights = (shares[:, 0, :, None] * shares[:, 1, None]).reshape(-1, 4).astype("f4")

    def signs(self, tile: Float32) -> Float32:
        """How many samples reach the centre's value, or `points` + 1 unless they form one arc."""
        return self._map(tile, patterns.SIGNS)

    def magnitudes(self, tile: Float32, threshold: float) -> Float32:
        """Like `signs`, for the samples that differ from the centre by at least `threshold`."""
        return self._map(tile, patterns.MAGNITUDES, threshold)

    def rotation_classes(self, tile: Float32) -> Int32:
        """The samples that reach the centre's value as bits, rotated to the smallest number."""
        if self.points > MOST_CODE_POINTS:
            raise ParameterError(f"whole patterns can have at most {MOST_CODE_POINTS} points")
        codes = self._map(tile, patterns.BITS).astype(np.int32)
        return patterns.least_rotations(codes, self.points)

    def contrasts(self, tile: Float32) -> Float32:
        """The mean absolute difference between the samples and the centre."""
        return self._map(tile, patterns.CONTRAST)

    def variances(self, tile: Float32) -> Float32:
        """The population variance of the samples."""
        return self._map(tile, patterns.VARIANCE)

    def wholly_inside(self, mask: Bools) -> Bools:
        """Where the centre and every pixel that a sample reads lie inside the tile's mask."""
        kept = cv2.erode(np.ascontiguousarray(mask).view(np.uint8), self._footprint)
        return np.asarray(kept[self.margin : -self.margin, self.margin : -self.margin] > 0)

    @cached_property
    def _footprint(self) -> NDArray[np.uint8]:
        read = np.zeros((2 * self.margin + 1,) * 2, np.uint8)
        read[*self._offsets + self.margin] = 1
        read[self.margin, self.margin] = 1
        return read

    def _map(self, tile: Float32, kind: int, threshold: float = 0.0) -> Float32:
        margin = self.margin
        if tile.ndim != 2 or min(tile.shape) <= 2 * margin:
            side = 2 * margin + 1
            raise ImageError(f"this ring needs a grey array of at least {side}x{side} pixels")
        pixels = np.ascontiguousarray(tile, np.float32)
        return patterns.ring_map(pixels, margin, self._offsets, self._weights, kind, threshold)
