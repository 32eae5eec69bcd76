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
    """Weber-normalised Φx, with Φ drawn from N(0, 1) and x the values of `source`.

    `source` is a grid descriptor, normally with its own normalisation off. By default Φ has a
    third as many rows as the patch has pixels.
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
