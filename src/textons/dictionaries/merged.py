"""Leung and Malik's shared vocabulary."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from textons._core.types import Count
from textons.dictionaries.base import checked_samples
from textons.dictionaries.kmeans import KMeans


class MergedKMeans(KMeans, tag="merged-k-means"):
    """Learns k-means textons for each class, and merges them into one shared set.

    The centres are merged by Ward's rule, then refined together on all the samples.

    Parameters
    ----------
    n_textons : int
        How many textons to learn, for each class if `per_class`.
    per_class : bool
        Whether each class learns its own textons, when labels are given.
    max_iterations : int
        The most iterations of each k-means.
    n_merged : int
        The most textons that remain.

    Attributes
    ----------
    atoms_ : float32 array of shape (textons, dims)
        The textons.

    References
    ----------
    Leung and Malik (2001). Representing and recognizing the visual appearance of materials using
    three-dimensional textons. <https://doi.org/10.1023/A:1011126920638>

    Examples
    --------
    >>> samples = np.random.default_rng(0).standard_normal((200, 8), np.float32)
    >>> MergedKMeans(4, n_merged=5).fit(samples, y=[0, 1] * 100).atoms_.shape
    (5, 8)
    """

    n_merged: Count = 100

    def fit(self, samples: ArrayLike, y: ArrayLike | None = None, seed: int = 0) -> Self:
        # Only training needs it, and it would slow every command's start-up.
        from sklearn.cluster import AgglomerativeClustering

        centres = super().fit(samples, y, seed).atoms_
        if len(centres) > self.n_merged:
            clusters = AgglomerativeClustering(self.n_merged).fit_predict(centres)
            centres = np.array([centres[clusters == c].mean(axis=0) for c in range(self.n_merged)])
        self.atoms_ = self.refine(checked_samples(samples), centres)
        return self
