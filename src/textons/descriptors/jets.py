"""Scale-normalised Gaussian derivatives."""

from functools import cache

import numpy as np

from textons._core.types import Float32
from textons._kernels.jets import gaussian_jet
from textons._kernels.simd import LANES


def jet_reach(sigma: float) -> int:
    """How many pixels the filters reach: 5σ."""
    return int(np.ceil(5 * sigma))


def jet(pixels: Float32, sigma: float, rows: slice = slice(None)) -> Float32:
    """The planes s, s_x, s_y, s_xx, s_xy, s_yy of these rows, each times σ to its order.

    x points right and y up. The edges of the grey image are mirrored.
    """
    height, columns = pixels.shape
    top, bottom, _ = rows.indices(height)
    if columns < LANES:
        pixels = np.pad(pixels, ((0, 0), (0, LANES - columns)))
    pixels = np.ascontiguousarray(pixels, np.float32)
    return gaussian_jet(pixels, columns, top, bottom, _taps(sigma))[..., :columns]


@cache
def _taps(sigma: float) -> Float32:
    steps = np.arange(jet_reach(sigma) + 1) / sigma
    bell = np.exp(-(steps**2) / 2)
    bell /= 2 * bell.sum() - bell[0]
    return np.column_stack([bell, steps * bell, (steps**2 - 1) * bell]).astype(np.float32)
