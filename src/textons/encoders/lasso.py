"""Sparse encoding."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from textons._core.types import Count, Float32, Float64, Positive
from textons._kernels.lasso import solve_lassos
from textons._kernels.simd import LANES
from textons.encoders.base import AtomEncoder, check_dims

# The dot products of one chunk stay in the second-level cache.
_PRODUCTS_AT_ONCE = 2**16
# Above this, a table of all the textons' dot products would take more than 64 MB.
_MOST_TABULATED = 4096


class LassoSolver:
    """Minimises ‖x − Dᵀα‖² + penalty·‖α‖₁ over the `n_nearest` atoms of each x, or over all."""

    def __init__(self, atoms: Float32, penalty: float, n_nearest: int | None = None) -> None:
        self._count, self._bound = len(atoms), penalty / 2
        self._n_nearest = n_nearest or len(atoms)
        self._atoms = np.zeros((len(atoms) + -len(atoms) % LANES, atoms.shape[1]), np.float32)
        self._atoms[: len(atoms)] = atoms
        self._halved_norms = np.full(len(self._atoms), 1e38, np.float32)
        exact = self._atoms.astype(np.float64)
        self._halved_norms[: len(atoms)] = np.einsum("ij,ij->i", exact, exact)[: len(atoms)] / 2
        tabulated = exact if len(atoms) <= _MOST_TABULATED else exact[:0]
        self._gram = (tabulated @ exact.T).astype(np.float32)

    def codes(self, values: Float32) -> Float32:
        """The `(n, textons)` signed coefficients."""
        return np.concatenate(list(self._solve(values, np.zeros(self._count))))

    def absolute_sums(self, values: Float32) -> Float64:
        """Σ|α| for each texton."""
        sums = np.zeros(self._count)
        for _ in self._solve(values, sums):
            pass
        return sums

    def _solve(self, values: Float32, sums: Float64) -> Iterator[Float32]:
        check_dims(values, self._atoms.shape[1])
        tables = self._atoms, self._gram, self._halved_norms
        step = max(_PRODUCTS_AT_ONCE // len(self._atoms), 64)
        for start in range(0, max(len(values), 1), step):
            chunk = np.asarray(values[start : start + step], np.float32) @ self._atoms.T
            solve_lassos(chunk, *tables, self._n_nearest, self._bound, sums)
            yield chunk[:, : self._count]


class Lasso(AtomEncoder, tag="lasso"):
    """Encodes descriptors as a histogram of their sparse coefficients.

    The histogram is of Σ|α|, where α minimises ‖x − Dα‖² + `penalty`·‖α‖₁. The source sums signed
    coefficients, which chi-square cannot compare.

    Parameters
    ----------
    penalty : float
        A higher penalty gives fewer coefficients that are not zero.
    n_nearest : int or None
        D holds this many textons, the nearest to x; or all if None.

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
    >>> encoder = Lasso().fit(KMeans(4).fit(samples), samples)
    >>> encoder.encode(samples).shape, encoder.finish(encoder.accumulate(samples))[0].shape
    ((200, 4), (4,))
    """

    penalty: Positive = 1.0
    n_nearest: Count | None = 100

    @property
    def sizes(self) -> dict[str, int]:
        return {"code": len(self.atoms_)}

    def encode(self, values: Float32) -> Float32:
        """The `(n, textons)` signed coefficients, which `accumulate` never holds all at once."""
        return self._solver.codes(values)

    def accumulate(self, values: Float32) -> Float64:
        return self._solver.absolute_sums(values)

    @cached_property
    def _solver(self) -> LassoSolver:
        return LassoSolver(self.atoms_, self.penalty, self.n_nearest)
