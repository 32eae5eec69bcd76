"""Hard assignment."""

from functools import cached_property

import numpy as np

from textons._core.types import Float32, Float64, Int32
from textons._kernels.atom_tree import DIMS, AtomTree, build_tree, search_tree
from textons._kernels.nearest import nearest_atoms
from textons.encoders.base import AtomEncoder, check_dims

# With fewer textons, trying them all is faster than a tree.
_LEAST_FOR_TREE = 1200


class NearestTexton(AtomEncoder):
    """The histogram of each descriptor's nearest texton, found by exact search."""

    @property
    def sizes(self) -> dict[str, int]:
        return {"texton": len(self.atoms_)}

    def assign(self, values: Float32) -> Int32:
        """Each descriptor's texton."""
        check_dims(values, self.atoms_.shape[1])
        if len(self.atoms_) >= _LEAST_FOR_TREE and values.shape[1] <= DIMS:
            return search_tree(values, self._tree)
        return nearest_atoms(values, self.atoms_)

    def accumulate(self, values: Float32) -> Float64:
        return np.bincount(self.assign(values), minlength=len(self.atoms_)).astype(np.float64)

    @cached_property
    def _tree(self) -> AtomTree:
        return build_tree(self.atoms_)
