"""Classifiers that work on principal components."""

from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from textons._core.blocks import Block, FeatureSet
from textons._core.errors import DataError
from textons._core.stage import fitted
from textons._core.types import Float64, Int64, Size
from textons.classifiers.base import Classifier, group_rows
from textons.classifiers.distances import SquaredEuclidean
from textons.classifiers.nearest import NearestNeighbour

_LEAST_VARIANCE = 1e-8
_LEAST_IMAGES = 3
_MOST_FOLDS = 10


class EigenspaceNeighbour(Classifier, tag="eigenspace-neighbour"):
    """Classifies by the Euclidean nearest neighbour on the training rows' principal components.

    Parameters
    ----------
    n_components : int
        The most components to keep.

    Attributes
    ----------
    mean_ : float64 array of shape (size,)
        The mean training row.
    axes_ : float64 array of shape (components, size)
        The principal axes.
    neighbour_ : NearestNeighbour
        The classifier of the projected rows.

    References
    ----------
    Cula and Dana (2004). 3D texture recognition using bidirectional feature histograms.

    Examples
    --------
    >>> X, y = [[9, 1], [8, 2], [7, 3], [3, 7], [2, 8], [1, 9]], ["oak"] * 3 + ["elm"] * 3
    >>> EigenspaceNeighbour(n_components=1).fit(X, y).predict([[6, 4]]).tolist()
    ['oak']
    """

    n_components: Size = 30

    mean_: Float64 = fitted("size")
    axes_: Float64 = fitted("components size")
    neighbour_: NearestNeighbour = fitted()

    def learn(self, features: FeatureSet, codes: Int64, groups: Int64) -> Float64:
        self.mean_, axes, _ = _principal_axes(_vectors(features))
        self.axes_ = axes[: self.n_components]
        self.neighbour_ = NearestNeighbour().fit(self._projected(features), codes, groups)
        return self.neighbour_.held_out_scores_

    def score_rows(self, features: FeatureSet) -> Float64:
        return self.neighbour_.class_scores(self._projected(features))

    def find_balance(
        self, features: FeatureSet, codes: Int64, groups: Int64, sizes: Float64
    ) -> None:
        """The neighbour rule balances its own scores."""

    def check_state(self) -> None:
        sizes = [block.size for block in self.neighbour_.blocks_]
        if sizes != [len(self.axes_)] or len(self.mean_) != sum(b.size for b in self.blocks_):
            raise ValueError("the components do not match the features")
        if len(self.neighbour_.labels_) != len(self.labels_):
            raise ValueError("the stored samples do not match the classes")

    def _projected(self, features: FeatureSet) -> FeatureSet:
        rows = ((_vectors(features) - self.mean_) @ self.axes_.T).astype(np.float32)
        block = Block("components", len(self.axes_), SquaredEuclidean())
        return FeatureSet((block,), (rows,), features.views)


class _Gaussian(NamedTuple):
    """One Gaussian, or a stack of them.

    Axes that a class has too few rows for are zero, and have the last, remaining variance.
    """

    mean: Float64
    axes: Float64
    variances: Float64

    def scores(self, rows: Float64) -> Float64:
        """`(rows, Gaussians)`."""
        means, variances = np.atleast_2d(self.mean, self.variances)
        axes = self.axes.reshape(len(means), *self.axes.shape[-2:])
        along = np.tensordot(rows, axes, (1, 2)) - np.einsum("gad,gd->ga", axes, means)
        squares = np.square(along, out=along)
        rest = np.maximum(cdist(rows, means, "sqeuclidean") - squares.sum(axis=2), 0)
        logs = np.log(variances)
        volumes = logs[:, :-1].sum(axis=1) + (means.shape[1] - axes.shape[1]) * logs[:, -1]
        inside = np.einsum("nga,ga->ng", squares, 1 / variances[:, :-1])
        return np.asarray(-(inside + rest / variances[:, -1] + volumes))


