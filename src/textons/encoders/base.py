"""What an encoder is."""

from collections.abc import Sequence
from typing import ClassVar, Self

import numpy as np

from textons._backends import operations
from textons._core.errors import DataError
from textons._core.protocols import HasAtoms
from textons._core.stage import Stage, fitted
from textons._core.types import Float32, Float64, Int32
from textons._kernels.nearest import nearest_atoms


class Encoder(Stage):
    """The base of encoders, which pool many descriptors into features, given a dictionary.

    `accumulate` returns sums that add across tiles, and `finish` turns their total into features.
    So the coefficients of all the descriptors are never held at once.

    Attributes
    ----------
    signed : bool
        Whether features can be negative, and so are not histograms.

    Examples
    --------
    >>> from textons.dictionaries import KMeans
    >>> from textons.encoders import NearestTexton
    >>> samples = np.random.default_rng(0).standard_normal((200, 8), np.float32)
    >>> encoder = NearestTexton().fit(KMeans(4).fit(samples), samples)
    >>> sums = encoder.accumulate(samples[:50]) + encoder.accumulate(samples[50:])
    >>> int(sums.sum()), encoder.finish(sums)[0].shape
    (200, (4,))
    """

    #: Whether features can be negative, and so are not histograms.
    signed: ClassVar[bool] = False

    def fit(self, dictionary: HasAtoms, samples: Float32) -> Self:
        """Keep what is needed from a dictionary that was fitted to `samples`."""
        raise NotImplementedError

    @property
    def sizes(self) -> dict[str, int]:
        """The name and length of each vector that `finish` returns."""
        raise NotImplementedError

    def accumulate(self, values: Float32) -> Float64:
        """The additive statistics of `(n, dims)` descriptors."""
        raise NotImplementedError

    def assign(self, values: Float32) -> Int32:
        """The texton that fits each of `(n, dims)` descriptors best."""
        return self.match(values)[0]

    def match(self, values: Float32) -> tuple[Int32, Float32]:
        """Each descriptor's best texton, and how badly it fits. Only explanations need it."""
        raise NotImplementedError

    def finish(self, sums: Float64) -> list[Float32]:
        """The vectors named in `sizes`. By default, each row of `sums` as a histogram."""
        return list(operations.histograms(sums))

    def finish_views(self, views: Sequence[Float64]) -> list[Float32]:
        """`finish` for the sums of each of several views: `(views, size)` for each vector."""
        return [operations.stacked(*rows) for rows in zip(*map(self.finish, views), strict=True)]


class AtomEncoder(Encoder):
    """An encoder that needs only the dictionary's atoms."""

    atoms_: Float32 = fitted("textons dims")

    def fit(self, dictionary: HasAtoms, samples: Float32) -> Self:
        self.atoms_ = dictionary.atoms_
        return self

    def match(self, values: Float32) -> tuple[Int32, Float32]:
        textons = nearest_atoms(values, self.atoms_)
        return textons, np.linalg.norm(values - self.atoms_[textons], axis=1)


def check_dims(values: Float32, dims: int) -> None:
    """Refuse descriptors of another length than the dictionary's, before a kernel reads them."""
    if values.ndim != 2 or values.shape[1] != dims:
        raise DataError(f"descriptors of shape {values.shape} do not fit {dims}-value textons")
