"""Whether an image resembles the class that it is given."""

from typing import Self

import numpy as np
from scipy.special import stdtrit

from textons._core.blocks import Block, FeatureSet
from textons._core.parallel import parallel_map
from textons._core.stage import Stage, fitted
from textons._core.types import Float32, Float64, Int64
from textons.classifiers.base import group_rows
from textons.classifiers.bounded_nearest import bounded_distances
from textons.classifiers.distances import summed_distances

_EXAMPLES_PER_CLASS = 5
_CHECKED_PER_CLASS = 20
_LEAST_CHECKED = 4
# The fraction of known images that should pass: if the sums are Gaussian, and in any case.
_PASSING, _LEAST_PASSING = 0.968, 0.95
# How much each sign counts, in its own deviations: see `_signs`.
_SIGN_WEIGHTS = np.array([1, 1, 4])
# Without held-out images, this much in log distance counts as a deviation.
_LONE_DEVIATION = 0.1


class Familiarity(Stage, tag="familiarity"):
    """Detects images that belong to no class, by a weighted sum of three signs.

    The signs are a low best score, other scores that are not evenly low, and a large distance to
    the nearest of a few varied examples of each class. Held-out training images set the signs'
    units, and the limit above which a sum is unfamiliar.
    """

    blocks_: tuple[Block, ...] = fitted()
    examples_: list[Float32] = fitted()
    weights_: list[float] = fitted()
    #: The weighted sum beyond which an image is unfamiliar.
    limit_: float = fitted()

    def fit(self, features: FeatureSet, codes: Int64, groups: Int64, held_out: Float64) -> Self:
        """Choose examples, weights and the limit from training features and held-out scores."""
        self.blocks_ = features.adapted().blocks
        samples = [rows[:: -(-len(rows) // _CHECKED_PER_CLASS)] for rows in group_rows(codes)]

        def choose(images: Int64) -> Int64:
            if len(images) <= _EXAMPLES_PER_CLASS:
                return images
            rows = _pooled(features[images])
            return images[_varied(summed_distances(self.blocks_, rows, rows))]

        examples, checked = np.concatenate(parallel_map(choose, samples)), np.concatenate(samples)
        self.examples_, rows = _pooled(features[examples]), _pooled(features[checked])
        related = groups[checked, None] == groups[examples]
        if related.all():
            nearest = summed_distances(self.blocks_, rows, self.examples_).max(axis=1)
        else:
            nearest = bounded_distances(self.blocks_, rows, self.examples_, related).min(axis=1)
        tested = np.isfinite(held_out[checked]).all(axis=1) & np.isfinite(nearest)
        if tested.sum() >= _LEAST_CHECKED:
            self._set_limit(held_out[checked[tested]], nearest[tested])
        else:
            # Textons learned from very few images bring those images closer than any others.
            usual = _log(np.quantile(nearest[np.isfinite(nearest)], 0.95)) + 1 / len(set(groups))
            self.weights_ = [0.0, 0.0, 1 / _LONE_DEVIATION]
            self.limit_ = float(usual) / _LONE_DEVIATION + 0.5
        return self

    def strangeness(self, features: FeatureSet, scores: Float64) -> Float64:
        """Return how many deviations each image's sum lies above the limit; negative if below."""
        return np.asarray(_signs(scores, self.nearest(features)) @ self.weights_ - self.limit_)

    def nearest(self, features: FeatureSet) -> Float32:
        """Each image's distance to the nearest example."""
        distances = bounded_distances(self.blocks_, _pooled(features), self.examples_)
        return np.asarray(distances.min(axis=1))

    def check_state(self) -> None:
        count = len(self.examples_[0])
        if [rows.shape for rows in self.examples_] != [(count, b.size) for b in self.blocks_]:
            raise ValueError("the examples do not match the features")
        if len(self.weights_) != len(_SIGN_WEIGHTS):
            raise ValueError("the weights do not match the signs")

    def _set_limit(self, scores: Float64, nearest: Float32) -> None:
        signs = _signs(scores, nearest)
        least = 0.02 * np.ptp(scores, axis=1).mean() + 1e-12, 0.005, 0.01
        weights = _SIGN_WEIGHTS / np.maximum(signs.std(axis=0), least)
        weights /= max((signs @ weights).std(ddof=1), 1)
        sums, count = signs @ weights, len(signs)
        reach = stdtrit(count - 1, _PASSING) * (1 + 1 / count) ** 0.5
        self.weights_ = weights.tolist()
        self.limit_ = float(max(sums.mean() + reach, np.quantile(sums, _LEAST_PASSING)))


def _signs(scores: Float64, nearest: Float32) -> Float64:
    """Return the three signs of each image, `(images, 3)`. Higher means less familiar.

    They are minus the best score, minus the largest entry of the centred scores at unit length, and
    the logarithm of the distance to the nearest example.
    """
    centred = scores - scores.mean(axis=1, keepdims=True)
    shares = centred.max(axis=1) / np.maximum(np.linalg.norm(centred, axis=1), 1e-30)
    return np.column_stack([-scores.max(axis=1), -shares, _log(nearest)])


def _log(distances: Float32) -> Float64:
    return np.asarray(np.log(np.maximum(distances, 1e-30), dtype=np.float64))


def _pooled(features: FeatureSet) -> list[Float32]:
    return list(features.pooled().values)


def _varied(distances: Float32) -> list[int]:
    """Pick a few rows, one at a time, that minimise every row's distance to its nearest pick."""
    chosen: list[int] = []
    gaps = np.full(len(distances), np.inf)
    for _ in range(_EXAMPLES_PER_CLASS):
        totals = np.minimum(gaps, distances).sum(axis=1)
        totals[chosen] = np.inf
        chosen.append(int(totals.argmin()))
        gaps = np.minimum(gaps, distances[chosen[-1]])
    return chosen
