"""Leung and Malik's shared vocabulary."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from textons._core.types import Count
from textons.dictionaries.base import checked_samples
from textons.dictionaries.kmeans import KMeans


class MergedKMeans(KMeans, tag="merged-k-means"):
    """Each class's k-means centres, merged to `n_merged` by Ward's rule, then refined together."""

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
