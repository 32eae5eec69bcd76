"""Sparse textons."""

import numpy as np

from textons._core.types import Count, Float32, Positive
from textons._kernels.lasso import update_atoms
from textons.dictionaries.base import Dictionary
from textons.encoders.lasso import LassoSolver

# Batch t has the weight t^_FORGETTING, since early coefficients come from poor atoms.
_FORGETTING = 8


class SparseDictionary(Dictionary, tag="sparse-dictionary"):
    """Learns textons of which a few suffice to rebuild each descriptor.

    It minimises ‖X − DΛ‖² + `penalty`·‖Λ‖₁ over atoms D of norm at most 1, by online learning.
    Atoms start as random samples. Each step finds the coefficients Λ of a random batch, then moves
    every atom to suit the coefficients seen so far.

    Parameters
    ----------
    n_textons : int
        How many textons to learn, for each class if `per_class`.
    per_class : bool
        Whether each class learns its own textons, when labels are given.
    penalty : float
        A higher penalty gives fewer coefficients that are not zero.
    n_batches : int
        The number of steps.
    batch_size : int
        The number of samples in a step.

    Attributes
    ----------
    atoms_ : float32 array of shape (textons, dims)
        The textons.

    References
    ----------
    Mairal, Bach, Ponce and Sapiro (2010). Online learning for matrix factorization and sparse
    coding.

    Examples
    --------
    >>> samples = np.random.default_rng(0).standard_normal((200, 8), np.float32)
    >>> SparseDictionary(4, n_batches=5).fit(samples).atoms_.shape
    (4, 8)
    """

    penalty: Positive = 1.0
    n_batches: Count = 100
    batch_size: Count = 512

    def learn(self, samples: Float32, rng: np.random.Generator) -> Float32:
        atoms = _directions(samples, self.n_textons, rng)
        code_products = np.zeros((len(atoms), len(atoms)), np.float32)
        cross = np.zeros_like(atoms)
        for step in range(1, self.n_batches + 1):
            batch = samples[rng.integers(len(samples), size=self.batch_size)]
            codes = LassoSolver(atoms, self.penalty).codes(batch)
            kept = (1 - 1 / step) ** _FORGETTING
            code_products = kept * code_products + codes.T @ codes
            cross = kept * cross + codes.T @ batch
            update_atoms(atoms, code_products, cross)
            if (unused := code_products.diagonal() == 0).any():
                atoms[unused] = _directions(batch, int(unused.sum()), rng)
        return atoms


def _directions(samples: Float32, count: int, rng: np.random.Generator) -> Float32:
    """Random samples at unit length; zero ones stay zero."""
    chosen = samples[rng.choice(len(samples), count, replace=count > len(samples))]
    lengths = np.linalg.norm(chosen, axis=1, keepdims=True)
    return np.asarray(chosen / np.maximum(lengths, 1e-12), np.float32)
