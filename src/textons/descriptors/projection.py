"""Random projections of another descriptor."""

from typing import Self

import numpy as np

from textons._backends import operations, portable
from textons._core.errors import DataError
from textons._core.stage import fitted
from textons._core.types import Float32, Int32, Size
from textons.descriptors.base import Descriptor, weber


@portable
class RandomProjection(Descriptor, tag="random-projection"):
    """Shortens another descriptor by a random projection.

    The result is Φx rescaled by `weber`, where x holds the values of `source` and `fit` draws Φ
    from N(0, 1).

    Parameters
    ----------
    source : Descriptor
        A grid descriptor, normally with its own normalisation off.
    n_dims : int, optional
        The number of rows of Φ. By default a third as many as the patch has pixels.

    Attributes
    ----------
    matrix_ : float32 array of shape (dims, source dims)
        Φ.

    References
    ----------
    Liu, Fieguth and Kuang (2011), on sorted random projections.

    Examples
    --------
    >>> from textons.descriptors import Patches
    >>> tile = np.random.default_rng(0).standard_normal((64, 64), np.float32)
    >>> RandomProjection(Patches(9, normalise=False)).fit(seed=0).describe(tile).values.shape
    (3136, 27)
    """

    source: Descriptor
    n_dims: Size | None = None

    matrix_: Float32 = fitted("dims source_dims")

    @property
    def margin(self) -> int:
        return self.source.margin

    def fit(self, seed: int = 0) -> Self:
        side = 2 * self.source.fit(seed).margin + 1
        source_dims = self.source.describe(np.zeros((side, side), np.float32)).values.shape[1]
        shape = self.n_dims or -(-(side**2) // 3), source_dims
        self.matrix_ = np.random.default_rng(seed).standard_normal(shape, np.float32)
        return self

    def on_grid(self, tile: Float32, grid: Int32, stride: int) -> Float32:
        values = self.source.on_grid(tile, grid, stride)
        if values.shape[1] != self.matrix_.shape[1]:
            raise DataError("the projection was drawn for descriptors of another length")
        return weber(operations.projected(values, self.matrix_))
