"""Whether an image resembles the training images at all."""

from typing import Self

import numpy as np

from textons._core.blocks import Block, FeatureSet
from textons._core.stage import Stage, fitted
from textons._core.types import Bools, Float32, Int64, NonNegative
from textons.classifiers.base import group_rows
from textons.classifiers.distances import block_distances

_EXAMPLES_PER_CLASS = 5
_CHECKED_PER_CLASS = 20
_USUAL_QUANTILE = 0.95
_ALLOWANCE = 1.1


class Familiarity(Stage):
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
        examples, checked = [], []
        for images in group_rows(codes):
            images = images[:: -(-len(images) // _CHECKED_PER_CLASS)]
            rows = _pooled(features[images])
            examples += images[_varied(self._distances(rows, rows))].tolist()
            checked += images.tolist()
        self.examples_ = _pooled(features[examples])
        distances = self._distances(_pooled(features[checked]), self.examples_)
        nearest = np.where(groups[checked, None] == groups[examples], np.inf, distances).min(axis=1)
        nearest = nearest[np.isfinite(nearest)]
        usual = np.quantile(nearest, _USUAL_QUANTILE) if len(nearest) else distances.max()
        self.limit_ = _ALLOWANCE * float(usual)
        return self

    def unfamiliar(self, features: FeatureSet) -> Bools:
        """For each image, whether it lies beyond the limit from every example."""
        return self.nearest(features) > self.limit_

    def nearest(self, features: FeatureSet) -> Float32:
        """Each image's distance to the nearest example."""
        return np.asarray(self._distances(_pooled(features), self.examples_).min(axis=1))

    def check_state(self) -> None:
        count = len(self.examples_[0])
        if [rows.shape for rows in self.examples_] != [(count, b.size) for b in self.blocks_]:
            raise ValueError("the examples do not match the features")

    def _distances(self, queries: list[Float32], references: list[Float32]) -> Float32:
        return np.asarray(block_distances(self.blocks_, queries, references).sum(axis=0))


def _pooled(features: FeatureSet) -> list[Float32]:
    return [features.image_means(rows) for rows in features.values]


def _varied(distances: Float32) -> list[int]:
    """Greedily, the few rows that leave the others the least way to go."""
    chosen: list[int] = []
    gaps = np.full(len(distances), np.inf)
    for _ in range(min(_EXAMPLES_PER_CLASS, len(distances))):
        totals = np.minimum(gaps, distances).sum(axis=1)
        totals[chosen] = np.inf
        chosen.append(int(totals.argmin()))
        gaps = np.minimum(gaps, distances[chosen[-1]])
    return chosen
