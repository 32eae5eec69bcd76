"""The nearest-neighbour rule for signatures, which solves few earth mover's distances."""

import numpy as np

from textons._core.blocks import FeatureSet
from textons._core.parallel import spread
from textons._core.types import Count, Float32, Float64, Int64
from textons.classifiers.distances import block_distances
from textons.classifiers.earth_movers import EarthMovers
from textons.classifiers.nearest import NearestNeighbour

_ROWS_PER_TASK = 64


class BoundedNearestNeighbour(NearestNeighbour):
    """`NearestNeighbour`, with earth mover's distances solved only where lower bounds leave doubt.

    The `exact_classes` nearest classes and their scores are those of the full search. A farther
    class is scored by a lower bound on its distance.
    """

    exact_classes: Count = 2

    def learn(self, features: FeatureSet, codes: Int64, groups: Int64) -> Float64:
        rows = np.argsort(codes[features.owners], kind="stable")
        self.keep(features, codes, rows)
        units = groups[features.owners]
        return np.asarray(features.image_means(self._search(features, units, units[rows])), float)

    def score_rows(self, features: FeatureSet) -> Float32:
        return self._search(
            features, np.full(len(features.owners), -1), np.arange(self.counts_.sum())
        )

    def _search(self, features: FeatureSet, groups: Int64, sample_groups: Int64) -> Float32:
        """Each row's class scores, from the samples outside its group."""

        def search(start: int) -> Float32:
            chunk = slice(start, start + _ROWS_PER_TASK)
            queries = [values[chunk] for values in features.values]
            distances = self._bounds(queries)
            distances[groups[chunk, None] == sample_groups] = np.inf
            for row, bounds in enumerate(distances):
                self._tighten([values[row, None] for values in queries], bounds)
            return self._nearest_by_class(distances)

        return np.concatenate(spread(search, range(0, len(groups), _ROWS_PER_TASK), "Comparing"))

    def _bounds(self, queries: list[Float32]) -> Float32:
        bounds = np.zeros((len(queries[0]), self.counts_.sum()), np.float32)
        for block, rows, samples in zip(self.blocks_, queries, self.samples_, strict=True):
            distance = block.distance
            bound = (
                distance.lower_bounds if isinstance(distance, EarthMovers) else distance.pairwise
            )
            bounds += block.weight * bound(rows, samples)
        return bounds

    def _tighten(self, query: list[Float32], distances: Float32) -> None:
        """Replace the smallest bound by its distance until the nearest classes are settled."""
        classes = np.repeat(np.arange(len(self.counts_)), self.counts_)
        pending, solved = distances.copy(), np.zeros(len(distances), bool)
        settled = 0
        while settled < self.exact_classes and np.isfinite(pending[best := pending.argmin()]):
            if solved[best]:
                pending[classes == classes[best]] = np.inf
                settled += 1
            else:
                sample = [values[best, None] for values in self.samples_]
                pending[best] = distances[best] = block_distances(self.blocks_, query, sample).sum()
                solved[best] = True
