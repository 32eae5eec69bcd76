"""The multifractal spectrum (Xu, Ji and Fermüller 2009)."""

from functools import cache
from typing import Annotated, Literal, TypeAlias

import numpy as np
from msgspec import Meta

from textons._core.blocks import Block, Features
from textons._core.types import Float32
from textons._io.images.picture import Picture
from textons._kernels.counts import SHORTEST_MAP, UNLABELLED, box_dimensions
from textons._kernels.disc_sums import disc_sums
from textons.classifiers.standardised import Manhattan
from textons.descriptors.jets import jet
from textons.features.base import Extractor
from textons.features.counting import grey_region, mask_too_thin, strips

Measure: TypeAlias = Literal["intensity", "gradient", "laplacian", "grey-level"]
Measures: TypeAlias = Annotated[tuple[Measure, ...], Meta(min_length=1)]
SpectrumBins: TypeAlias = Annotated[int, Meta(ge=2, le=255)]
LargestRadius: TypeAlias = Annotated[int, Meta(ge=2, le=32)]

MEASURES: Measures = "intensity", "gradient", "laplacian"


def local_density(measure: Float32, radius: int) -> Float32:
    """The slope of ln(r²·disc mean) against ln r, for r = 1…`radius`, that far from the edge."""
    slope_weights, areas = _density_terms(radius)
    means = disc_sums(np.ascontiguousarray(measure, np.float32), radius, 1)
    means /= areas
    return np.asarray(2 + np.tensordot(slope_weights, np.log(means, out=means), 1), np.float32)


class MultifractalSpectrum(Extractor, tag="multifractal-spectrum"):
    """The multifractal spectrum: the box dimensions of sets of pixels of similar local density.

    Pixels are sorted into sets by the local density, from 1 to 4, of a measure over discs. Each
    measure gives one block.

    Parameters
    ----------
    measures : tuple of {"intensity", "gradient", "laplacian", "grey-level"}
        Intensity, gradient magnitude or absolute Laplacian. `grey-level` sorts the pixels by
        intensity itself, not by a density.
    bins : int
        The number of sets.
    radius : int
        The radius of the largest disc, in pixels.

    References
    ----------
    Xu, Ji and Fermüller (2009). Viewpoint invariant texture description using fractal analysis.
    <https://doi.org/10.1007/s11263-009-0220-6>

    Examples
    --------
    >>> from textons import TextureFeatures
    >>> image = np.random.default_rng(0).random((64, 64))
    >>> TextureFeatures(MultifractalSpectrum()).fit_transform([image]).shape
    (1, 78)
    """

    measures: Measures = MEASURES
    bins: SpectrumBins = 26
    radius: LargestRadius = 8

    @property
    def minimum_side(self) -> int:
        return 2 * self.radius + SHORTEST_MAP

    @property
    def blocks(self) -> tuple[Block, ...]:
        names = dict.fromkeys(self.measures)
        return tuple(Block(f"mfs_{name}", self.bins, Manhattan()) for name in names)

    def extract(self, picture: Picture) -> Features:
        self.check_parameters()
        picture.require_side(self.minimum_side)
        region, inner = grey_region(picture, self.radius), slice(self.radius, -self.radius)
        if not region.inner_area(self.radius):
            raise mask_too_thin(picture)
        low, high = region.value_range()
        intensity = region.pixels - low
        intensity *= 255 / (high - low)
        spectra: list[Float32] = []
        for measure in dict.fromkeys(self.measures):
            labels = np.empty(intensity[inner, inner].shape, np.uint8)
            for rows in strips(len(labels), len(labels.T)):
                labels[rows] = self._labels(intensity, measure, rows)
            if region.mask is not None:
                labels[~region.mask[inner, inner]] = UNLABELLED
            spectra.append(np.asarray(box_dimensions(labels, self.bins)[None], np.float32))
        return spectra

    def _labels(self, intensity: Float32, measure: Measure, rows: slice) -> Float32:
        """Return each pixel's bin, for these rows of the picture without its margin."""
        with_margin = slice(rows.start, rows.stop + 2 * self.radius)
        values = intensity[with_margin]
        if measure == "grey-level":
            # 26 bins are then 10 levels wide.
            inner = slice(self.radius, -self.radius)
            shares = (values[inner, inner] + 1e-3) / 260
        else:
            if measure != "intensity":
                _, x, y, xx, _, yy = jet(intensity, 1.0, with_margin)
                values = np.sqrt(x * x + y * y) if measure == "gradient" else np.abs(xx + yy)
            # A flat patch has density 2, which rounding must not scatter over two bins.
            shares = (local_density(values + 1, self.radius) - 1 + 1e-5) / 3
        labels = np.where((shares >= 0) & (shares < 1), np.floor(shares * self.bins), UNLABELLED)
        return np.asarray(labels, np.float32)


@cache
def _density_terms(radius: int) -> tuple[Float32, Float32]:
    """The weights that give a least-squares slope against ln r, and each disc's area."""
    logs = np.log(np.arange(1, radius + 1))
    logs -= logs.mean()
    areas = disc_sums(np.ones((2 * radius + 1,) * 2, np.float32), radius, 1)
    return np.asarray(logs / (logs @ logs), np.float32), areas
