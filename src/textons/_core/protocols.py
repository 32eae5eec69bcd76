"""What encoders need from dictionaries, which live in a higher layer."""

from typing import Protocol, runtime_checkable

from textons._core.types import Float32


class HasAtoms(Protocol):
    """A fitted dictionary: `(textons, dims)` atoms in the descriptors' own space."""

    atoms_: Float32


@runtime_checkable
class HasMixture(HasAtoms, Protocol):
    """Diagonal Gaussians over `(x − centre_) @ basis_`."""

    centre_: Float32
    basis_: Float32
    weights_: Float32
    means_: Float32
    variances_: Float32
