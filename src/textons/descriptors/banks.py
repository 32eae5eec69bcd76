"""The Leung-Malik, Schmid and Gabor filter banks."""

from collections.abc import Iterator
from functools import cache
from typing import Annotated, ClassVar

import numpy as np
from msgspec import Meta
from numpy.typing import NDArray

from textons._backends.convolution import FilterBank
from textons._core.types import Float32, Float64, Int32
from textons.descriptors.base import Descriptor, weber
from textons.descriptors.mr8 import (
    RADIUS,
    balanced,
    gaussian,
    laplacian_of_gaussian,
    oriented_filters,
)

Octaves = Annotated[int, Meta(ge=1, le=5)]
Orientations = Annotated[int, Meta(ge=2, le=12)]

_HIGHEST_FREQUENCY = 0.4
# Each Schmid width σ, and the most cycles τ that it is used with.
_SCHMID_CYCLES = {2: 1, 4: 2, 6: 3, 8: 3, 10: 4}


def leung_malik_filters() -> Float64:
    """The 48 filters: 18 edges, 18 bars, then a Gaussian and two Laplacians at four widths."""
    sigmas = tuple(2 ** (power / 2) for power in (1, 2, 3, 4))
    blobs = [
        balanced(taps)
        for sigma in sigmas
        for taps in (gaussian(sigma), *map(laplacian_of_gaussian, (sigma, 3 * sigma)))
    ]
    return np.array([*oriented_filters(sigmas[:3]), *blobs])


def schmid_filters() -> Float64:
    """The 13 filters cos(πτr/σ)·exp(−r²/2σ²), in order of σ and then τ."""
    radii = np.hypot(*np.mgrid[-RADIUS : RADIUS + 1, -RADIUS : RADIUS + 1])
    return np.array(
        [
            balanced(np.cos(np.pi * cycles * radii / sigma) * gaussian(sigma))
            for sigma, most in _SCHMID_CYCLES.items()
            for cycles in range(1, most + 1)
        ]
    )


def gabor_widths(frequency: float, n_orientations: int = 6) -> tuple[float, float]:
    """The σ along and across a wave at which neighbouring filters touch at half their height."""
    k = 2 * np.log(2)
    radial = frequency / (3 * np.sqrt(k))
    angular = (
        np.tan(np.pi / (2 * n_orientations))
        * (frequency - k * radial**2 / frequency)
        / np.sqrt(k - (k * radial / frequency) ** 2)
    )
    return 1 / (2 * np.pi * radial), 1 / (2 * np.pi * angular)


def gabor_filters(n_scales: int = 4, n_orientations: int = 6) -> NDArray[np.complex128]:
    """Complex filters an octave apart up to 0.4 cycles a pixel, by frequency and then angle.

    Each is cut at three times its larger σ, loses its mean, and is padded to the largest's size.
    """
    frequencies = _HIGHEST_FREQUENCY / 2 ** np.arange(n_scales)[::-1]
    widths = [gabor_widths(frequency, n_orientations) for frequency in frequencies]
    radii = [int(np.ceil(3 * max(sigmas))) for sigmas in widths]
    filters = []
    for frequency, (along, across), radius in zip(frequencies, widths, radii, strict=True):
        y, x = np.mgrid[radius : -radius - 1 : -1, -radius : radius + 1]
        for angle in np.arange(n_orientations) * np.pi / n_orientations:
            u, v = x * np.cos(angle) - y * np.sin(angle), x * np.sin(angle) + y * np.cos(angle)
            exponent = 2j * np.pi * frequency * u - ((u / along) ** 2 + (v / across) ** 2) / 2
            taps = np.exp(exponent) / (2 * np.pi * along * across)
            filters.append(np.pad(taps - taps.mean(), radii[0] - radius))
    return np.array(filters)


@cache
def _real_bank(name: str) -> FilterBank:
    return FilterBank({"leung-malik": leung_malik_filters, "schmid": schmid_filters}[name]())


@cache
def _gabor_bank(n_scales: int, n_orientations: int) -> FilterBank:
    return FilterBank(gabor_filters(n_scales, n_orientations))


