"""The wavelet multifractal spectrum (Xu, Yang, Ling and Ji 2010)."""

from typing import Annotated, Literal, TypeAlias

import cv2
import numpy as np
from msgspec import Meta

from textons._core.blocks import Block, Features
from textons._core.types import Float64
from textons.classifiers.distances import SquaredEuclidean
from textons.descriptors.wavelets import wavelet_leaders, wavelet_transform
from textons.features.base import Extractor
from textons.features.counting import counted, grey_region, joint_names, mask_too_thin
from textons.features.mfs import SHORTEST_MAP, UNLABELLED, SpectrumBins, box_dimensions
from textons.features.views import Region, standardised
from textons.io.picture import Picture

AngleCount: TypeAlias = Annotated[int, Meta(ge=1, le=180)]
WaveletLevels: TypeAlias = Annotated[int, Meta(ge=1, le=6)]
Binning: TypeAlias = Literal["logarithmic", "peak"]

# Filtering a constant leaves rounding noise below this share of it, which is not texture.
_NOISE = 2e-6
_FAINTEST, _OCTAVES = 2.0**-8, 9


class WaveletSpectrum(Extractor):
    """Box dimensions of wavelet magnitudes and leaders, averaged over `n_angles` rotations.

    Only the central square that every rotation fills is used. The approximation, each detail band
    and each level's leaders are cut into `bins` sets: `logarithmic` steps from 2⁻⁸ to 2 times the
    square's deviation, or equal steps from 0 to each map's own `peak`.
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
        region = grey_region(picture, 0)
        if min(region.pixels.shape) < self.minimum_side:
            region = grey_region(picture, self.minimum_side)
        squares = (self._square(region, 180 * k / self.n_angles) for k in range(self.n_angles))
        spectra = [self._spectrum(square) for square in squares if square.inner_area(0)]
        if not spectra:
            raise mask_too_thin(picture)
        return [np.asarray(np.mean(spectra, axis=0)[None], np.float32)]

    def _square(self, region: Region, degrees: float) -> Region:
        rows, columns = region.pixels.shape
        side = int(min(rows, columns) / 2**0.5) >> self.levels << self.levels
        centre = np.array([columns - 1, rows - 1]) / 2
        turn = cv2.getRotationMatrix2D(centre.tolist(), degrees, 1)
        turn[:, 2] += (side - 1) / 2 - centre
        size, mirrored = (side, side), cv2.BORDER_REFLECT
        pixels = np.asarray(cv2.warpAffine(region.pixels, turn, size, borderMode=mirrored), "f4")
        if region.mask is None:
            return Region(pixels, None)
        mask = cv2.warpAffine(region.mask.view(np.uint8), turn, size, flags=cv2.INTER_NEAREST)
        return Region(pixels, mask > 0)

    def _spectrum(self, square: Region) -> Float64:
        if self.binning == "logarithmic":
            (square,) = standardised([square])
        approximation, details = wavelet_transform(square.pixels, self.levels)
        maps = [approximation, *(band for bands in details for band in bands)]
        noise = _NOISE * float(np.abs(approximation).max())
        spectra = []
        for magnitudes in map(np.abs, maps + wavelet_leaders(details)):
            step = len(square.pixels) // len(magnitudes)
            centres = slice(step // 2, None, step)
            inside = square.crop(centres, centres).mask
            if self.binning == "logarithmic":
                # Dividing by the step undoes the transform's gain of 2 a level.
                shares = np.log2(np.maximum(magnitudes / (step * _FAINTEST), 1)) / _OCTAVES
            else:
                peak = float(counted(magnitudes, inside).max(initial=0))
                shares = magnitudes * (1 / peak if peak > max(noise, 1e-30) else 0.0)
            labels = np.minimum(shares * self.bins, self.bins - 1).astype(np.uint8)
            if inside is not None:
                labels[~inside] = UNLABELLED
            spectra.append(box_dimensions(labels, self.bins))
        return np.concatenate(spectra)
