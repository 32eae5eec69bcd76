"""Hard assignment."""

from functools import cached_property

from textons._backends import operations, portable
from textons._core.types import Float32, Float64, Int32
from textons._kernels.atom_tree import DIMS, AtomTree, build_tree
from textons.encoders.base import AtomEncoder, check_dims

# With fewer textons, trying them all is faster than a tree.
_LEAST_FOR_TREE = 384


@portable
class NearestTexton(AtomEncoder, tag="nearest-texton"):
    """Encodes descriptors as a histogram of their nearest textons, found by exact search.

    Attributes
    ----------
    atoms_ : float32 array of shape (textons, dims)
        The textons.

    References
    ----------
    Varma and Zisserman (2005). A statistical approach to texture classification from single images.
    <https://doi.org/10.1007/s11263-005-4635-4>

    Examples
    --------
    >>> import numpy as np
    >>> from textons.dictionaries import KMeans
    >>> samples = np.array([[0], [1], [2], [10]], np.float32)
    >>> encoder = NearestTexton().fit(KMeans(2).fit(samples), samples)
    >>> sorted(encoder.finish(encoder.accumulate(samples))[0].tolist())
    [0.25, 0.75]
    """

    @property
    def sizes(self) -> dict[str, int]:
        return {"texton": len(self.atoms_)}

    def assign(self, values: Float32) -> Int32:
        check_dims(values, self.atoms_.shape[1])
        return operations.nearest_textons(values, self.atoms_, self._tree)

    def accumulate(self, values: Float32) -> Float64:
        return operations.counts(self.assign(values), len(self.atoms_))

    @cached_property
    def _tree(self) -> AtomTree | None:
        count, dims = self.atoms_.shape
        return build_tree(self.atoms_) if count >= _LEAST_FOR_TREE and dims <= DIMS else None
