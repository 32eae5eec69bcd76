"""Distances between all pairs of rows."""

import numpy as np

from textons._core.jit import kernel
from textons._core.types import Float32
from textons._kernels.simd import LANES, full, load, total

# Keeps an empty bin at 0 / tiny. Its square is still a normal float32.
_TINY = 1e-15
_ROWS_IN_CACHE = 16


@kernel
def chi_square(queries: Float32, references: Float32) -> Float32:
    """½ Σ (a − b)² / (a + b) for non-negative rows."""
    distances = np.empty((len(queries), len(references)), np.float32)
    bins = queries.shape[1]
    whole = bins - bins % (2 * LANES)
    for first in range(0, len(references), _ROWS_IN_CACHE):
        for i in range(len(queries)):
            for j in range(first, min(first + _ROWS_IN_CACHE, len(references))):
                sums = full(0, LANES)
                for at in range(0, whole, 2 * LANES):
                    a, b = load(queries, (i, at), LANES), load(references, (j, at), LANES)
                    c = load(queries, (i, at + LANES), LANES)
                    d = load(references, (j, at + LANES), LANES)
                    # Two fractions over one denominator halve the divisions.
                    left, right = a + b + _TINY, c + d + _TINY
                    gap, other = a - b, c - d
                    sums += (gap * gap * right + other * other * left) / (left * right)
                rest = total(sums)
                for at in range(whole, bins):
                    a, b = queries[i, at], references[j, at]
                    rest += (a - b) * (a - b) / (a + b + np.float32(_TINY))
                distances[i, j] = rest / 2
    return distances


@kernel
def squared_gaps(query: Float32, references: Float32) -> Float32:
    """Σ (a − b)² from one row to each of `references`."""
    distances = np.empty(len(references), np.float32)
    for row in range(len(references)):
        squares = np.float32(0)
        for at in range(len(query)):
            squares += (query[at] - references[row, at]) ** 2
        distances[row] = squares
    return distances
