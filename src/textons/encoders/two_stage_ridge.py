"""TEISF's encoding."""

from functools import cached_property
from typing import Literal

import numpy as np

from textons._backends import operations, portable
from textons._core.types import Float32, Float64, Positive, Size
from textons._kernels.blocks import in_fours
from textons.encoders.base import AtomEncoder, check_dims

Histograms = Literal["both", "coefficient", "residual"]
_ROWS = {"both": slice(2), "coefficient": slice(1), "residual": slice(1, 2)}


@portable
class TwoStageRidge(AtomEncoder, tag="two-stage-ridge"):
    """Encodes descriptors as texton-encoding induced statistical features (TEISF).

    For a descriptor y, keep the textons of largest |α|, α = Φᵀ(ΦΦᵀ + λI)⁻¹y, and refit them alone:
    θ = (Φ_yᵀΦ_y + λI)⁻¹Φ_yᵀy. The coefficient histogram adds |θ_t| / Σ|θ| to texton t. The residual
    histogram adds (1/e_t) / Σ(1/e), with e_t = ‖y − d_t θ_t‖. A zero descriptor adds nothing. With
    k textons, values of |α| within a fraction k / 2²² of each other count as tied.

    Parameters
    ----------
    n_kept : int
        How many textons to keep for each descriptor.
    penalty : float
        λ.
    histograms : {"both", "coefficient", "residual"}
        Which histograms to return.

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
    >>> from textons.dictionaries import KMeans
    >>> samples = np.random.default_rng(0).standard_normal((200, 8), np.float32)
    >>> TwoStageRidge(n_kept=2).fit(KMeans(4).fit(samples), samples).sizes
    {'coefficient': 4, 'residual': 4}
    """

    n_kept: Size = 7
    penalty: Positive = 1.0
    histograms: Histograms = "both"

    @property
    def sizes(self) -> dict[str, int]:
        return dict.fromkeys(("coefficient", "residual")[_ROWS[self.histograms]], len(self.atoms_))

    def accumulate(self, values: Float32) -> Float64:
        check_dims(values, self.atoms_.shape[1])
        n_kept = min(self.n_kept, len(self.atoms_))
        sums = operations.ridge_sums(values, self.atoms_, self._projector, n_kept, self.penalty)
        return sums[_ROWS[self.histograms]]

    @cached_property
    def _projector(self) -> Float32:
        atoms = self.atoms_.astype(np.float64)
        scatter = atoms.T @ atoms + self.penalty * np.eye(atoms.shape[1])
        return in_fours(np.linalg.solve(scatter, atoms.T).T.astype(np.float32))
