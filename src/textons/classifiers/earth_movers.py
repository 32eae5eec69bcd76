"""The earth mover's distance between signatures (Rubner, Tomasi and Guibas 2000)."""

from itertools import product
from typing import ClassVar

import cv2
import numpy as np
from scipy.spatial.distance import cdist

from textons._core.blocks import Distance
from textons._core.errors import DataError
from textons._core.types import Count, Float32
from textons._kernels.simd import LANES
from textons._kernels.transport import transport_bounds


class EarthMovers(Distance, tag="earth-movers"):
    """The earth mover's distance between signatures, solved by OpenCV.

    It is min Σ flow·d over the flows that turn one signature into the other. A signature is a row
    of clusters, each a weight followed by a centre. Weights are scaled to sum to 1, and unused
    clusters have weight 0.

    Parameters
    ----------
    dims : int
        The number of values in a centre.
    squared : bool
        Whether the ground distance d is the square of the Euclidean distance, or that itself.

    References
    ----------
    Rubner, Tomasi and Guibas (2000). The earth mover's distance as a metric for image retrieval.
    <https://doi.org/10.1023/A:1026543900054>

    Examples
    --------
    >>> at_0_and_4, at_1 = np.float32([[1, 0, 1, 4]]), np.float32([[1, 1, 0, 0]])
    >>> round(EarthMovers(dims=1).pairwise(at_0_and_4, at_1).item(), 3)
    2.0
    """

    vector: ClassVar[bool] = False

    dims: Count
    squared: bool = False

    def pairwise(self, queries: Float32, references: Float32) -> Float32:
        pairs = product(self._clusters(queries), self._clusters(references))
        distances = np.array([self._solve(*pair) for pair in pairs], np.float32)
        return distances.reshape(len(queries), len(references))

    def lower_bounds(self, queries: Float32, references: Float32) -> Float32:
        """Close bounds on `pairwise`, to within rounding, for a small part of its cost."""
        sources, sinks = self._clusters(queries), self._clusters(references)
        # With these extra columns, one matrix product gives ‖a‖² − 2a·b + ‖b‖².
        left, right = _with_norms(sources[..., 1:]), _with_norms(sinks[..., 1:])
        left[..., :-2] *= -2
        left[..., -2:] = left[..., -2:][..., ::-1].copy()
        bounds = np.empty((len(sources), len(sinks)), np.float32)
        for start in range(0, len(sinks), LANES):
            lanes = np.minimum(np.arange(start, start + LANES), len(sinks) - 1)
            centres = np.ascontiguousarray(right[lanes].T).reshape(self.dims + 2, -1)
            demand = np.ascontiguousarray(sinks[lanes, :, 0].T)
            for query, supply in enumerate(np.ascontiguousarray(sources[..., 0])):
                costs = (left[query] @ centres).reshape(len(supply), -1, LANES)
                if not self.squared:
                    np.sqrt(np.maximum(costs, 0, out=costs), out=costs)
                bounds[query, lanes] = transport_bounds(costs, supply, demand)
        return np.maximum(bounds, 0)

    def _clusters(self, rows: Float32) -> Float32:
        """`(signatures, clusters, 1 + dims)`, checked and with weights that sum to 1."""
        if rows.ndim != 2 or not rows.shape[1] or rows.shape[1] % (1 + self.dims):
            raise DataError(f"rows of {rows.shape} are not signatures of {self.dims}-value centres")
        clusters = rows.astype(np.float32).reshape(len(rows), -1, 1 + self.dims)
        weights = clusters[..., 0]
        if not np.isfinite(clusters).all() or (weights < 0).any() or not weights.any(axis=1).all():
            raise DataError("a signature must be finite, with some weight and none negative")
        weights /= weights.sum(axis=1, keepdims=True)
        return clusters

    def _solve(self, source: Float32, sink: Float32) -> float:
        costs = cdist(source[:, 1:], sink[:, 1:], "sqeuclidean" if self.squared else "euclidean")
        # OpenCV refuses costs that are all nearly zero, so they are given at unit scale.
        if not (scale := costs[np.ix_(source[:, 0] > 0, sink[:, 0] > 0)].max()):
            return 0.0
        unit = (costs / scale).astype(np.float32)
        return float(scale * cv2.EMD(source[:, :1], sink[:, :1], cv2.DIST_USER, unit)[0])


def _with_norms(centres: Float32) -> Float32:
    """Each centre followed by its squared length and 1."""
    norms = np.einsum("...i,...i->...", centres, centres)[..., None]
    return np.concatenate([centres, norms, np.ones_like(norms)], axis=-1)
