"""Local colour and contrast."""

from typing import ClassVar

import cv2
import numpy as np

from textons._core.types import Float32, Int32, Size
from textons.descriptors.base import Descriptor

_OPPONENTS = np.array([[1, 1, 1], [1, -1, 0], [1, 1, -2]], np.float32)
_OPPONENTS /= np.linalg.norm(_OPPONENTS, axis=1, keepdims=True)


class Tone(Descriptor):
    """The mean and deviation of brightness, red-green and yellow-blue in a square: 6 values."""

    radius: Size = 2

    tile_points: ClassVar[int | None] = 256**2
    takes_colour: ClassVar[bool] = True

    @property
    def margin(self) -> int:
        return self.radius

    def on_grid(self, tile: Float32, grid: Int32, stride: int) -> Float32:
        colours = cv2.transform(tile, _OPPONENTS)
        window = (2 * self.radius + 1,) * 2
        inside = slice(self.radius, -self.radius, stride)
        means, squares = (
            cv2.blur(power, window)[inside, inside].reshape(-1, 3)
            for power in (colours, colours * colours)
        )
        deviations = np.sqrt(np.maximum(squares - means * means, 0))
        return np.hstack([means, deviations], dtype=np.float32)
