"""Bilinear samples of an image in affine frames."""

import numpy as np

from textons._core.jit import inlined, kernel
from textons._core.types import Bools, Float32, Float64
from textons._kernels.simd import item


@kernel
def sample_patches(
    pixels: Float32,
    origin: Float64,
    step: int,
    frames: Float64,
    grid: Float32,
    chosen: Bools,
    patches: Float32,
) -> None:
    """Fill the `chosen` rows of `patches` with samples at `frame @ (*point, 1)`, edges mirrored.

    `frames` is `(n, 2, 3)` and `grid` is `(2, points)`. `pixels` lie `step` apart from `origin` on.
    """
    rows, columns = pixels.shape
    flat, points = pixels.reshape(rows * columns), grid.shape[1]
    below, beside = columns * (rows > 1), int(columns > 1)
    corners, shares = np.empty(points, np.int64), np.empty((2, points), np.float32)
    for patch in range(len(frames)):
        if not chosen[patch]:
            continue
        a, b, top = _axis(frames[patch, 0], origin[0], step)
        c, d, left = _axis(frames[patch, 1], origin[1], step)
        for at in range(points):
            row, shares[0, at] = _between(a * grid[0, at] + b * grid[1, at] + top, rows)
            column, shares[1, at] = _between(c * grid[0, at] + d * grid[1, at] + left, columns)
            corners[at] = row * columns + column
        for at in range(points):
            corner, right = corners[at], shares[1, at]
            upper, lower = item(flat, corner), item(flat, corner + below)
            upper += right * (item(flat, corner + beside) - upper)
            lower += right * (item(flat, corner + below + beside) - lower)
            patches[patch, at] = upper + shares[0, at] * (lower - upper)


@inlined
def _axis(frame: Float64, origin: float, step: int) -> tuple[np.float32, np.float32, np.float32]:
    shift = np.float32((frame[2] - origin) / step)
    return np.float32(frame[0] / step), np.float32(frame[1] / step), shift


@inlined
def _between(position: np.float32, length: int) -> tuple[np.int32, np.float32]:
    """The pixel before a position, once mirrored into the image, and the way on to the next."""
    zero, one, period = np.float32(0), np.float32(1), np.float32(2 * length)
    position -= period * np.floor((position + np.float32(0.5)) / period)
    position = min(max(min(position, period - one - position), zero), np.float32(length - 1))
    before = max(min(np.int32(position), np.int32(length - 2)), np.int32(0))
    return before, position - np.float32(before)
