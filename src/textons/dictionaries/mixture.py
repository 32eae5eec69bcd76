"""Gaussian-mixture textons."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from textons._core.stage import fitted
from textons._core.types import Count, Float32, Fraction, Size
from textons._kernels.mixture import log_densities, mixture_sums
from textons.dictionaries.base import Dictionary, checked_samples
from textons.dictionaries.kmeans import KMeans


class GaussianMixture(Dictionary, tag="gaussian-mixture"):
    """Learns textons as a mixture of diagonal Gaussians, shared by all classes.

    The samples are projected on their principal axes. Expectation-maximisation starts from k-means.

    Parameters
    ----------
    n_textons : int
        The number of Gaussians.
    per_class : bool
        Leave it False: there is one mixture either way.
    n_dims : int
        The most principal axes to keep.
    iterations : int
        The number of steps of expectation-maximisation.
    variance_floor : float
        No variance falls below this fraction of that of all the samples along the same axis.

    Attributes
    ----------
    atoms_ : float32 array of shape (textons, inputs)
        The means in descriptor space.
    centre_ : float32 array of shape (inputs,)
        The mean of the samples.
    basis_ : float32 array of shape (inputs, dims)
        The principal axes.
    weights_ : float32 array of shape (textons,)
        The Gaussians' weights, which sum to 1.
    means_, variances_ : float32 array of shape (textons, dims)
        The Gaussians, along the principal axes.

    Examples
    --------
    >>> samples = np.random.default_rng(0).standard_normal((200, 8), np.float32)
    >>> mixture = GaussianMixture(4, n_dims=2).fit(samples)
    >>> mixture.means_.shape, mixture.atoms_.shape
    ((4, 2), (4, 8))
    """

    n_textons: Count = 64
    per_class: bool = False
    n_dims: Size = 64
    iterations: Count = 10
    variance_floor: Fraction = 0.01

    centre_: Float32 = fitted("inputs")
    basis_: Float32 = fitted("inputs dims")
    weights_: Float32 = fitted("textons")
    means_: Float32 = fitted("textons dims")
    variances_: Float32 = fitted("textons dims")

    def fit(self, samples: ArrayLike, y: ArrayLike | None = None, seed: int = 0) -> Self:
        self.check_parameters()
        values = checked_samples(samples)
        self.centre_ = values.mean(axis=0, dtype=np.float64).astype(np.float32)
        centred = values - self.centre_
        spreads, axes = np.linalg.eigh((centred.T @ centred).astype(np.float64) / len(values))
        self.basis_ = np.ascontiguousarray(axes[:, ::-1][:, : self.n_dims], np.float32)
        points = centred @ self.basis_
        spreads = spreads[::-1][: self.n_dims]
        # Axes along which nothing varies, as colour in grey images, get a floor of their own.
        spreads = np.maximum(spreads, 1e-4 * spreads[0] + 1e-8)

        means = KMeans(self.n_textons, max_iterations=8).learn(points, np.random.default_rng(seed))
        weights = np.full(len(means), 1 / len(means), np.float32)
        variances = np.tile(spreads.astype(np.float32) / 2, (len(means), 1))
        dims = len(spreads)
        for _ in range(self.iterations):
            sums = mixture_sums(points, *log_densities(weights, means, variances))
            # Each Gaussian counts its old self as one sample, so that an unused one stays in place.
            masses = sums[:, -1:] + 1
            centres = (sums[:, :dims] + means) / masses
            squares = (sums[:, dims:-1] + means**2 + variances) / masses
            variances = np.maximum(squares - centres**2, self.variance_floor * spreads + 1e-12)
            means, variances = centres.astype(np.float32), variances.astype(np.float32)
            weights = (masses[:, 0] / masses.sum()).astype(np.float32)
        self.weights_, self.means_, self.variances_ = weights, means, variances
        self.atoms_ = self.centre_ + means @ self.basis_.T
        return self
