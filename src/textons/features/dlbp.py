"""Dominant local binary patterns and their Gabor supplement (Liao, Law and Chung 2009)."""

from collections.abc import Sequence
from functools import cache
from typing import Annotated, ClassVar, Self, TypeAlias

import numpy as np
from msgspec import Meta

from textons._backends.convolution import FilterBank
from textons._core.blocks import Block, Features
from textons._core.errors import ParameterError
from textons._core.stage import fitted
from textons._core.types import Int64
from textons._io.images.picture import ImageSource, Picture
from textons._run.runner import map_images, without_errors
from textons.classifiers.distances import ChiSquare
from textons.descriptors.patterns import MOST_CODE_POINTS, Ring
from textons.features.base import Extractor
from textons.features.counting import PIXELS_AT_ONCE, as_histogram, counted, grey_region
from textons.features.lbp import RingHistograms
from textons.features.views import standardised, tiles

Coverage: TypeAlias = Annotated[float, Meta(gt=0, le=1)]
Frequencies: TypeAlias = Annotated[
    tuple[Annotated[float, Meta(ge=0.02, le=0.5)], ...], Meta(min_length=1, max_length=32)
]

FREQUENCIES = 0.1, 0.1585, 0.252, 0.4


class DominantLBP(RingHistograms, tag="dominant-lbp"):
    """The frequencies of an image's K commonest local binary patterns, in falling order.

    Which patterns they are does not count. Patterns that differ by a rotation are one, and P is at
    most 24. There is one block a ring.

    Parameters
    ----------
    points : int or tuple of int
        The number of samples P on each ring. By default 8 for each pixel of radius, up to 24.
    radius : float or tuple of float
        Each ring's radius in pixels. Tuples are paired in order, and a single value serves every
        ring.
    coverage : float
        K is the mean, over the training images, of the fewest patterns that make up this fraction
        of the image, rounded up.

    Attributes
    ----------
    kept_ : int64 array of shape (rings,)
        Each ring's K.

    References
    ----------
    Liao, Law and Chung (2009). Dominant local binary patterns for texture classification.

    Examples
    --------
    >>> from textons import TextureFeatures
    >>> stripes = np.indices((10, 10))[1] % 2 * 1.0
    >>> TextureFeatures(DominantLBP(8, 1)).fit_transform([stripes]).tolist()
    [[0.5, 0.5]]
    """

    coverage: Coverage = 0.8

    kept_: Int64 = fitted("rings")

    prefix: ClassVar[str] = "dlbp"

    @property
    def learns(self) -> bool:
        return True

    def check_parameters(self) -> None:
        if max(ring.points for ring in self.rings) > MOST_CODE_POINTS:
            raise ParameterError(f"dominant patterns can have at most {MOST_CODE_POINTS} points")

    def fit(self, images: Sequence[ImageSource], codes: Int64, seed: int = 0) -> Self:
        def fewest(picture: Picture) -> list[np.intp]:
            sums = [self._falling_counts(picture, ring).cumsum() for ring in self.rings]
            return [np.searchsorted(each / each[-1], self.coverage) + 1 for each in sums]

        needed = without_errors(map_images(fewest, images, "Counting patterns"))
        self.kept_ = np.ceil(np.mean(needed, axis=0)).astype(np.int64)
        return self

    def ring_columns(self, ring: Ring) -> tuple[str, ...]:
        return tuple(f"rank{rank + 1}" for rank in range(self.kept_[self.rings.index(ring)]))

    def extract(self, picture: Picture) -> Features:
        shares = [np.zeros((1, kept), np.float32) for kept in self.kept_]
        for row, ring in zip(shares, self.rings, strict=True):
            found = as_histogram(self._falling_counts(picture, ring))[:, : row.size]
            row[:, : found.size] = found
        return shares

    def check_state(self) -> None:
        self.check_parameters()
        # P bits have fewer than 2·2ᴾ / P patterns that differ by more than a rotation.
        limits = [2 ** (ring.points + 1) // ring.points for ring in self.rings]
        if len(self.kept_) != len(limits) or self.kept_.min() < 1 or (self.kept_ > limits).any():
            raise ValueError("the numbers of dominant patterns do not match the rings")

    def _falling_counts(self, picture: Picture, ring: Ring) -> Int64:
        # Few of the 2²⁴ patterns occur, so only those seen are kept.
        seen, counts = np.empty(0, np.int32), np.empty(0, np.int64)
        for pixels, inside in self.ring_tiles(picture, ring):
            codes = counted(ring.rotation_classes(pixels), inside)
            found, times = np.unique(codes, return_counts=True)
            if not len(seen):
                seen, counts = found, times
                continue
            places = np.searchsorted(seen, found)
            known = np.append(seen, -1)[places] == found
            counts[places[known]] += times[known]
            seen = np.insert(seen, places[~known], found[~known])
            counts = np.insert(counts, places[~known], times[~known])
        return np.sort(counts)[::-1]


class CircularGabor(Extractor, tag="circular-gabor"):
    """The mean response magnitudes in circular frequency bands, scaled to sum to 1.

    The bands are exp(−(ρ − F)² / 2s²), where ρ is the radial frequency and s = F / 4. They
    supplement `DominantLBP`.

    Parameters
    ----------
    frequencies : tuple of float
        Each band's centre F, in cycles a pixel.

    References
    ----------
    Liao, Law and Chung (2009). Dominant local binary patterns for texture classification.

    Examples
    --------
    >>> from textons import TextureFeatures
    >>> image = np.random.default_rng(0).random((64, 64))
    >>> TextureFeatures(CircularGabor()).fit_transform([image]).shape
    (1, 4)
    """

    frequencies: Frequencies = FREQUENCIES

    @property
    def blocks(self) -> tuple[Block, ...]:
        columns = tuple(f"f{frequency:g}" for frequency in self.frequencies)
        return (Block("ngf", len(columns), ChiSquare(), columns=columns),)

    def extract(self, picture: Picture) -> Features:
        self.check_parameters()
        bank, margin = _circular_bank(tuple(self.frequencies))
        (region,) = standardised([grey_region(picture, margin)])
        sums = np.zeros(len(self.frequencies) + len(self.frequencies) % 2)
        inner = slice(margin, -margin)
        for tile in tiles(region.padded(margin), margin, 1, PIXELS_AT_ONCE):
            rows, columns = (side - 2 * margin for side in tile.pixels.shape)
            inside = tile.crop(inner, inner).mask
            bands = (pair[..., half] for pair in bank.responses(tile.pixels) for half in (0, 1))
            sums += [np.abs(counted(band[:rows, :columns], inside)).sum() for band in bands]
        sums = sums[: len(self.frequencies)]
        return [as_histogram(sums if sums.any() else np.ones_like(sums))]


@cache
def _circular_bank(frequencies: tuple[float, ...]) -> tuple[FilterBank, int]:
    """The filters, cut where the widest envelope is at about four deviations, and their reach."""
    margin = round(2.4 / min(frequencies))
    axis = np.fft.fftfreq(8 * margin)
    centres = np.array(frequencies)[:, None, None]
    gains = np.exp(-8 * (np.hypot(axis[:, None], axis) / centres - 1) ** 2)
    taps = np.arange(-margin, margin + 1)
    return FilterBank(np.fft.ifft2(gains).real[:, taps[:, None], taps]), margin
