"""The root filter set and its eight maximum responses."""

from functools import cache
from typing import ClassVar

import numpy as np

from textons._backends import operations, portable
from textons._backends.convolution import FilterBank
from textons._core.types import Float32, Float64, Int32
from textons.descriptors.base import Descriptor, weber

RADIUS = 24
_X, _Y = np.meshgrid(np.arange(-RADIUS, RADIUS + 1.0), np.arange(RADIUS, -RADIUS - 1.0, -1))


def balanced(taps: Float64) -> Float64:
    """A filter with its mean removed and an L1 norm of 1."""
    centred: Float64 = taps - taps.mean()
    return centred / float(np.abs(centred).sum())


def oriented_filters(sigmas: tuple[float, ...]) -> list[Float64]:
    """Edges, then bars, at each width and six angles; three times as long as they are wide."""
    edges, bars = [], []
    for sigma in sigmas:
        for angle in np.arange(6) * np.pi / 6:
            along = _X * np.cos(angle) - _Y * np.sin(angle)
            across = _X * np.sin(angle) + _Y * np.cos(angle)
            envelope = np.exp(-(along**2 / 18 + across**2 / 2) / sigma**2)
            edges.append(balanced(-across * envelope))
            bars.append(balanced((across**2 - sigma**2) * envelope))
    return edges + bars


def gaussian(sigma: float) -> Float64:
    """exp(−r² / 2σ²) on the filters' 49x49 grid."""
    return np.asarray(np.exp(-(_X**2 + _Y**2) / (2 * sigma**2)))


def laplacian_of_gaussian(sigma: float) -> Float64:
    """(r² − 2σ²) times the Gaussian."""
    return np.asarray((_X**2 + _Y**2 - 2 * sigma**2) * gaussian(sigma))


def root_filter_set(low_pass: bool = False) -> Float64:
    """The 38 filters: 18 edges, 18 bars, a Gaussian and its Laplacian."""
    blob = gaussian(10) / gaussian(10).sum() if low_pass else balanced(gaussian(10))
    return np.array([*oriented_filters((1, 2, 4)), blob, balanced(laplacian_of_gaussian(10))])


@cache
def _bank(low_pass: bool) -> FilterBank:
    return FilterBank(root_filter_set(low_pass))


@portable
class MR8(Descriptor, tag="mr8"):
    """The maximum responses to a bank of 38 filters: 8 values that ignore rotation.

    They are three edges and three bars, each the largest magnitude over six angles, then the signed
    Gaussian and Laplacian. The filters are 49x49 pixels.

    Parameters
    ----------
    normalise : bool
        Whether to rescale each descriptor by `weber`.
    low_pass : bool
        Whether the Gaussian filter keeps its mean, and so responds to local brightness.

    References
    ----------
    Varma and Zisserman (2005). A statistical approach to texture classification from single images.
    <https://doi.org/10.1007/s11263-005-4635-4>

    Examples
    --------
    >>> tile = np.random.default_rng(0).standard_normal((64, 64), np.float32)
    >>> MR8().describe(tile).values.shape
    (256, 8)
    """

    normalise: bool = True
    low_pass: bool = False

    tile_points: ClassVar[int | None] = 272**2

    @property
    def margin(self) -> int:
        return RADIUS

    def on_grid(self, tile: Float32, grid: Int32, stride: int) -> Float32:
        values = operations.maximum_responses(tile, _bank(self.low_pass), 6, stride)
        return weber(values) if self.normalise else values
