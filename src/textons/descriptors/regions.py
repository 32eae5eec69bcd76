"""SPIN, RIFT and SIFT: rotation-invariant descriptors of an interest region."""

from functools import cached_property
from typing import Annotated, ClassVar, NamedTuple

import numpy as np
from msgspec import Meta
from numpy.typing import NDArray

from textons._core.errors import DataError
from textons._core.stage import Stage
from textons._core.types import Float32, Float64, Int32
from textons._kernels.patch_histograms import gradient_histograms, spin_images
from textons._kernels.regions import circular_peaks
from textons._kernels.simd import LANES
from textons.descriptors.base import Descriptor, Points
from textons.descriptors.detectors import Detector
from textons.descriptors.scale_space import Ellipses, ScaleSpace

PatchRadius = Annotated[float, Meta(ge=1, le=32)]
PatchWidth = Annotated[int, Meta(ge=11, le=101)]

_SPIN_BINS = 10
_INTENSITY_LEVELS = 512
_RINGS, _CELLS_ACROSS, _ANGLES = 4, 4, 8
_ORIENTATION_BINS, _ORIENTATION_WIDTH = 36, 17
_SIFT_CLIP = 0.2
# A histogram shorter than this is the rounding noise of a flat patch.
_FLAT = 1e-3


class RegionDescriptor(Stage):
    """The base of descriptors of interest regions, which resample each to a square patch.

    A subclass gives `name`, `dims` and `of_patches`.

    Parameters
    ----------
    radius : float
        How far a patch reaches from its centre, in multiples of the interest region's scale.
    width : int
        The number of samples across a patch.

    Examples
    --------
    >>> from textons.descriptors import RIFT
    >>> patches = np.random.default_rng(0).random((3, 21, 21), np.float32)
    >>> RIFT(width=21).of_patches(patches).shape
    (3, 32)
    """

    name: ClassVar[str]
    dims: ClassVar[int]

    radius: PatchRadius = 6.0
    width: PatchWidth = 41

    def describe(self, space: ScaleSpace, regions: Ellipses) -> Float32:
        """Return the `(n, dims)` descriptors of `n` interest regions."""
        self.check_parameters()
        return self.of_patches(space.patches(regions, self.radius, self.width))

    def of_patches(self, patches: Float32) -> Float32:
        """Return the `(n, dims)` descriptors of `(n, width, width)` patches."""
        raise NotImplementedError


class SPIN(RegionDescriptor, tag="spin"):
    """The intensity-domain spin image: a histogram of 10 radii by 10 intensities.

    With both rescaled to [0, 1] over the disc, each sample adds exp(−Δradius²/2α² −
    Δintensity²/2β²) to every bin. Each radius's row sums to 1.

    Parameters
    ----------
    radius : float
        How far a patch reaches from its centre, in multiples of the interest region's scale.
    width : int
        The number of samples across a patch.
    softness : float
        α and β.

    References
    ----------
    Lazebnik, Schmid and Ponce (2005). A sparse texture representation using local affine regions.
    <https://doi.org/10.1109/TPAMI.2005.151>

    Examples
    --------
    >>> SPIN().of_patches(np.random.default_rng(0).random((3, 41, 41), np.float32)).shape
    (3, 100)
    """

    name: ClassVar[str] = "spin"
    dims: ClassVar[int] = _SPIN_BINS**2

    softness: Annotated[float, Meta(ge=0.02, le=1)] = 0.1

    def of_patches(self, patches: Float32) -> Float32:
        rows = _checked(patches, self.width).reshape(-1, self.width**2)
        counts = spin_images(rows, *self._tables)[..., :_SPIN_BINS]
        return np.reshape(counts / counts.sum(axis=2, keepdims=True), (-1, self.dims))

    @cached_property
    def _tables(self) -> tuple[Int32, Int32, Float32, Float32]:
        radii = np.abs(_plane(self.width)).round(9)
        pixels = np.argsort(radii, kind="stable")[: np.count_nonzero(radii <= 1)]
        circles, sizes = np.unique(radii[pixels], return_counts=True)
        by_intensity = self._soft_bins(np.linspace(0, 1, _INTENSITY_LEVELS))
        return (
            pixels.astype(np.int32),
            sizes.cumsum().astype(np.int32),
            self._soft_bins(circles),
            np.pad(by_intensity, ((0, 0), (0, LANES - _SPIN_BINS))),
        )

    def _soft_bins(self, values: Float64) -> Float32:
        gaps = values[:, None] - (np.arange(_SPIN_BINS) + 0.5) / _SPIN_BINS
        # The cap keeps products of two weights from being subnormal, which is slow.
        return np.exp(-np.minimum(gaps**2 / (2 * self.softness**2), 30)).astype(np.float32)


