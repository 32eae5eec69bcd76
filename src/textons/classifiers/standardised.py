"""Distances between signed vectors whose columns have different units."""

import numpy as np
from scipy.spatial.distance import cdist

from textons._core.blocks import Distance
from textons._core.errors import DataError
from textons._core.types import Float32


class Manhattan(Distance, tag="manhattan"):
    """The Manhattan distance: Σ |a − b|.

    Examples
    --------
    >>> rows = np.array([[0, 0], [3, 4]], np.float32)
    >>> Manhattan().pairwise(rows, rows).tolist()
    [[0.0, 7.0], [7.0, 0.0]]
    """

    def pairwise(self, queries: Float32, references: Float32) -> Float32:
        return np.asarray(cdist(queries, references, "cityblock"), np.float32)


class Standardised(Distance, tag="standardised"):
    """Another distance, taken between z-scores. A constant column is ignored.

    Parameters
    ----------
    distance : Distance
        How the z-scores are compared.
    moments : float32 array of shape (2, size), optional
        Each column's mean and the reciprocal of its deviation. A classifier learns them from its
        training rows. Until then, rows are compared as they are.

    Examples
    --------
    >>> from textons.classifiers import Manhattan
    >>> rows = np.array([[0, 0], [2, 512]], np.float32)
    >>> Standardised(Manhattan()).adapted(rows).pairwise(rows, rows).tolist()
    [[0.0, 4.0], [4.0, 0.0]]
    """

    distance: Distance
    moments: Float32 | None = None

    def adapted(self, rows: Float32) -> "Standardised":
        means, deviations = rows.mean(axis=0, dtype=np.float64), rows.std(axis=0, dtype=np.float64)
        varies = deviations > 1e-6 * np.abs(means) + 1e-30
        gains = varies / np.where(varies, deviations, 1)
        return Standardised(self.distance, np.array([means, gains], np.float32))

    def scaled(self, rows: Float32) -> Float32:
        if self.moments is None:
            return rows
        if self.moments.shape != (2, rows.shape[1]):
            raise DataError("these features are not of the kind that was standardised")
        return np.asarray((rows - self.moments[0]) * self.moments[1], np.float32)

    def pairwise(self, queries: Float32, references: Float32) -> Float32:
        return self.distance.pairwise(self.scaled(queries), self.scaled(references))
