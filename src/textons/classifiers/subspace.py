"""The nearest-subspace rule."""

import numpy as np

from textons._core.blocks import FeatureSet
from textons._core.stage import fitted
from textons._core.types import Float32, Float64, Int64, Positive
from textons.classifiers.base import Classifier, group_rows
from textons.classifiers.distance_balance import distance_balance


class NearestSubspace(Classifier, tag="nearest-subspace"):
    """Gives an image the class whose training rows rebuild it best.

    A class's score is −‖h − Hρ‖, with ρ the ridge fit of the query h on the class's rows H.

    Parameters
    ----------
    penalty : float
        The ridge is this times the rows' mean squared length.
    root : bool
        Whether histograms are square-rooted first.

    Attributes
    ----------
    axes_ : float32 array of shape (axes, size)
        Each class's axes, scaled so that the squared distance is ‖h‖² − ‖axes·h‖².
    counts_ : int64 array of shape (classes,)
        How many axes each class has.

    References
    ----------
    Xie (2012). Texton encoding based texture classification and its applications to hand-back skin
    texture analysis. Thesis.

    Examples
    --------
    >>> X, y = [[9, 1, 0], [8, 2, 0], [0, 2, 8], [0, 1, 9]], ["oak", "oak", "elm", "elm"]
    >>> NearestSubspace().fit(X, y).predict([[6, 3, 1]]).tolist()
    ['oak']
    """

    penalty: Positive = 1e-4
    root: bool = True

    #: Each class's axes, scaled so that the squared distance is ‖h‖² − ‖axes·h‖².
    axes_: Float32 = fitted("axes size")
    counts_: Int64 = fitted("classes")

    def learn(self, features: FeatureSet, codes: Int64, groups: Int64) -> Float64:
        vectors = self._vectors(features)
        ridge = self.penalty * max(float(np.vdot(vectors, vectors)) / len(vectors), 1e-30)
        row_codes, row_groups = codes[features.owners], groups[features.owners]
        by_group = group_rows(row_groups)
        axes, held_out = [], []
        for code, rows in enumerate(group_rows(row_codes)):
            samples = vectors[rows].astype(np.float64)
            energies, mixes = np.linalg.eigh(samples @ samples.T)
            energies = np.maximum(energies, 0)
            scaled = mixes * np.sqrt(energies + 2 * ridge) / (energies + ridge)
            axes.append((scaled[:, -samples.shape[1] :].T @ samples).astype(np.float32))
            inverse = (mixes / (energies + ridge)) @ mixes.T
            for held in group_rows(row_groups[rows]):
                queries = by_group[row_groups[rows[held[0]]]]
                residuals = _residuals_without(held, samples, inverse, vectors[queries])
                held_out.append((queries, code, residuals))
        self.axes_, self.counts_ = np.concatenate(axes), np.array([len(part) for part in axes])
        scores = self._scores(vectors)
        for queries, code, residuals in held_out:
            scores[queries, code] = -residuals
        return np.asarray(features.image_means(scores))

    def find_balance(
        self, features: FeatureSet, codes: Int64, groups: Int64, sizes: Float64
    ) -> Float64 | None:
        return distance_balance(self, features, codes, groups, sizes, share=0.9)

    def score_rows(self, features: FeatureSet) -> Float64:
        return self._scores(self._vectors(features))

    def check_state(self) -> None:
        shape = self.counts_.sum(), sum(block.size for block in self.blocks_)
        if len(self.counts_) != len(self.labels_) or self.counts_.min() < 1:
            raise ValueError("the subspaces do not match the classes")
        if self.axes_.shape != shape:
            raise ValueError("the subspaces do not match the features")

    def _vectors(self, features: FeatureSet) -> Float32:
        parts = zip(self.blocks_, features.values, strict=True)
        return np.hstack([b.as_vectors(rows, self.root) * b.weight**0.5 for b, rows in parts])

    def _scores(self, vectors: Float32) -> Float64:
        starts = self.counts_.cumsum() - self.counts_
        explained = np.add.reduceat((vectors @ self.axes_.T) ** 2, starts, 1, np.float64)
        energies = np.einsum("ij,ij->i", vectors, vectors, dtype=np.float64)
        return np.asarray(-np.sqrt(np.maximum(energies[:, None] - explained, 0)))


def _residuals_without(
    held: Int64, samples: Float64, inverse: Float64, queries: Float32
) -> Float64:
    """‖h − Hρ‖ with the `held` rows left out of H, given the whole class's (HHᵀ + ridge)⁻¹."""
    fits = inverse @ (samples @ queries.T)
    fits -= inverse[:, held] @ np.linalg.solve(inverse[np.ix_(held, held)], fits[held])
    return np.asarray(np.linalg.norm(queries - fits.T @ samples, axis=1))