def _pairs(bank: FilterBank, tile: Float32, grid: Int32, stride: int) -> Iterator[Float32]:
    """Each complex response, or pair of real ones, on the grid: `(rows, columns, 2)`."""
    rows, columns = (slice(0, count * stride, stride) for count in grid.shape[:2])
    return (response[rows, columns] for response in bank.responses(tile))


class _RealBank(Descriptor):
    normalise: bool = True

    tile_points: ClassVar[int | None] = 272**2
    _name: ClassVar[str]
    _size: ClassVar[int]

    @property
    def margin(self) -> int:
        return RADIUS

    def on_grid(self, tile: Float32, grid: Int32, stride: int) -> Float32:
        planes = np.empty((-(-self._size // 2), 2, *grid.shape[:2]), np.float32)
        for index, pair in enumerate(_pairs(_real_bank(self._name), tile, grid, stride)):
            planes[index] = pair.transpose(2, 0, 1)
        values = planes.reshape(2 * len(planes), -1)[: self._size].T
        return weber(values) if self.normalise else values


class LeungMalik(_RealBank, tag="leung-malik"):
    """The 48 signed responses to the Leung-Malik filters, which change as the image turns.

    The filters are 18 edges and 18 bars, at three widths and six angles, then a Gaussian and two
    Laplacians at each of four widths. All are 49x49 pixels.

    Parameters
    ----------
    normalise : bool
        Whether to rescale each descriptor by `weber`.

    References
    ----------
    Leung and Malik (2001). Representing and recognizing the visual appearance of materials using
    three-dimensional textons. <https://doi.org/10.1023/A:1011126920638>

    Examples
    --------
    >>> tile = np.random.default_rng(0).standard_normal((64, 64), np.float32)
    >>> LeungMalik().describe(tile).values.shape
    (256, 48)
    """

    _name: ClassVar[str] = "leung-malik"
    _size: ClassVar[int] = 48


class Schmid(_RealBank, tag="schmid"):
    """The 13 signed responses to Schmid's filters, which ignore rotation.

    The filters are cos(πτr/σ)·exp(−r²/2σ²) on 49x49 pixels, in order of σ and then τ.

    Parameters
    ----------
    normalise : bool
        Whether to rescale each descriptor by `weber`.

    References
    ----------
    Schmid (2001). Constructing models for content-based image retrieval.

    Examples
    --------
    >>> tile = np.random.default_rng(0).standard_normal((64, 64), np.float32)
    >>> Schmid().describe(tile).values.shape
    (256, 13)
    """

    _name: ClassVar[str] = "schmid"
    _size: ClassVar[int] = 13


class Gabor(Descriptor, tag="gabor"):
    """The magnitudes of the responses to complex Gabor filters, by frequency and then angle.

    The frequencies are an octave apart, up to 0.4 cycles a pixel. Neighbouring filters touch at
    half their height.

    Parameters
    ----------
    n_scales : int
        The number of frequencies.
    n_orientations : int
        The number of angles over half a circle.
    normalise : bool
        Whether to rescale each descriptor by `weber`.

    References
    ----------
    Manjunath and Ma (1996). Texture features for browsing and retrieval of image data.
    <https://doi.org/10.1109/34.531803>

    Examples
    --------
    >>> tile = np.random.default_rng(0).standard_normal((64, 64), np.float32)
    >>> Gabor(n_scales=2).describe(tile).values.shape[1]
    12
    """

    n_scales: Octaves = 4
    n_orientations: Orientations = 6
    normalise: bool = False

    tile_points: ClassVar[int | None] = 294**2

    @property
    def margin(self) -> int:
        lowest = _HIGHEST_FREQUENCY / 2 ** (self.n_scales - 1)
        return int(np.ceil(3 * max(gabor_widths(lowest, self.n_orientations))))

    def on_grid(self, tile: Float32, grid: Int32, stride: int) -> Float32:
        bank = _gabor_bank(self.n_scales, self.n_orientations)
        planes = np.empty((self.n_scales * self.n_orientations, *grid.shape[:2]), np.float32)
        for plane, pair in zip(planes, _pairs(bank, tile, grid, stride), strict=True):
            np.abs(pair.view(np.complex64)[..., 0], out=plane)
        values = planes.reshape(len(planes), -1).T
        return weber(values) if self.normalise else values
