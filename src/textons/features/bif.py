"""Columns of basic image features."""

from functools import reduce
from typing import Annotated, TypeAlias

import numpy as np
from msgspec import Meta
from numpy.typing import NDArray

from textons._core.blocks import Block, Features
from textons._core.parallel import parallel_stream
from textons._core.types import Float32, Fraction, Int64
from textons._io.images.picture import Picture
from textons._kernels.counts import column_counts
from textons._kernels.jets import basic_features
from textons.classifiers.shifted import Shift, ShiftedBhattacharyya
from textons.descriptors.jets import jet, jet_reach
from textons.features.base import Extractor
from textons.features.counting import grey_region, joint_names, strips

Sigma: TypeAlias = Annotated[float, Meta(ge=0.5, le=4)]
ScaleCount: TypeAlias = Annotated[int, Meta(ge=1, le=16)]

_STEPS_PER_OCTAVE = 4
_OCTAVES = 4


class BIFColumns(Extractor, tag="bif-columns"):
    """Histograms of each pixel's basic image features at σ, 2σ, 4σ and 8σ.

    There is one histogram of 6⁴ bins for each base scale σ.

    Parameters
    ----------
    sigma : float
        The second base scale in pixels, or the only one if `n_scales` is 1.
    n_scales : int
        The number of base scales, a quarter of an octave apart.
    max_shift : int
        Two stacks of histograms are compared at their best alignment within this many steps.
    flatness : float
        ε. Above zero it adds the flat feature, which makes 7⁴ bins.

    References
    ----------
    Crosier and Griffin (2010). Using basic image features for texture classification.
    <https://doi.org/10.1007/s11263-009-0315-0>

    Examples
    --------
    >>> from textons import TextureFeatures
    >>> image = np.random.default_rng(0).random((64, 64))
    >>> TextureFeatures(BIFColumns(n_scales=1)).fit_transform([image]).shape
    (1, 1296)
    """

    sigma: Sigma = 1.0
    n_scales: ScaleCount = 8
    max_shift: Shift = 4
    flatness: Fraction = 0.0

    @property
    def blocks(self) -> tuple[Block, ...]:
        scales = tuple(self._scale(step) for step in range(self.n_scales))
        digits = joint_names(*[range(self._n_labels)] * _OCTAVES)
        codes = [code.replace("_", "") for code in digits]
        columns = joint_names([f"s{scale:.2f}" for scale in scales], codes)
        distance = ShiftedBhattacharyya(scales, self.max_shift)
        return (Block("bif", len(columns), distance, columns=columns),)

    def extract(self, picture: Picture) -> Features:
        self.check_parameters()
        steps = _STEPS_PER_OCTAVE * np.arange(_OCTAVES) + np.arange(self.n_scales)[:, None]
        region = grey_region(picture, jet_reach(self._scale(steps.max())))
        pixels = np.ascontiguousarray(region.pixels)
        distinct, columns = np.unique(steps, return_inverse=True)

        def count(rows: slice) -> Int64:
            labels = np.array([self.labels(pixels, self._scale(s), rows).ravel() for s in distinct])
            inside = None if region.mask is None else region.mask[rows].flatten()
            return column_counts(labels, columns.reshape(steps.shape), self._n_labels, inside)

        parts = [r for r in strips(*pixels.shape) if region.crop(r, slice(None)).inner_area(0)]
        counts = reduce(np.add, parallel_stream(count, parts))
        return [np.asarray(counts.reshape(1, -1) / counts[0].sum(), np.float32)]

    def labels(self, pixels: Float32, sigma: float, rows: slice = slice(None)) -> NDArray[np.uint8]:
        """Each pixel's feature at one scale.

        0 is slope, 1 dark blob, 2 light blob, 3 dark line, 4 light line, 5 saddle and 6 flat.
        """
        return basic_features(np.ascontiguousarray(jet(pixels, sigma, rows)), self.flatness)

    @property
    def _n_labels(self) -> int:
        return 7 if self.flatness else 6

    def _scale(self, step: int) -> float:
        return float(self.sigma * 2 ** ((step - (self.n_scales > 1)) / _STEPS_PER_OCTAVE))
