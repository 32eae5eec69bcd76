"""Fisher vectors."""

from collections.abc import Sequence
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from textons._backends import is_portable, operations, portable
from textons._core.errors import DataError
from textons._core.protocols import HasAtoms, HasMixture
from textons._core.stage import fitted
from textons._core.types import Float32, Float64, Fraction, Int32
from textons._kernels.mixture import log_densities
from textons._kernels.nearest import nearest_atoms
from textons.encoders.base import Encoder, check_dims


@portable
class FisherVector(Encoder, tag="fisher-vector"):
    """Encodes descriptors as the gradient of a mixture's likelihood in its means and deviations.

    With z = (x − μ) / σ and posteriors γ, a Gaussian of weight w gives Σγz / √w and Σγ(z² − 1) /
    √(2w). The vector is raised to a signed power and scaled to unit length. Posteriors under 10⁻⁴
    of a point's largest are skipped.

    If the dictionary is not a mixture, its textons become equal Gaussians with the variance of the
    samples about them.

    Parameters
    ----------
    power : float
        Each value v becomes sign(v)·|v|^`power`.

    Attributes
    ----------
    centre_, basis_, weights_, means_, variances_ : float32 array
        The mixture, as in `GaussianMixture`. The vector has twice as many values as `means_`.

    References
    ----------
    Perronnin, Sánchez and Mensink (2010). Improving the Fisher kernel for large-scale image
    classification. <https://doi.org/10.1007/978-3-642-15561-1_11>

    Examples
    --------
    >>> from textons.dictionaries import GaussianMixture
    >>> samples = np.random.default_rng(0).standard_normal((200, 8), np.float32)
    >>> encoder = FisherVector().fit(GaussianMixture(4).fit(samples), samples)
    >>> encoder.finish(encoder.accumulate(samples[:50]))[0].shape
    (64,)
    """

    power: Fraction = 0.35

    centre_: Float32 = fitted("inputs")
    basis_: Float32 = fitted("inputs dims")
    weights_: Float32 = fitted("textons")
    means_: Float32 = fitted("textons dims")
    variances_: Float32 = fitted("textons dims")

    signed: ClassVar[bool] = True

    def fit(self, dictionary: HasAtoms, samples: Float32) -> Self:
        if isinstance(dictionary, HasMixture):
            self.centre_, self.basis_ = dictionary.centre_, dictionary.basis_
            self.weights_ = dictionary.weights_
            self.means_, self.variances_ = dictionary.means_, dictionary.variances_
        else:
            atoms = dictionary.atoms_
            spread = np.mean((samples - atoms[nearest_atoms(samples, atoms)]) ** 2, axis=0)
            self.centre_ = np.zeros(atoms.shape[1], np.float32)
            self.basis_ = np.eye(atoms.shape[1], dtype=np.float32)
            self.weights_ = np.full(len(atoms), 1 / len(atoms), np.float32)
            self.means_, self.variances_ = atoms, np.tile(spread + 1e-6, (len(atoms), 1))
        return self

    def check_state(self) -> None:
        if min(self.weights_.min(), self.variances_.min()) <= 0:
            raise ValueError("a mixture's weights and variances must be positive")

    @property
    def sizes(self) -> dict[str, int]:
        return {"fisher": 2 * self.means_.size}

    def accumulate(self, values: Float32) -> Float64:
        check_dims(values, len(self.basis_))
        return operations.mixture_sums(values, *self._densities, self._axes)

    def match(self, values: Float32) -> tuple[Int32, Float32]:
        points, (slopes, offsets) = (values - self.centre_) @ self.basis_, self._densities
        costs = -(np.hstack([points, points**2]) @ slopes + offsets)
        return costs.argmin(axis=1).astype(np.int32), costs.min(axis=1)

    def finish(self, sums: Float64) -> list[Float32]:
        if sums.shape != (len(self.means_), 2 * self.means_.shape[1] + 1):
            raise DataError(f"sums of shape {sums.shape} are not this encoder's")
        return list(self._vectors([sums]))

    def finish_views(self, views: Sequence[Float64]) -> list[Float32]:
        return [self._vectors(views)] if is_portable(self) else super().finish_views(views)

    def _vectors(self, views: Sequence[Float64]) -> Float32:
        mixture = self.weights_, self.means_, self.variances_
        return operations.fisher_vectors(operations.stacked(*views), *mixture, self.power)

    @cached_property
    def _axes(self) -> tuple[Float32, Float32]:
        return np.ascontiguousarray(self.basis_), -self.centre_ @ self.basis_

    @cached_property
    def _densities(self) -> tuple[Float32, Float32]:
        return log_densities(self.weights_, self.means_, self.variances_)
