"""Distances between histograms and between signed vectors."""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from textons._core.blocks import Block, Distance
from textons._core.errors import DataError
from textons._core.parallel import parallel_map
from textons._core.types import Bools, Float32
from textons._kernels.distances import chi_square, squared_gaps

_QUERIES_PER_TASK = 128


class ChiSquare(Distance, tag="chi-square"):
    """The chi-square distance between histograms: ½ Σ (a − b)² / (a + b), skipping empty bins.

    Examples
    --------
    >>> rows = np.array([[1, 0], [0, 1]], np.float32)
    >>> ChiSquare().pairwise(rows, rows).round(3).tolist()
    [[0.0, 1.0], [1.0, 0.0]]
    """

    histogram: ClassVar[bool] = True

    def pairwise(self, queries: Float32, references: Float32) -> Float32:
        if queries.shape[1] != references.shape[1]:
            raise DataError("histograms of different lengths cannot be compared")
        return chi_square(
            np.ascontiguousarray(queries, np.float32), np.ascontiguousarray(references, np.float32)
        )


class SquaredEuclidean(Distance, tag="squared-euclidean"):
    """The squared Euclidean distance: Σ (a − b)².

    Examples
    --------
    >>> rows = np.array([[0, 0], [3, 4]], np.float32)
    >>> SquaredEuclidean().pairwise(rows, rows).tolist()
    [[0.0, 25.0], [25.0, 0.0]]
    """

    def pairwise(self, queries: Float32, references: Float32) -> Float32:
        if queries.shape == (1, references.shape[1]):
            # For one image, converting the references would cost more than comparing them.
            return squared_gaps(queries[0], references)[None]
        a, b = queries.astype(np.float64), references.astype(np.float64)
        norms = np.einsum("ij,ij->i", a, a)[:, None] + np.einsum("ij,ij->i", b, b)
        return np.asarray(np.maximum(norms - 2 * (a @ b.T), 0), np.float32)


def block_distances(
    blocks: Sequence[Block], queries: Sequence[Float32], references: Sequence[Float32]
) -> Float32:
    """Each block's weighted distances, `(blocks, queries, references)`, on every core."""

    def compare(start: int) -> Float32:
        chunk = slice(start, start + _QUERIES_PER_TASK)
        parts = zip(blocks, queries, references, strict=True)
        return np.array([b.weight * b.distance.pairwise(q[chunk], r) for b, q, r in parts])

    return np.concatenate(
        parallel_map(compare, range(0, len(queries[0]), _QUERIES_PER_TASK)), axis=1
    )


def summed_distances(
    blocks: Sequence[Block],
    queries: Sequence[Float32],
    references: Sequence[Float32],
    ignored: Bools | None = None,
) -> Float32:
    """`(queries, references)` distances over all blocks, infinite where `ignored`."""
    distances: Float32 = block_distances(blocks, queries, references).sum(axis=0)
    if ignored is not None:
        distances[ignored] = np.inf
    return distances
