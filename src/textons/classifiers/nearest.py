"""The nearest-neighbour rule."""

import numpy as np

from textons._core.blocks import FeatureSet
from textons._core.types import Bools, Float32, Float64, Int64
from textons.classifiers.base import SampleClassifier
from textons.classifiers.distance_balance import distance_balance
from textons.classifiers.distances import ChiSquare, summed_distances

_IMAGES_AT_ONCE = 1024


class NearestNeighbour(SampleClassifier, tag="nearest-neighbour"):
    """Gives an image the class of the nearest training row.

    A class's score is minus the smallest distance to any of its training rows. Distances are summed
    over the blocks, by their weights.

    Attributes
    ----------
    samples_ : list of float32 arrays of shape (rows, size)
        Each block's training rows, sorted by class.
    counts_ : int64 array of shape (classes,)
        How many rows each class has.

    Examples
    --------
    >>> X, y = [[9, 1], [8, 2], [7, 3], [3, 7], [2, 8], [1, 9]], ["oak"] * 3 + ["elm"] * 3
    >>> NearestNeighbour().fit(X, y).predict([[6, 4]]).tolist()
    ['oak']
    """

    @property
    def ignores_batches(self) -> bool:
        return all(type(block.distance) is ChiSquare for block in self.blocks_)

    def learn(self, features: FeatureSet, codes: Int64, groups: Int64) -> Float64:
        rows = np.argsort(codes[features.owners], kind="stable")
        self.keep(features, codes, rows)
        scores = []
        for start in range(0, len(features), _IMAGES_AT_ONCE):
            images = slice(start, start + _IMAGES_AT_ONCE)
            queries = features[images]
            own = groups[images][queries.owners, None] == groups[features.owners[rows]]
            distances = self._distances(queries, own)
            scores.append(queries.image_means(self._nearest_by_class(distances)))
        return np.concatenate(scores, dtype=np.float64)

    def find_balance(
        self, features: FeatureSet, codes: Int64, groups: Int64, sizes: Float64
    ) -> Float64 | None:
        return distance_balance(self, features, codes, groups, sizes, share=0.8)

    def score_rows(self, features: FeatureSet) -> Float32:
        return self._nearest_by_class(self._distances(features))

    def _distances(self, features: FeatureSet, ignored: Bools | None = None) -> Float32:
        return summed_distances(self.blocks_, features.values, self.samples_, ignored)

    def _nearest_by_class(self, distances: Float32) -> Float32:
        return -np.minimum.reduceat(distances, self.counts_.cumsum() - self.counts_, axis=1)
