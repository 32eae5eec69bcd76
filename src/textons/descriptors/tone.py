"""Local colour and contrast."""

from typing import ClassVar

import numpy as np

from textons._backends import operations, portable
from textons._core.types import Float32, Int32, Size
from textons.descriptors.base import Descriptor

_OPPONENTS = np.array([[1, 1, 1], [1, -1, 0], [1, 1, -2]], np.float32)
_OPPONENTS /= np.linalg.norm(_OPPONENTS, axis=1, keepdims=True)


@portable
class Tone(Descriptor, tag="tone"):
    """Local colour and contrast: 6 values.

    They are the mean and deviation of brightness, red-green and yellow-blue in a square. It takes
    RGB values, not standardised grey.

    Parameters
    ----------
    radius : int
        The square is 2·`radius` + 1 pixels wide.

    Examples
    --------
    >>> Tone().describe(np.ones((8, 8, 3), np.float32)).values.shape
    (16, 6)
    """

    radius: Size = 2

    tile_points: ClassVar[int | None] = 256**2
    takes_colour: ClassVar[bool] = True

    @property
    def margin(self) -> int:
        return self.radius

    def on_grid(self, tile: Float32, grid: Int32, stride: int) -> Float32:
        return operations.local_moments(tile, _OPPONENTS, self.radius, stride)
