"""Rows as a linear classifier takes them."""

import numpy as np

from textons._core.jit import kernel
from textons._core.types import Float32, Int64


@kernel
def mean_units(rows: Float32, centre: Float32, starts: Int64, counts: Int64) -> Float32:
    """The mean of each run of rows, after each row is centred and scaled to unit length."""
    means = np.zeros((len(starts), len(centre)), np.float32)
    for run in range(len(starts)):
        for row in range(starts[run], starts[run] + counts[run]):
            energy = np.float32(0)
            for column in range(len(centre)):
                energy += (rows[row, column] - centre[column]) ** 2
            gain = np.float32(1 / (counts[run] * max(np.sqrt(energy), 1e-4)))
            for column in range(len(centre)):
                means[run, column] += (rows[row, column] - centre[column]) * gain
    return means
