"""One-against-all ridge regression, which also chooses how much each block counts."""

from typing import TypeAlias

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.linalg.lapack import dtrtri

from textons._core.blocks import FeatureSet
from textons._core.parallel import parallel_map
from textons._core.stage import fitted
from textons._core.types import Float32, Float64, Int64, NonNegative, Positive
from textons._kernels.units import mean_units
from textons.classifiers.base import Classifier, group_rows, groups_per_class
from textons.classifiers.folds import even_folds, shares_of_every_class
from textons.classifiers.held_out import margins, soft_errors

# Beyond this many rows, models of equal subsets of the images are averaged, in linear time.
_ROWS_PER_SHARE = 2500
_MOST_FOLDS = 10
# A weight is raised if the soft error falls by this much, and by more than its standard error.
_LEAST_GAIN = 0.01

_Solution: TypeAlias = tuple[Float64, Float64, Float64]


class Ridge(Classifier, tag="ridge"):
    """Classifies by one-against-all ridge regression, and chooses how much each block counts.

    It minimises ‖Y − XW − b‖² + `penalty`·‖W‖², with Y the classes as zeros and ones. Each block is
    centred and scaled to unit length, histograms after a square root, and enters the kernel XXᵀ in
    proportion to its weight. A weight is raised to one of its alternatives only if that clearly
    lowers the error on held-out training images.

    Parameters
    ----------
    penalty : float
        A higher penalty gives smaller coefficients.
    native_weight : float
        Every row also carries its image's first view at this weight, which tells apart classes that
        differ only in scale.
    raised_native_weights : tuple of float
        The alternatives to `native_weight`.

    Attributes
    ----------
    centre_ : float32 array of shape (size,)
        The mean training row.
    weights_ : float64 array of shape (blocks + 1,)
        The blocks' weights as chosen, then the first view's.
    coefficients_, native_coefficients_ : float32 array of shape (classes, size)
        W for the mean of an image's views, and for its first view.
    intercepts_ : float64 array of shape (classes,)
        b.

    Examples
    --------
    >>> X, y = [[9, 1], [8, 2], [7, 3], [3, 7], [2, 8], [1, 9]], ["oak"] * 3 + ["elm"] * 3
    >>> Ridge().fit(X, y).predict([[8, 3]]).tolist()
    ['oak']
    """

    penalty: Positive = 0.03
    native_weight: NonNegative = 0.005
    raised_native_weights: tuple[NonNegative, ...] = (0.3,)

    centre_: Float32 = fitted("size")
    #: The blocks' weights as chosen, then the first view's.
    weights_: Float64 = fitted("weights")
    coefficients_: Float32 = fitted("classes size")
    native_coefficients_: Float32 = fitted("classes size")
    intercepts_: Float64 = fitted("classes")

    def learn(self, features: FeatureSet, codes: Int64, groups: Int64) -> Float64:
        parts = zip(self.blocks_, features.values, strict=True)
        means = [block.as_vectors(rows).mean(axis=0, dtype=np.float64) for block, rows in parts]
        self.centre_ = np.concatenate(means, dtype=np.float32)
        count = -(-len(features.owners) // _ROWS_PER_SHARE)
        shares = shares_of_every_class(codes, count)
        coefficients = np.zeros((2, len(self.labels_), len(self.centre_)), np.float32)
        intercepts, scores = np.zeros(len(self.labels_)), np.empty((len(codes), len(self.labels_)))
        for images in shares:
            share = features[images] if len(shares) > 1 else features
            rows = np.arange(len(share.owners))
            units = self._units(share, rows, np.ones_like(rows))
            problem = _Problem(share, units, codes[images], groups[images], self.penalty)
            if images is shares[0]:
                self.weights_ = self._choose_weights(problem)
            duals, intercept, scores[images] = problem.solve(self.weights_)
            problem.add_coefficients(duals / len(shares), self.weights_, coefficients)
            intercepts += intercept / len(shares)
            del share, units, problem
        self.coefficients_, self.native_coefficients_ = coefficients
        self.intercepts_ = intercepts
        return scores

    def score_rows(self, features: FeatureSet) -> Float64:
        # Each image's views, and then its first view alone.
        counts = np.concatenate([features.views, np.ones_like(features.views)])
        units = np.hstack(self._units(features, np.tile(features.starts, 2), counts))
        pooled, native = np.split(units, 2)
        scores = pooled @ self.coefficients_.T + native @ self.native_coefficients_.T
        return np.asarray(scores + self.intercepts_, np.float64)

    def find_balance(
        self, features: FeatureSet, codes: Int64, groups: Int64, sizes: Float64
    ) -> Float64 | None:
        return self._level_balance(features, codes, sizes)

    def check_state(self) -> None:
        if self.coefficients_.shape != (len(self.labels_), sum(b.size for b in self.blocks_)):
            raise ValueError("the coefficients do not match the classes and features")

    def _units(self, features: FeatureSet, starts: Int64, counts: Int64) -> list[Float32]:
        """For each block, the mean over each run of rows, centred and scaled to unit length."""
        units, at = [], 0
        for block, rows in zip(self.blocks_, features.values, strict=True):
            vectors = np.ascontiguousarray(block.as_vectors(rows), np.float32)
            units.append(mean_units(vectors, self.centre_[at : at + block.size], starts, counts))
            at += block.size
        return units

    def _choose_weights(self, problem: "_Problem") -> Float64:
        """Raise one weight at a time, the most helpful first, while the gain is clear."""
        weights = np.array([*(block.weight for block in self.blocks_), self.native_weight])
        raised = [block.raised_weights for block in self.blocks_]
        if problem.features.views.max() > 1:
            raised.append(self.raised_native_weights)
        options = [(index, weight) for index, each in enumerate(raised) for weight in each]
        if not options or not problem.testable.any():
            return weights
        # With very few images, held-out fits differ much from the real one, so demand more gain.
        caution = max(2 / max(np.median(problem.groups_per_class) - 1, 1) ** 0.5, 1)
        errors = problem.soft_errors(weights)
        while options and errors.mean() > _LEAST_GAIN:
            trials = [np.where(np.arange(len(weights)) == i, new, weights) for i, new in options]
            gains = errors - np.array(
                parallel_map(problem.soft_errors, trials, "Weighing features")
            )
            doubts = caution * gains.std(axis=1) / gains.shape[1] ** 0.5
            surplus = gains.mean(axis=1) - np.maximum(doubts, _LEAST_GAIN)
            best = int(surplus.argmax())
            if surplus[best] <= 0:
                break
            weights, errors = trials[best], errors - gains[best]
            options = [(index, weight) for index, weight in options if weight > weights[index]]
        return weights


class _Problem:
    """The regression in its dual form, which can be solved again under other weights."""

    def __init__(
        self, features: FeatureSet, units: list[Float32], codes: Int64, groups: Int64, ridge: float
    ) -> None:
        self.features, self.units, self.codes, self.ridge = features, units, codes, ridge
        self.grams = parallel_map(lambda rows: rows @ rows.T, units)
        self.targets = np.eye(codes.max() + 1)[codes[features.owners]]
        self.groups_per_class = groups_per_class(codes, groups)
        # Holding out one image alone would tilt the fit against its class, and hide weak signals.
        count = np.clip(np.median(self.groups_per_class), 2, _MOST_FOLDS)
        folds = even_folds(codes, groups, int(count))
        self.held_rows = group_rows(folds[features.owners])
        self.testable = groups_per_class(codes, folds)[codes] > 1
        self._solutions: dict[bytes, _Solution] = {}

    def solve(self, weights: Float64) -> _Solution:
        """The dual coefficients, the intercepts and each image's held-out scores."""
        if weights.tobytes() not in self._solutions:
            self._solutions[weights.tobytes()] = self._solve(weights)
        return self._solutions[weights.tobytes()]

    def _solve(self, weights: Float64) -> _Solution:
        shares = self._shares(weights)
        kernel = np.zeros(self.grams[0].shape)
        for share, gram in zip(shares, self.grams, strict=True):
            kernel += np.float32(share) * gram
        native = self.features.starts[self.features.owners]
        kernel += weights[-1] * kernel[np.ix_(native, native)]
        kernel[np.diag_indices_from(kernel)] += self.ridge + 1e-5
        factor = cho_factor(kernel.T, lower=True, overwrite_a=True, check_finite=False)
        ones = cho_solve(factor, np.ones(len(kernel)), check_finite=False)
        intercepts = ones @ self.targets / ones.sum()
        duals = cho_solve(factor, self.targets - intercepts, check_finite=False)
        root = _inverse_factor(factor[0])
        scores = np.full(self.targets.shape, np.nan)
        for rows in self.held_rows if len(self.held_rows) > 1 else ():
            # The intercept is refitted too. Otherwise the centring leaks the held-out rows' labels.
            columns = root[:, rows]
            block = columns.T @ columns - np.outer(ones[rows], ones[rows]) / ones.sum()
            scores[rows] = self.targets[rows] - np.linalg.solve(block, duals[rows])
        scores[~self.testable[self.features.owners]] = np.nan
        return duals, intercepts, self.features.image_means(scores)

    def soft_errors(self, weights: Float64) -> Float64:
        """For each image that can be held out, about 1 if it is then misjudged and 0 if not."""
        found = margins(self.solve(weights)[2][self.testable], self.codes[self.testable])
        return soft_errors(found, np.abs(found).mean())

    def add_coefficients(self, duals: Float64, weights: Float64, total: Float32) -> None:
        """Add to `(2, classes, size)`: those for the mean of the views, and for the first view."""
        starts = self.features.starts
        by_view = duals.T.astype(np.float32)
        by_image = np.add.reduceat(by_view, starts, axis=1) * float(weights[-1])
        blocks = np.split(total, np.cumsum([rows.shape[1] for rows in self.units])[:-1], axis=2)
        for share, rows, block in zip(self._shares(weights), self.units, blocks, strict=True):
            block[0] += (float(share) * by_view) @ rows
            block[1] += (float(share) * by_image) @ rows[starts]

    @staticmethod
    def _shares(weights: Float64) -> Float64:
        return weights[:-1] / max(float(weights[:-1].sum()), 1e-30)


def _inverse_factor(factor: Float64) -> Float64:
    return np.asarray(np.tril(dtrtri(factor, lower=1, overwrite_c=1)[0]), order="F")