class ClassGaussians(Classifier, tag="class-gaussians"):
    """Models each class as a Gaussian with a few principal axes, and one variance for the rest.

    The score is −(Σz²/λ + Σ ln λ + ‖e‖²/s² + (d − q)·ln s²), for projections z and residual e. It
    needs at least three images a class.

    Parameters
    ----------
    n_axes : int
        The most axes q. A class of n rows has q ≤ n − 2.
    joint : bool
        Whether all blocks share one Gaussian. If not, each is fitted apart and the scores are
        added.

    Attributes
    ----------
    means_ : list of float64 arrays of shape (classes, size)
        One array if `joint`, and otherwise one a block.
    axes_ : list of float64 arrays of shape (classes, q, size)
        The principal axes.
    variances_ : list of float64 arrays of shape (classes, q + 1)
        Each λ, then s².

    References
    ----------
    Broadhurst (2005), on classifying distributions of filter responses.

    Examples
    --------
    >>> X, y = [[9, 1], [8, 2], [7, 3], [3, 7], [2, 8], [1, 9]], ["oak"] * 3 + ["elm"] * 3
    >>> ClassGaussians().fit(X, y).predict([[6, 4]]).tolist()
    ['oak']
    """

    n_axes: Size = 10
    joint: bool = True

    #: For each part of the features, one entry a class.
    means_: list[Float64] = fitted()
    axes_: list[Float64] = fitted()
    variances_: list[Float64] = fitted()

    def learn(self, features: FeatureSet, codes: Int64, groups: Int64) -> Float64:
        if np.bincount(codes).min() < _LEAST_IMAGES:
            raise DataError(
                f"a Gaussian for each class needs at least {_LEAST_IMAGES} images a class; "
                "add images, or use the nearest classifier"
            )
        parts, members = self._parts(features), group_rows(codes[features.owners])
        fits = [zip(*(self._fit(part[rows]) for rows in members), strict=True) for part in parts]
        self.means_, self.axes_, self.variances_ = (
            [np.array(values) for values in field] for field in zip(*fits, strict=True)
        )
        scores = self.score_rows(features)
        for code, rows in enumerate(members):
            folds = np.unique(groups[features.owners[rows]], return_inverse=True)[1] % _MOST_FOLDS
            for fold in range(folds.max() + 1):
                held, kept = rows[folds == fold], rows[folds != fold]
                scores[held, code] = (
                    sum(self._fit(part[kept]).scores(part[held])[:, 0] for part in parts)
                    if len(kept) > 1
                    else np.nan
                )
        return np.asarray(features.image_means(scores))

    def score_rows(self, features: FeatureSet) -> Float64:
        stored = zip(self._parts(features), self.means_, self.axes_, self.variances_, strict=True)
        return np.asarray(np.sum([_Gaussian(*fits).scores(part) for part, *fits in stored], axis=0))

    def check_state(self) -> None:
        sizes, classes = [block.size for block in self.blocks_], len(self.labels_)
        wanted = [
            [(classes, size), (classes, self._count(size), size), (classes, self._count(size) + 1)]
            for size in ([sum(sizes)] if self.joint else sizes)
        ]
        stored = zip(self.means_, self.axes_, self.variances_, strict=True)
        if [[array.shape for array in part] for part in stored] != wanted:
            raise ValueError("the Gaussians do not match the classes and features")
        if self.balance_ is not None and self.balance_.shape[1] != classes:
            raise ValueError("the balance does not match the classes")
        if min(variances.min() for variances in self.variances_) <= 0:
            raise ValueError("a variance is not positive")

    def _parts(self, features: FeatureSet) -> list[Float64]:
        if self.joint:
            return [_vectors(features)]
        return [_vectors(features.block(index)) for index in range(len(features.blocks))]

    def _count(self, size: int) -> int:
        return min(self.n_axes, size - 1)

    def _fit(self, rows: Float64) -> _Gaussian:
        mean, axes, spreads = _principal_axes(rows)
        count = self._count(len(mean))
        used = min(count, len(rows) - 2)
        variances = np.full(count + 1, spreads[used:].sum() / (len(mean) - used))
        variances[:used] = spreads[:used]
        padded = np.pad(axes[:used], ((0, count - used), (0, 0)))
        return _Gaussian(mean, padded, np.maximum(variances, _LEAST_VARIANCE))


def _vectors(features: FeatureSet) -> Float64:
    parts = zip(features.blocks, features.values, strict=True)
    return np.hstack([block.as_vectors(rows, root=False) for block, rows in parts], dtype=float)


def _principal_axes(rows: Float64) -> tuple[Float64, Float64, Float64]:
    """The mean, and the axes with their variances, largest first."""
    mean = rows.mean(axis=0)
    _, singular, axes = np.linalg.svd(rows - mean, full_matrices=False)
    return mean, axes, singular**2 / max(len(rows) - 1, 1)
