"""k-means textons."""

import numpy as np

from textons._core.types import Count, Float32
from textons._kernels.learning import spread_choice
from textons._kernels.nearest import move_points, nearest_atoms
from textons.dictionaries.base import Dictionary

_SEEDING_POINTS_PER_TEXTON = 50


class KMeans(Dictionary, tag="k-means"):
    """Learns textons by k-means.

    It minimises Σ‖x − nearest atom‖² by Lloyd's iteration from a k-means++ start.

    Parameters
    ----------
    n_textons : int
        How many textons to learn, for each class if `per_class`.
    per_class : bool
        Whether each class learns its own textons, when labels are given.
    max_iterations : int
        The most iterations.

    Attributes
    ----------
    atoms_ : float32 array of shape (textons, dims)
        The textons.

    Examples
    --------
    >>> sorted(KMeans(2).fit([[0], [1], [10], [11]]).atoms_.tolist())
    [[0.5], [10.5]]
    """

    max_iterations: Count = 25

    def learn(self, samples: Float32, rng: np.random.Generator) -> Float32:
        return self.refine(samples, _spread_start(samples, self.n_textons, rng))

    def refine(self, samples: Float32, start: Float32) -> Float32:
        """The atoms that Lloyd's iteration reaches from `start`."""
        atoms, planar = start.copy(), np.asfortranarray(samples)
        labels = np.full(len(samples), -1, np.int32)
        sums = np.zeros(atoms.shape)
        for _ in range(self.max_iterations):
            previous, labels = labels, nearest_atoms(planar, atoms)
            if not move_points(samples, previous, labels, sums):
                break
            counts = np.bincount(labels, minlength=len(atoms))
            used = counts > 0
            atoms[used] = sums[used] / counts[used, None]
        return atoms


def _spread_start(samples: Float32, count: int, rng: np.random.Generator) -> Float32:
    """k-means++ on a subsample. With too few distinct samples, some atoms are repeated."""
    pool = samples[rng.permutation(len(samples))[: _SEEDING_POINTS_PER_TEXTON * count]]
    return pool[spread_choice(np.ascontiguousarray(pool.T), rng.random(count - 1))]
