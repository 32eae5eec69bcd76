"""The wavelet multifractal spectrum (Xu, Yang, Ling and Ji 2010)."""

from typing import Annotated, Literal, TypeAlias

import cv2
import numpy as np
from msgspec import Meta

from textons._core.blocks import Block, Features
from textons._core.types import Float64
from textons._io.images.picture import Picture
from textons._kernels.counts import SHORTEST_MAP
from textons._kernels.wavelets import wavelet_spectra
from textons.classifiers.distances import SquaredEuclidean
from textons.features.base import Extractor
from textons.features.counting import grey_region, joint_names, mask_too_thin
from textons.features.mfs import SpectrumBins
from textons.features.views import Swatch, standardised

AngleCount: TypeAlias = Annotated[int, Meta(ge=1, le=180)]
WaveletLevels: TypeAlias = Annotated[int, Meta(ge=1, le=6)]
Binning: TypeAlias = Literal["logarithmic", "peak"]


class WaveletSpectrum(Extractor, tag="wavelet-spectrum"):
    """The box dimensions of wavelet magnitudes and leaders, averaged over rotations.

    Only the central square that every rotation fills is used. The approximation, each detail band
    and each level's leaders are cut into sets by magnitude, which gives (4·`levels` + 1)·`bins`
    values.

    Parameters
    ----------
    n_angles : int
        The number of rotations over 180°.
    levels : int
        The depth of the wavelet transform.
    bins : int
        The number of sets in each map.
    binning : {"logarithmic", "peak"}
        Logarithmic steps from 2⁻⁸ to 2 times the square's deviation, or equal steps from 0 to each
        map's own peak.

    References
    ----------
    Xu, Yang, Ling and Ji (2010), on the wavelet multifractal spectrum.

    Examples
    --------
    >>> from textons import TextureFeatures
    >>> image = np.random.default_rng(0).random((64, 64))
    >>> TextureFeatures(WaveletSpectrum(levels=2, bins=10)).fit_transform([image]).shape
    (1, 90)
    """

    n_angles: AngleCount = 8
    levels: WaveletLevels = 3
    bins: SpectrumBins = 26
    binning: Binning = "logarithmic"

    @property
    def minimum_side(self) -> int:
        return int(np.ceil(2**0.5 * SHORTEST_MAP * 2**self.levels))

    @property
    def blocks(self) -> tuple[Block, ...]:
        levels = range(1, self.levels + 1)
        details = joint_names([f"level{i}" for i in levels], ("horizontal", "vertical", "diagonal"))
        maps = ["approximation", *details, *(f"level{i}_leader" for i in levels)]
        columns = joint_names(maps, range(self.bins))
        return (Block("wmfs", len(columns), SquaredEuclidean(), columns=columns),)

    def extract(self, picture: Picture) -> Features:
        self.check_parameters()
        picture.require_side(self.minimum_side)
        swatch = grey_region(picture, 0)
        if min(swatch.pixels.shape) < self.minimum_side:
            swatch = grey_region(picture, self.minimum_side)
        squares = (self._square(swatch, 180 * k / self.n_angles) for k in range(self.n_angles))
        spectra = [self._spectrum(square) for square in squares if square.inner_area(0)]
        if not spectra:
            raise mask_too_thin(picture)
        return [np.asarray(np.mean(spectra, axis=0)[None], np.float32)]

    def _square(self, swatch: Swatch, degrees: float) -> Swatch:
        rows, columns = swatch.pixels.shape
        side = int(min(rows, columns) / 2**0.5) >> self.levels << self.levels
        centre = np.array([columns - 1, rows - 1]) / 2
        turn = cv2.getRotationMatrix2D(centre.tolist(), degrees, 1)
        turn[:, 2] += (side - 1) / 2 - centre
        size, mirrored = (side, side), cv2.BORDER_REFLECT
        pixels = np.asarray(cv2.warpAffine(swatch.pixels, turn, size, borderMode=mirrored), "f4")
        if swatch.mask is None:
            return Swatch(pixels, None)
        mask = cv2.warpAffine(swatch.mask.view(np.uint8), turn, size, flags=cv2.INTER_NEAREST)
        return Swatch(pixels, mask > 0)

    def _spectrum(self, square: Swatch) -> Float64:
        if self.binning == "logarithmic":
            (square,) = standardised([square])
        mask = np.ones(square.pixels.shape, bool) if square.mask is None else square.mask
        by_peak = self.binning == "peak"
        return wavelet_spectra(square.pixels, mask, self.levels, self.bins, by_peak).ravel()
