"""The nearest-subspace rule."""

import numpy as np

from textons._core.blocks import FeatureSet
from textons._core.stage import fitted
from textons._core.types import Float32, Float64, Int64, Positive
from textons.classifiers.base import Classifier, group_rows


class NearestSubspace(Classifier):
    """A class's distance is ‖h − Hρ‖, with ρ the ridge fit of h on its training rows H.

    The ridge is `penalty` times the rows' mean squared length. With `root`, histograms are
    square-rooted first.
    """

    penalty: Positive = 1e-4
    root: bool = True

    #: Each class's axes, scaled so that the squared distance is ‖h‖² − ‖axes·h‖².
    axes_: Float32 = fitted("axes size")
    counts_: Int64 = fitted("classes")

    def learn(self, features: FeatureSet, codes: Int64, groups: Int64) -> Float64:
        vectors = self._vectors(features)
        ridge = self.penalty * max(float(np.vdot(vectors, vectors)) / len(vectors), 1e-30)
        members = group_rows(codes[features.owners])
        axes, own_distances = [], np.empty(len(vectors))
        for rows in members:
            samples = vectors[rows].astype(np.float64)
            gram = samples @ samples.T
            energies, mixes = np.linalg.eigh(gram)
            energies = np.maximum(energies, 0)
            scaled = mixes * np.sqrt(energies + 2 * ridge) / (energies + ridge)
            axes.append((scaled[:, -samples.shape[1] :].T @ samples).astype(np.float32))
            inverse = (mixes / (energies + ridge)) @ mixes.T
            for held in group_rows(groups[features.owners[rows]]):
                # These combinations of the rows are the held rows' residuals on the others.
                blend = np.linalg.solve(inverse[np.ix_(held, held)], inverse[held])
                own_distances[rows[held]] = np.linalg.norm(blend @ samples, axis=1)
        self.axes_, self.counts_ = np.concatenate(axes), np.array([len(part) for part in axes])
        scores = self._scores(vectors)
        scores[np.arange(len(vectors)), codes[features.owners]] = -own_distances
        return np.asarray(features.image_means(scores))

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
