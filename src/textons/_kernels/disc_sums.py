"""Sums over concentric discs."""

import numpy as np

from textons._core.jit import kernel
from textons._core.types import Float32


@kernel
def disc_sums(plane: Float32, radius: int, stride: int) -> Float32:
    """`(radius, rows, columns)` sums over discs of radius 1, 2…, at every `stride`-th inner pixel.

    Only additions are used, so small sums beside large ones keep their precision.
    """
    height, width = plane.shape[0] - 2 * radius, plane.shape[1] - 2 * radius
    sums = np.empty((radius, -(-height // stride), -(-width // stride)), np.float32)
    running = np.empty(width, np.float32)
    for row in range(sums.shape[1]):
        running[:] = 0
        for disc in range(1, radius + 1):
            inner = (disc - 1) ** 2 if disc > 1 else -1
            for down in range(-disc, disc + 1):
                for right in range(-disc, disc + 1):
                    if inner < down * down + right * right <= disc * disc:
                        line = plane[row * stride + radius + down, radius + right :]
                        for column in range(width):
                            running[column] += line[column]
            for column in range(sums.shape[2]):
                sums[disc - 1, row, column] = running[column * stride]
    return sums
