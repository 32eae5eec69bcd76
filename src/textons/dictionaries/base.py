"""What a dictionary is."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from textons._core.errors import DataError
from textons._core.parallel import spread
from textons._core.stage import Stage, fitted
from textons._core.types import Count, Float32


class Dictionary(Stage):
    """Learns textons from a sample of descriptors.

    With `per_class` and labels, each class gives `n_textons` of its own, which are concatenated.
    A subclass gives `learn`.
    """

    n_textons: Count = 40
    per_class: bool = True

    atoms_: Float32 = fitted("textons inputs")

    def fit(self, samples: ArrayLike, y: ArrayLike | None = None, seed: int = 0) -> Self:
        """Learn `atoms_` from `(n, dims)` samples and, optionally, each one's class."""
        self.check_parameters()
        points = checked_samples(samples)
        if y is None or not self.per_class:
            self.atoms_ = self.learn(points, np.random.default_rng(seed))
            return self
        classes, codes = np.unique(y, return_inverse=True)

        def learn_class(code: int) -> Float32:
            return self.learn(points[codes == code], np.random.default_rng([seed, code]))

        self.atoms_ = np.concatenate(spread(learn_class, range(len(classes)), "Learning textons"))
        return self

    def learn(self, samples: Float32, rng: np.random.Generator) -> Float32:
        """`(n_textons, dims)` atoms for one set of C-ordered samples."""
        raise NotImplementedError


def checked_samples(samples: ArrayLike) -> Float32:
    """Samples as kernels need them: a finite, C-ordered float32 matrix."""
    points = np.ascontiguousarray(samples, np.float32)
    if points.ndim != 2 or not points.size or not np.isfinite(points.sum()):
        raise DataError("a dictionary needs a matrix of finite descriptors, with at least one row")
    return points
