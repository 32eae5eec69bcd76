"""A support vector machine on distances."""

from collections.abc import Iterator
from itertools import product
from typing import Literal, NamedTuple

import numpy as np
from sklearn import config_context

from textons._core.blocks import FeatureSet
from textons._core.parallel import parallel_map
from textons._core.stage import fitted
from textons._core.types import Float32, Float64, Int64, Positive
from textons._kernels.margins import smallest_margins
from textons.classifiers.base import SampleClassifier, group_rows, groups_per_class
from textons.classifiers.distances import block_distances
from textons.classifiers.folds import even_folds, stratified_folds

_COST_POWERS, _GAMMA_POWERS = range(-5, 19), range(-15, 9)
_USUAL_COST_POWER = 8
_FOLDS = 5
# The grid is searched on about this many rows at most, since its cost grows with their square.
_SEARCH_ROWS = 1200


class _Machine(NamedTuple):
    support: Int64
    counts: Int64
    coefficients: Float64
    intercepts: Float64


class KernelSVM(SampleClassifier, tag="kernel-svm"):
    """Classifies by one-against-one support vector machines on the kernel exp(−γ·distance).

    The distance is chi-square for histograms. A class's score is its smallest margin over any other
    class.

    A C or γ that is not given is cross-validated over C = 2⁻⁵…2¹⁸ and γ = 2⁻¹⁵…2⁸, coarse to fine.
    Ties go to the point nearest C = 2⁸ and γ = ¼ / mean distance, which is also used when a class
    has a single image.

    Parameters
    ----------
    combine : {"product", "average"}
        How the blocks' kernels, which share γ, are joined.
    cost : float, optional
        C.
    gamma : float, optional
        γ.

    Attributes
    ----------
    cost_, gamma_ : float
        The C and γ in use.
    coefficients_ : float64 array of shape (classes − 1, support vectors)
        The dual coefficients.
    intercepts_ : float64 array of shape (pairs,)
        One for each pair of classes.

    Examples
    --------
    >>> X, y = [[9, 1], [8, 2], [7, 3], [3, 7], [2, 8], [1, 9]], ["oak"] * 3 + ["elm"] * 3
    >>> KernelSVM(cost=10, gamma=1).fit(X, y).predict([[8, 3]]).tolist()
    ['oak']
    """

    combine: Literal["product", "average"] = "product"
    cost: Positive | None = None
    gamma: Positive | None = None

    cost_: Positive = fitted()
    gamma_: Positive = fitted()
    coefficients_: Float64 = fitted("rivals support")
    intercepts_: Float64 = fitted("pairs")

    def learn(self, features: FeatureSet, codes: Int64, groups: Int64) -> Float64:
        distances = self._distances(features, features.values)
        folds = stratified_folds(codes, groups, _FOLDS)[features.owners]
        held_folds = folds if folds.any() else _folds_around_lone(codes, groups)[features.owners]
        codes = codes[features.owners]
        self.cost_, self.gamma_ = self._search(distances, codes, folds, features.owners)
        kernel = _kernel(distances, self.gamma_)
        machine = _train(kernel, codes, self.cost_)
        self.keep(features, codes[features.starts], machine.support)
        self.coefficients_, self.intercepts_ = machine.coefficients, machine.intercepts
        scores = np.full((len(codes), len(self.labels_)), np.nan)
        for test, margins in _held_out(kernel, codes, held_folds, self.cost_):
            scores[test] = margins
        return np.asarray(features.image_means(scores))

    def score_rows(self, features: FeatureSet) -> Float64:
        kernel = _kernel(self._distances(features, tuple(self.samples_)), self.gamma_)
        return _margins(kernel, self.counts_, self.coefficients_, self.intercepts_)

    def check_state(self) -> None:
        super().check_state()
        rivals = len(self.labels_) - 1
        if self.coefficients_.shape != (rivals, self.counts_.sum()):
            raise ValueError("the coefficients do not match the support vectors")
        if len(self.intercepts_) != rivals * (rivals + 1) // 2:
            raise ValueError("the intercepts do not match the classes")

    def _distances(self, features: FeatureSet, references: tuple[Float32, ...]) -> Float32:
        distances = block_distances(self.blocks_, features.values, references)
        return distances.sum(axis=0, keepdims=True) if self.combine == "product" else distances

    def _search(
        self, distances: Float32, codes: Int64, folds: Int64, owners: Int64
    ) -> tuple[float, float]:
        """Cross-validate C and γ on a grid of powers of two around their usual values."""
        gamma_power = -2 - round(np.log2(max(float(distances.mean()), 1e-30)))
        gamma_power = min(max(gamma_power, _GAMMA_POWERS[0]), _GAMMA_POWERS[-1])
        cost, gamma = self.cost or 2.0**_USUAL_COST_POWER, self.gamma or 2.0**gamma_power
        cost_steps = [0] if self.cost else [power - _USUAL_COST_POWER for power in _COST_POWERS]
        gamma_steps = [0] if self.gamma else [power - gamma_power for power in _GAMMA_POWERS]
        if folds.max() == 0 or (self.cost and self.gamma):
            return cost, gamma
        rows = _thinned(codes, folds, owners)
        distances, codes, folds = distances[:, rows[:, None], rows], codes[rows], folds[rows]

        errors: dict[tuple[int, int], float] = {}
        ranks = [(np.inf, np.inf)]

        def count_errors(point: tuple[int, int]) -> float:
            """Count errors over the folds; stop with infinity once the point cannot win."""
            wrong, way = 0, np.hypot(*point)
            if (wrong, way) > min(ranks):
                return np.inf
            kernel = _kernel(distances, gamma * 2.0 ** point[1])
            for test, margins in _held_out(kernel, codes, folds, cost * 2.0 ** point[0]):
                wrong += int(np.count_nonzero(margins.argmax(axis=1) != codes[test]))
                if (wrong, way) > min(ranks):
                    return np.inf
            ranks.append((wrong, way))
            return wrong

        best = 0, 0
        for spacing, reach in ((5, 25), (2, 2), (1, 1)):
            points = [
                point
                for point in product(cost_steps, gamma_steps)
                if point not in errors
                and all(
                    abs(step - centre) <= reach and (step - centre) % spacing == 0
                    for step, centre in zip(point, best, strict=True)
                )
            ]
            points.sort(key=lambda point: np.hypot(*point))
            errors.update(
                zip(points, parallel_map(count_errors, points, "Tuning the SVM"), strict=True)
            )
            best = min(errors, key=lambda point: (errors[point], np.hypot(*point)))
        return cost * 2.0 ** best[0], gamma * 2.0 ** best[1]


