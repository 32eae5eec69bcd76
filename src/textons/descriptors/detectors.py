"""Harris and Laplacian interest regions (Mikolajczyk and Schmid 2004; Lindeberg 1998)."""

from typing import Annotated, ClassVar

import numpy as np
from msgspec import Meta

from textons._core.errors import ImageError
from textons._core.stage import Stage
from textons._core.types import Bools, Count, Float32, Float64
from textons._kernels.regions import cornerness, gradient_products, scale_peaks
from textons.descriptors.affine import DERIVATIVE_SCALE, adapt_shapes
from textons.descriptors.scale_space import Ellipses, Octave, ScaleSpace, gaussian

FirstScale = Annotated[float, Meta(ge=0.7, le=64)]
ScaleCount = Annotated[int, Meta(ge=1, le=24)]

_SCALE_STEP = 2 ** (1 / 3)
# Nearer to the edge than this many scales, a peak may come from the mirrored border.
_BORDER = 1.5
_GRID_POINTS = 64


class Detector(Stage):
    """The base of detectors, which find interest regions in a standardised picture.

    It searches the scales `first_scale`·2^(k/3) for k < `n_scales`. Where it finds nothing, it
    returns a regular grid at the first scale. A subclass gives `name` and `strength`.

    Parameters
    ----------
    affine : bool
        Whether to adapt each circle into an ellipse that follows the local gradients.
    first_scale : float
        The smallest scale σ, in pixels.
    n_scales : int
        The number of scales.
    max_regions : int
        How many of the strongest interest regions to keep.

    References
    ----------
    Mikolajczyk and Schmid (2004). Scale and affine invariant interest point detectors.
    <https://doi.org/10.1023/B:VISI.0000027790.02288.f2>

    Examples
    --------
    >>> from textons.descriptors import AtRegions, LaplacianBlobs, RIFT
    >>> tile = np.random.default_rng(0).standard_normal((64, 64), np.float32)
    >>> AtRegions(LaplacianBlobs(max_regions=5), RIFT()).describe(tile).positions.shape
    (5, 2)
    """

    name: ClassVar[str]
    #: At the neighbouring scales, the Laplacian must be weaker within this many samples of a peak.
    reach: ClassVar[int] = 0

    affine: bool = False
    first_scale: FirstScale = 1.0
    n_scales: ScaleCount = 15
    max_regions: Count = 1000

    def detect(self, space: ScaleSpace, mask: Bools | None = None) -> Ellipses:
        """Return the interest regions that are centred inside the mask, strongest first."""
        self.check_parameters()
        if mask is not None and (mask.shape != space.shape or mask.dtype != bool):
            raise ImageError(f"the mask must be a Boolean array of {space.shape}, like the image")
        scales = self.first_scale * _SCALE_STEP ** np.arange(self.n_scales)
        found = np.concatenate([self._at_scale(space, scale) for scale in scales.tolist()])
        if mask is not None:
            found = found[mask[tuple(np.rint(found[:, :2]).astype(np.int64).T)]]
        found = found[np.argsort(-found[:, 3], kind="stable")[: self.max_regions]]
        regions = Ellipses.circles(found[:, :2], found[:, 2])
        if self.affine:
            regions = adapt_shapes(space, regions)
        if len(regions.scales):
            return regions
        centres = regular_grid(np.ones(space.shape, bool) if mask is None else mask)
        return Ellipses.circles(centres, np.full(len(centres), self.first_scale))

    def strength(self, space: ScaleSpace, octave: Octave, scale: float) -> Float32:
        """A value for each sample of the octave, whose positive maxima mark regions."""
        raise NotImplementedError

    def _at_scale(self, space: ScaleSpace, scale: float) -> Float64:
        """The row, column, scale and strength of each peak, interpolated between samples."""
        octave = space.octave_for(scale)
        border = int(np.ceil(_BORDER * scale / octave.step - 1e-6))
        if min(octave.pixels.shape) <= 2 * border:
            return np.empty((0, 4))
        finer, own, coarser = (space.laplacian(octave, scale * _SCALE_STEP**k) for k in (-1, 0, 1))
        strength = self.strength(space, octave, scale)
        peaks = scale_peaks(strength, finer, own, coarser, border, self.reach)
        centres = peaks[:, :2] * octave.step + octave.origin
        return np.column_stack([centres, scale * _SCALE_STEP ** peaks[:, 2], peaks[:, 3]])


class LaplacianBlobs(Detector, tag="laplacian-blobs"):
    """Finds blobs: the maxima of |σ²∇²I| over position and scale.

    Parameters
    ----------
    affine, first_scale, n_scales, max_regions
        As for `Detector`.

    References
    ----------
    Lindeberg (1998). Feature detection with automatic scale selection.
    <https://doi.org/10.1023/A:1008045108935>

    Examples
    --------
    >>> from textons.descriptors import AtRegions, RIFT
    >>> spot = np.exp(-np.sum(np.mgrid[-20:21, -20:21] ** 2, axis=0) / 18, dtype=np.float32)
    >>> AtRegions(LaplacianBlobs(max_regions=1), RIFT()).describe(spot).positions.tolist()
    [[20, 20]]
    """

    name: ClassVar[str] = "laplacian"
    reach: ClassVar[int] = 1

    def strength(self, space: ScaleSpace, octave: Octave, scale: float) -> Float32:
        return space.laplacian(octave, scale)


class HarrisCorners(Detector, tag="harris-corners"):
    """Finds corners: spatial maxima of det M − 0.04·trace² M where |σ²∇²I| peaks over scale.

    M is the second-moment matrix, with derivatives at 0.7σ, averaged under a Gaussian of σ.

    Parameters
    ----------
    affine, first_scale, n_scales, max_regions
        As for `Detector`.

    References
    ----------
    Mikolajczyk and Schmid (2004). Scale and affine invariant interest point detectors.
    <https://doi.org/10.1023/B:VISI.0000027790.02288.f2>

    Examples
    --------
    >>> from textons.descriptors import AtRegions, RIFT
    >>> tile = np.random.default_rng(0).standard_normal((64, 64), np.float32)
    >>> AtRegions(HarrisCorners(max_regions=5), RIFT()).describe(tile).positions.shape
    (5, 2)
    """

    name: ClassVar[str] = "harris"

    def strength(self, space: ScaleSpace, octave: Octave, scale: float) -> Float32:
        smooth, sigma = octave.smoothed(DERIVATIVE_SCALE * scale), scale / octave.step
        return cornerness(gaussian(gradient_products(smooth, sigma), sigma))


def regular_grid(inside: Bools) -> Float64:
    """About 64 evenly spread `(row, column)` points of a mask that is not empty."""
    step = max(int((np.count_nonzero(inside) / _GRID_POINTS) ** 0.5), 1)
    points = np.argwhere(inside[step // 2 :: step, step // 2 :: step]) * step + step // 2
    # A thin mask can lie between the rows of the grid.
    return np.asarray(points if len(points) else np.argwhere(inside)[:: step**2], np.float64)
