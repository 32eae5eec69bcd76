"""What a dictionary is."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from textons._core.errors import DataError
from textons._core.parallel import parallel_map
from textons._core.stage import Stage, fitted
from textons._core.types import Count, Float32


class Dictionary(Stage):
    """The base of dictionaries, which learn textons from a sample of descriptors.

    The textons of several classes are concatenated. A subclass gives `learn`.

    Parameters
    ----------
    n_textons : int
        How many textons to learn, for each class if `per_class`.
    per_class : bool
        Whether each class learns its own textons, when labels are given.

    Attributes
    ----------
    atoms_ : float32 array of shape (textons, dims)
        The textons.

    Examples
    --------
    >>> from textons.dictionaries import KMeans
    >>> samples = np.random.default_rng(0).standard_normal((200, 8), np.float32)
    >>> KMeans(n_textons=3).fit(samples, y=[0, 1] * 100).atoms_.shape
    (6, 8)
    """

    n_textons: Count = 40
    per_class: bool = True

    atoms_: Float32 = fitted("textons inputs")

    def fit(self, samples: ArrayLike, y: ArrayLike | None = None, seed: int = 0) -> Self:
        """Learn `atoms_`.

        Parameters
        ----------
        samples : array of shape (n, dims)
            Finite descriptors.
        y : array of shape (n,), optional
            The class of each.
        seed : int
            Fixes the random choices.

        Returns
        -------
        Dictionary
            This dictionary, fitted.
        """
        self.check_parameters()
        points = checked_samples(samples)
        if y is None or not self.per_class:
            self.atoms_ = self.learn(points, np.random.default_rng(seed))
            return self
        classes, codes = np.unique(y, return_inverse=True)

        def learn_class(code: int) -> Float32:
            return self.learn(points[codes == code], np.random.default_rng([seed, code]))

        self.atoms_ = np.concatenate(
            parallel_map(learn_class, range(len(classes)), "Learning textons")
        )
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