def _folds_around_lone(codes: Int64, groups: Int64) -> Int64:
    """Return each image's fold, or -1 if its group holds a class that cannot be split.

    Images in fold -1 are in every training set.
    """
    folds = even_folds(codes, groups, _FOLDS)
    lone = groups_per_class(codes, folds)[codes] < 2
    return np.where(np.isin(groups, groups[lone]), -1, folds)


def _thinned(codes: Int64, folds: Int64, owners: Int64) -> Int64:
    """Subsample the rows for the search, evenly and with at least one a class and fold."""
    step = -(-len(owners) // _SEARCH_ROWS)
    return np.sort(np.concatenate([rows[::step] for rows in group_rows(codes * _FOLDS + folds)]))


def _kernel(distances: Float32, gamma: float) -> Float64:
    return np.asarray(np.exp(-gamma * distances.astype(np.float64)).mean(axis=0))


def _train(kernel: Float64, codes: Int64, cost: float) -> _Machine:
    # Only training needs it, and it would slow every command's start-up.
    from sklearn.svm import SVC

    with config_context(assume_finite=True, skip_parameter_validation=True):
        svc = SVC(C=cost, kernel="precomputed", random_state=0).fit(kernel, codes)
    # With two classes alone, scikit-learn makes positive mean the second.
    sign = -1 if len(svc.classes_) == 2 else 1
    support, counts = svc.support_.astype(np.int64), svc.n_support_.astype(np.int64)
    return _Machine(support, counts, sign * svc.dual_coef_, sign * svc.intercept_)


def _held_out(
    kernel: Float64, codes: Int64, folds: Int64, cost: float
) -> Iterator[tuple[Int64, Float64]]:
    """Each fold's rows, and their margins under a machine trained on the other folds."""
    for fold in np.unique(folds[folds >= 0]):
        test, train = np.flatnonzero(folds == fold), np.flatnonzero(folds != fold)
        machine = _train(kernel[np.ix_(train, train)], codes[train], cost)
        yield test, _margins(kernel[np.ix_(test, train[machine.support])], *machine[1:])


def _margins(kernel: Float64, counts: Int64, coefficients: Float64, intercepts: Float64) -> Float64:
    return smallest_margins(np.ascontiguousarray(kernel.T), counts, coefficients, intercepts).T
