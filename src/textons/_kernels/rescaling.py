"""Normalising pixels and descriptors."""

import numpy as np

from textons._core.jit import exact_kernel, kernel
from textons._core.types import Float32
from textons._kernels.powers import log

#: Resampling a constant leaves a deviation under this fraction of the mean, which is not texture.
FLAT = 1e-6
#: Weber's law gives a vector of this length the new length ln 2.
WEBER_LENGTH = 0.03


@exact_kernel
def rescaled(grey: Float32, mean: float, gain: float) -> Float32:
    """(`grey` − `mean`) · `gain`, in one pass."""
    result = np.empty(grey.shape, np.float32)
    for row in range(len(grey)):
        for column in range(grey.shape[1]):
            result[row, column] = (grey[row, column] - np.float32(mean)) * np.float32(gain)
    return result


@kernel
def scale_by_weber(planes: Float32) -> None:
    """Rescale each column v of `(dims, n)` planes to the length ln(1 + ‖v‖ / `WEBER_LENGTH`)."""
    gains = np.zeros(planes.shape[1], np.float32)
    for dim in range(len(planes)):
        for point in range(len(gains)):
            gains[point] += planes[dim, point] * planes[dim, point]
    for point in range(len(gains)):
        length = np.sqrt(gains[point])
        wanted = log(np.float32(1) + length / np.float32(WEBER_LENGTH))
        gains[point] = wanted / max(length, np.float32(1e-20))
    for dim in range(len(planes)):
        for point in range(len(gains)):
            planes[dim, point] *= gains[point]


@kernel
def make_relative(planes: Float32, levels: Float32, floor: float) -> None:
    """Centre the dimensions where `levels` is 1, then divide each column v by ‖v‖ + `floor`.

    A `floor` of 0 stands for no division.
    """
    means, gains = np.zeros(planes.shape[1], np.float32), np.zeros(planes.shape[1], np.float32)
    share = np.float32(1 / max(levels.sum(), 1))
    for dim in range(len(planes)):
        if levels[dim]:
            for point in range(len(means)):
                means[point] += planes[dim, point] * share
    for dim in range(len(planes)):
        level = levels[dim]
        for point in range(len(means)):
            gains[point] += (planes[dim, point] - level * means[point]) ** 2
    for point in range(len(gains)):
        gains[point] = 1 / (np.sqrt(gains[point]) + floor) if floor else 1
    for dim in range(len(planes)):
        level = levels[dim]
        for point in range(len(gains)):
            planes[dim, point] = (planes[dim, point] - level * means[point]) * gains[point]