class RIFT(RegionDescriptor, tag="rift"):
    """The rotation-invariant feature transform: 32 values at unit length.

    Four rings of equal width each have eight bins of the gradient's angle to the outward direction.

    Parameters
    ----------
    radius : float
        How far a patch reaches from its centre, in multiples of the interest region's scale.
    width : int
        The number of samples across a patch.

    References
    ----------
    Lazebnik, Schmid and Ponce (2005). A sparse texture representation using local affine regions.
    <https://doi.org/10.1109/TPAMI.2005.151>

    Examples
    --------
    >>> RIFT().of_patches(np.random.default_rng(0).random((3, 41, 41), np.float32)).shape
    (3, 32)
    """

    name: ClassVar[str] = "rift"
    dims: ClassVar[int] = _RINGS * _ANGLES

    def of_patches(self, patches: Float32) -> Float32:
        counts = gradient_histograms(_checked(patches, self.width), *self._cells, _ANGLES)
        return unit_rows(counts.reshape(-1, self.dims))

    @cached_property
    def _cells(self) -> "_Cells":
        plane = _plane(self.width)
        rings = np.ceil((np.abs(plane) * _RINGS).round(9))
        weights = (rings == np.arange(1, _RINGS + 1)[:, None]).astype(np.float64)
        return _Cells.of(weights, self.width, np.angle(plane) / (2 * np.pi))


class RegionSIFT(RegionDescriptor, tag="region-sift"):
    """SIFT of an interest region, turned to its dominant gradient: 4x4 cells of 8 angles.

    A cell is 0.4·`radius` scales wide, since interpolation reaches half a cell beyond the outer
    ones. Values are normalised, clipped at 0.2 and normalised again.

    Parameters
    ----------
    radius : float
        How far a patch reaches from its centre, in multiples of the interest region's scale.
    width : int
        The number of samples across a patch.

    References
    ----------
    Lowe (2004). Distinctive image features from scale-invariant keypoints.
    <https://doi.org/10.1023/B:VISI.0000029664.99615.94>

    Examples
    --------
    >>> RegionSIFT().of_patches(np.random.default_rng(0).random((3, 26, 26), np.float32)).shape
    (3, 128)
    """

    name: ClassVar[str] = "sift"
    dims: ClassVar[int] = _CELLS_ACROSS**2 * _ANGLES

    radius: PatchRadius = 7.5
    width: PatchWidth = 26

    def describe(self, space: ScaleSpace, regions: Ellipses) -> Float32:
        angles = self.orientations(space, regions)
        turns = np.array([[np.cos(angles), np.sin(angles)], [-np.sin(angles), np.cos(angles)]])
        shapes = regions.shapes @ turns.transpose(2, 0, 1)
        return super().describe(space, regions._replace(shapes=shapes))

    def orientations(self, space: ScaleSpace, regions: Ellipses) -> Float64:
        """Each frame's strongest gradient angle under a Gaussian of half a cell, in radians."""
        patches = space.patches(regions, 0.6 * self.radius, _ORIENTATION_WIDTH)
        counts = gradient_histograms(patches, *self._window, _ORIENTATION_BINS)[:, 0]
        for _ in range(2):
            counts = 2 * counts + np.roll(counts, 1, axis=1) + np.roll(counts, -1, axis=1)
        return circular_peaks(counts) * (2 * np.pi / _ORIENTATION_BINS)

    def of_patches(self, patches: Float32) -> Float32:
        counts = gradient_histograms(_checked(patches, self.width), *self._cells, _ANGLES)
        return unit_rows(np.minimum(unit_rows(counts.reshape(-1, self.dims)), _SIFT_CLIP))

    @cached_property
    def _window(self) -> "_Cells":
        radii = np.abs(_plane(_ORIENTATION_WIDTH))
        return _Cells.of(
            (np.exp(-((3 * radii) ** 2) / 2) * (radii < 0.9))[None], _ORIENTATION_WIDTH
        )

    @cached_property
    def _cells(self) -> "_Cells":
        offsets = np.linspace(-2.5, 2.5, self.width)
        gaps = offsets - (np.arange(_CELLS_ACROSS) - 1.5)[:, None]
        along = np.maximum(1 - np.abs(gaps), 0).round(9) * np.exp(-(offsets**2) / 8)
        return _Cells.of(np.kron(along, along).astype(np.float64), self.width)


