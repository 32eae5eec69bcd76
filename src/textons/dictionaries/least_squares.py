"""TEISF's dictionary."""

import numpy as np

from textons._core.types import Count, Float32, Float64, NonNegative, Positive
from textons._kernels.learning import update_unit_atoms
from textons.dictionaries.base import Dictionary


class RegularisedLeastSquares(Dictionary, tag="regularised-least-squares"):
    """Learns the textons of `teisf` by regularised least squares.

    It minimises ‖X − DΛ‖² + λΣ‖αᵢ‖² + γΣ‖αᵢ − μ‖² over unit atoms D, where αᵢ are a sample's
    coefficients and μ is their mean. Coefficients are affine in x, so the alternation needs only
    the samples' mean and covariance.

    Parameters
    ----------
    n_textons : int
        How many textons to learn, for each class if `per_class`.
    per_class : bool
        Whether each class learns its own textons, when labels are given.
    penalty : float
        λ.
    cohesion : float
        γ.
    max_iterations : int
        The most alternations between coefficients and atoms.
    tolerance : float
        It stops when the objective falls by less than this fraction of its value.

    Attributes
    ----------
    atoms_ : float32 array of shape (textons, dims)
        The textons.

    References
    ----------
    Xie (2012). Texton encoding based texture classification and its applications to hand-back skin
    texture analysis. Thesis.

    Examples
    --------
    >>> samples = np.random.default_rng(0).standard_normal((200, 8), np.float32)
    >>> RegularisedLeastSquares(4).fit(samples).atoms_.shape
    (4, 8)
    """

    penalty: Positive = 1.0
    cohesion: NonNegative = 1.0
    max_iterations: Count = 100
    tolerance: NonNegative = 1e-4

    def learn(self, samples: Float32, rng: np.random.Generator) -> Float32:
        mean = samples.mean(axis=0, dtype=np.float64)
        centred = samples - mean.astype(np.float32)
        covariance = (centred.T @ centred).astype(np.float64) / len(samples)
        atoms = rng.standard_normal((self.n_textons, len(mean)))
        atoms /= np.linalg.norm(atoms, axis=1, keepdims=True)
        previous = np.inf
        for _ in range(self.max_iterations):
            cross, codes = self._code_moments(atoms, mean, covariance)
            # At the best coefficients, the mean objective is E‖x‖² − E[xᵀDα].
            objective = np.trace(covariance) + mean @ mean - np.vdot(atoms, cross)
            if previous - objective <= self.tolerance * objective:
                break
            previous = objective
            update_unit_atoms(atoms, codes, cross)
        return atoms.astype(np.float32)

    def _code_moments(
        self, atoms: Float64, mean: Float64, covariance: Float64
    ) -> tuple[Float64, Float64]:
        """E[αxᵀ] and E[ααᵀ] for the best coefficients α = μ + slope·(x − mean)."""
        gram, identity = atoms @ atoms.T, np.eye(len(atoms))
        mean_code = np.linalg.solve(gram + self.penalty * identity, atoms @ mean)
        slope = np.linalg.solve(gram + (self.penalty + self.cohesion) * identity, atoms)
        varying = slope @ covariance
        return (
            varying + np.outer(mean_code, mean),
            varying @ slope.T + np.outer(mean_code, mean_code),
        )
