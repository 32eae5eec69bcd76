"""Dividing the sample's squares into classes.

The classes are Gaussians that share a covariance W, and a partition costs
log det W plus a multiple of its boundary length over its area. Splitting a texture along a
gradient of lighting shrinks W by a bounded factor, while parting two textures shrinks it by their
signal-to-noise ratio, so the second wins even where the first is the larger difference.
"""

from collections.abc import Sequence

import numpy as np
from sklearn.utils.extmath import randomized_svd

from textons._core.types import Float32, Float64, Int64
from textons.dictionaries.kmeans import KMeans
from textons.encoders.nearest import NearestTexton
from textons.segmentation.planes import one_hot
from textons.segmentation.sample import Squares

_DIMS = 32
_AXIS_SAMPLES = 2000
_BOUNDARY_COST = 3.0
_NEIGHBOUR_WEIGHT = 20.0
_CLUSTERS_PER_REGION = 4
# Gaussian widths, in squares.
_HISTOGRAM_SIGMA = 1.0
_POOL_SIGMA = 1.5


class Partitioner:
    """Works on the principal components of square-rooted pooled histograms."""

    def __init__(self, squares: Squares, weights: Sequence[float], seed: int) -> None:
        self._squares, self._seed = squares, seed
        self._points = _principal_components(squares, weights, seed)
        self._pooled = squares.pooled(self._points, _POOL_SIGMA)
        self._scatter = self._pooled.astype(np.float64) @ self._pooled.T
        # Pools a little apart mostly show one texture, so they differ by its noise.
        first, second = squares.pairs(4)
        noise = ((self._pooled[:, first] - self._pooled[:, second]) ** 2).mean(axis=0) / 2
        floor = 1e-3 * np.trace(self._scatter) / self._pooled.size + 1e-12
        self._ridge = max(float(np.median(noise)) / 2 if len(noise) else 0, floor)

    def cluster(self, count: int) -> Int64:
        """Find at most `count` classes, largest first, by merging clusters a pair at a time."""
        clusters = KMeans(_CLUSTERS_PER_REGION * count, max_iterations=8)
        clusters.fit(self._pooled.T, seed=self._seed)
        start = NearestTexton().fit(clusters, self._pooled.T).assign(self._pooled.T)
        labels = self._refined(_renumbered(start.astype(np.int64)), 2, count)
        while (present := labels.max() + 1) > count:
            kept, merged = self._cheapest_merge(labels)
            labels = _renumbered(np.where(labels == merged, kept, labels))
            labels = self._refined(labels, 4 if present == count + 1 else 1, count)
        return np.argsort(np.argsort(-np.bincount(labels), kind="stable"))[labels]

    def grow(self, seeds: Int64) -> Int64:
        """Give every square a class, starting from `seeds`, in which -1 marks the unknown ones."""
        labels = seeds
        for _ in range(5):
            labels = np.where(seeds < 0, self._relabelled(labels), seeds)
        return labels

    def overruled(self, labels: Int64, seeds: Int64) -> float:
        """The share of the seeds that would change class if they were free to."""
        return float(np.mean((self._relabelled(labels) != seeds)[seeds >= 0]))

    def separation(self, labels: Int64) -> float:
        """How far the classes lower log det W, for each class after the first.

        Halving one texture gives about 1, and parting distinct ones about 2 or more.
        """
        whole, parted = (self._gaussians(part)[2] for part in (labels * 0, labels))
        gain = np.linalg.slogdet(whole)[1] - np.linalg.slogdet(parted)[1]
        return float(gain / max(labels.max(), 1))

    def closest_gap(self, labels: Int64) -> float:
        """The squared Mahalanobis distance between the most similar of at least two classes."""
        _, means, within = self._gaussians(labels)
        return float(np.sort(squared_gaps(means.T @ np.linalg.solve(within, means)))[:, 1].min())

    def _refined(self, labels: Int64, rounds: int, fewest: int) -> Int64:
        for _ in range(rounds):
            smoother = _renumbered(self._relabelled(labels))
            if smoother.max() + 1 < fewest:
                break
            labels = smoother
        return labels

    def _relabelled(self, labels: Int64) -> Int64:
        """Refit the Gaussians, then take two steps of iterated conditional modes."""
        sizes, means, within = self._gaussians(labels)
        directions = np.linalg.solve(within, means)
        scores = directions.T.astype(np.float32) @ self._points
        scores -= (means * directions).sum(axis=0, keepdims=True).T.astype(np.float32) / 2
        if labels.min() < 0:
            labels = self._squares.pooled(scores, _POOL_SIGMA).argmax(axis=0)
        for _ in range(2):
            votes = self._squares.pooled(one_hot(labels, len(sizes)), _POOL_SIGMA)
            labels = (scores + _NEIGHBOUR_WEIGHT * votes).argmax(axis=0)
        return labels

    def _gaussians(self, labels: Int64) -> tuple[Float64, Float64, Float64]:
        """The classes' sizes, their `(dims, classes)` means and W."""
        members = one_hot(labels, labels.max() + 1)
        sizes = members.sum(axis=1, dtype=np.float64)
        means = self._pooled @ members.T / np.maximum(sizes, 1)
        scatter = self._scatter
        if labels.min() < 0:
            known = self._pooled[:, labels >= 0].astype(np.float64)
            scatter = known @ known.T
        within = (scatter - (means * sizes) @ means.T) / sizes.sum()
        return sizes, means, within + self._ridge * np.eye(len(within))

    def _cheapest_merge(self, labels: Int64) -> tuple[int, int]:
        """Find the two classes whose merging costs least. It adds a rank-one term to W."""
        sizes, means, within = self._gaussians(labels)
        count = len(sizes)
        distances = squared_gaps(means.T @ np.linalg.solve(within, means))
        masses = np.outer(sizes, sizes) / np.add.outer(sizes, sizes) / len(labels)
        first, second = labels[self._squares.neighbours]
        shared = np.bincount(first * count + second, minlength=count**2).reshape(count, count)
        # Narrow pools are for small regions, which have much boundary.
        saved = _BOUNDARY_COST * min(self._squares.side, 4) * (shared + shared.T) / len(labels)
        costs = np.log1p(masses * distances) - saved
        np.fill_diagonal(costs, np.inf)
        return divmod(int(costs.argmin()), count)


def squared_gaps(products: Float64) -> Float64:
    """The squared distances between vectors, from their inner products."""
    norms = np.diag(products)
    return np.asarray(np.maximum(np.add.outer(norms, norms) - 2 * products, 0))


def _principal_components(squares: Squares, weights: Sequence[float], seed: int) -> Float32:
    """Project the histograms to `(dims, squares)`, along the axes on which pools differ most."""
    roots = np.concatenate(
        [
            np.float32(weight) * np.sqrt(squares.pooled(layer, _HISTOGRAM_SIGMA))
            for layer, weight in zip(squares.histograms, weights, strict=True)
        ]
    )
    roots -= roots.mean(axis=1, keepdims=True)
    chosen = np.random.default_rng(seed).permutation(len(squares))[:_AXIS_SAMPLES]
    layers = np.split(roots, len(weights))
    pooled = np.concatenate([squares.pooled(layer, _POOL_SIGMA)[:, chosen] for layer in layers])
    axes = randomized_svd(pooled, min(_DIMS, len(chosen)), n_iter=2, random_state=seed)[0]
    return np.asarray(axes.T @ roots, np.float32)


def _renumbered(labels: Int64) -> Int64:
    """Renumber the classes so that no number is unused."""
    return np.asarray((np.cumsum(np.bincount(labels) > 0) - 1)[labels])
