"""Whether an image resembles the training images at all."""

from typing import Self

import numpy as np

from textons._core.blocks import Block, FeatureSet
from textons._core.parallel import spread
from textons._core.stage import Stage, fitted
from textons._core.types import Bools, Float32, Int64, NonNegative
from textons.classifiers.base import group_rows
from textons.classifiers.bounded_nearest import bounded_distances
from textons.classifiers.distances import summed_distances

_EXAMPLES_PER_CLASS = 5
_CHECKED_PER_CLASS = 20
_USUAL_QUANTILE = 0.95
_ALLOWANCE = 1.1


class Familiarity(Stage, tag="familiarity"):
    """Keeps a few varied examples of each class, and how far from them an image may lie.

    The limit is a little above the distance within which most training images have an example
    other than themselves or their group. Views are averaged.
    """

    blocks_: tuple[Block, ...] = fitted()
    examples_: list[Float32] = fitted()
    limit_: NonNegative = fitted()

    def fit(self, features: FeatureSet, codes: Int64, groups: Int64) -> Self:
        """Choose examples and the limit from training features."""
        self.blocks_ = features.adapted().blocks
        samples = [rows[:: -(-len(rows) // _CHECKED_PER_CLASS)] for rows in group_rows(codes)]

        def choose(images: Int64) -> Int64:
            if len(images) <= _EXAMPLES_PER_CLASS:
                return images
            rows = _pooled(features[images])
            return images[_varied(summed_distances(self.blocks_, rows, rows))]

        examples, checked = np.concatenate(spread(choose, samples)), np.concatenate(samples)
        self.examples_, rows = _pooled(features[examples]), _pooled(features[checked])
        related = groups[checked, None] == groups[examples]
        if related.all():
            usual = summed_distances(self.blocks_, rows, self.examples_).max()
        else:
            nearest = bounded_distances(self.blocks_, rows, self.examples_, related).min(axis=1)
            usual = np.quantile(nearest[np.isfinite(nearest)], _USUAL_QUANTILE)
        self.limit_ = _ALLOWANCE * float(usual)
        return self

    def unfamiliar(self, features: FeatureSet) -> Bools:
        """For each image, whether it lies beyond the limit from every example."""
        return self.nearest(features) > self.limit_

    def nearest(self, features: FeatureSet) -> Float32:
        """Each image's distance to the nearest example."""
        distances = bounded_distances(self.blocks_, _pooled(features), self.examples_)
        return np.asarray(distances.min(axis=1))

    def check_state(self) -> None:
        count = len(self.examples_[0])
        if [rows.shape for rows in self.examples_] != [(count, b.size) for b in self.blocks_]:
            raise ValueError("the examples do not match the features")


def _pooled(features: FeatureSet) -> list[Float32]:
    return [features.image_means(rows) for rows in features.values]


def _varied(distances: Float32) -> list[int]:
    """Greedily, the few rows that leave the others the least way to go."""
    chosen: list[int] = []
    gaps = np.full(len(distances), np.inf)
    for _ in range(_EXAMPLES_PER_CLASS):
        totals = np.minimum(gaps, distances).sum(axis=1)
        totals[chosen] = np.inf
        chosen.append(int(totals.argmin()))
        gaps = np.minimum(gaps, distances[chosen[-1]])
    return chosen
