"""How MR8 responses grow with the radius around a pixel."""

from functools import cache
from typing import Annotated, ClassVar, Literal

import numpy as np
from msgspec import Meta

from textons._core.types import Float32, Int32
from textons._kernels.disc_sums import disc_sums
from textons.descriptors.base import Descriptor
from textons.descriptors.mr8 import MR8, RADIUS

Quantity = Literal["dimension", "length"]
DiscRadius = Annotated[int, Meta(ge=2, le=32)]

# The two finer edges, the two finer bars and the Laplacian.
_DIMENSION_CHANNELS = (0, 1, 3, 4, 7)


def fit_growth(plane: Float32, radius: int, stride: int = 1) -> Float32:
    """D and L, `(2, points)`, of the line ln(disc sum + 10⁻¹²) = D·ln r + L over r = 1…`radius`."""
    sums = disc_sums(np.ascontiguousarray(plane, np.float32), radius, stride).reshape(radius, -1)
    sums += 1e-12
    return np.asarray(_line_fit(radius) @ np.log(sums, out=sums))


@cache
def _line_fit(radius: int) -> Float32:
    design = np.column_stack([np.log(np.arange(1, radius + 1)), np.ones(radius)])
    return np.linalg.pinv(design).astype(np.float32)


class LocalFractal(Descriptor, tag="local-fractal"):
    """The local fractal dimension or length of the magnitudes of MR8 responses.

    Each magnitude is summed over discs of radius r around a point, and the line ln(sum + 10⁻¹²) =
    D·ln r + L is fitted.

    Parameters
    ----------
    quantity : {"dimension", "length"}
        D for the two finer edges, the two finer bars and the Laplacian (5 values), or L for all
        responses (8 values).
    radius : int
        The largest r, in pixels.

    References
    ----------
    Varma and Garg (2007), on local fractal features.

    Examples
    --------
    >>> tile = np.random.default_rng(0).standard_normal((64, 64), np.float32)
    >>> LocalFractal(radius=4).describe(tile).values.shape
    (64, 5)
    """

    quantity: Quantity = "dimension"
    radius: DiscRadius = 8

    tile_points: ClassVar[int | None] = 256**2

    @property
    def margin(self) -> int:
        return RADIUS + self.radius

    def on_grid(self, tile: Float32, grid: Int32, stride: int) -> Float32:
        responses = MR8(normalise=False).describe(tile).values
        planes = np.abs(responses.T).reshape(8, tile.shape[0] - 2 * RADIUS, -1)
        row, channels = (0, _DIMENSION_CHANNELS) if self.quantity == "dimension" else (1, range(8))
        return np.array([fit_growth(planes[c], self.radius, stride)[row] for c in channels]).T