class AtRegions(Descriptor, tag="at-regions"):
    """Describes the interest regions that a detector finds, for use in a `TextonPipeline`.

    Parameters
    ----------
    detector : Detector
        Finds the interest regions.
    descriptor : RegionDescriptor
        Describes each of them.

    Examples
    --------
    >>> from textons.descriptors import LaplacianBlobs, SPIN
    >>> tile = np.random.default_rng(0).standard_normal((64, 64), np.float32)
    >>> AtRegions(LaplacianBlobs(max_regions=5), SPIN()).describe(tile).values.shape
    (5, 100)
    """

    tile_points: ClassVar[int | None] = None

    detector: Detector
    descriptor: RegionDescriptor

    @property
    def margin(self) -> int:
        return 0

    def describe(self, tile: Float32, stride: int = 1) -> Points:
        space = ScaleSpace(tile)
        regions = self.detector.detect(space)
        positions = np.rint(regions.centres).astype(np.int32)
        return Points(self.descriptor.describe(space, regions), positions)


def unit_rows(values: Float32) -> Float32:
    """Each row at length 1, or zeros if it is only rounding noise."""
    lengths = np.sqrt(np.einsum("ij,ij->i", values, values))[:, None]
    return np.asarray(values / np.where(lengths > _FLAT, lengths, np.inf), np.float32)


class _Cells(NamedTuple):
    """The layout that `gradient_histograms` takes."""

    zeros: Float32
    pixels: Int32
    ends: Int32
    weights: Float32

    @classmethod
    def of(cls, weights: Float64, width: int, zeros: Float64 | float = 0.0) -> "_Cells":
        """From `(cells, width²)` weights. The patch's border has no gradient and is left out."""
        weights = weights * np.pad(np.ones((width - 2, width - 2)), 1).ravel()
        cells, pixels = np.nonzero(weights)
        return cls(
            np.full(width * width, zeros, np.float32),
            pixels.astype(np.int32),
            np.count_nonzero(weights, axis=1).cumsum().astype(np.int32),
            weights[cells, pixels].astype(np.float32),
        )


def _plane(width: int) -> NDArray[np.complex128]:
    """A flattened patch's samples as column + i·row, from −1 to 1."""
    offsets = np.linspace(-1, 1, width)
    return np.ravel(offsets + 1j * offsets[:, None])


def _checked(patches: Float32, width: int) -> Float32:
    if patches.shape[1:] != (width, width):
        raise DataError(f"expected patches of {width}x{width}, not an array of {patches.shape}")
    return np.ascontiguousarray(patches, np.float32)
