"""How much two pictures still differ in their broad creases, once their fine detail is lined up.

A pattern on both pictures can decide the signs of the fine detail, and the pose with them. At that
pose it cancels in their difference, and two strangers' skin is left as unlike as ever. So the
difference grows with contrast, where a correlation would be taken in by the pattern.
"""

from typing import NamedTuple, Self, TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

from textons._core.errors import DataError
from textons._core.stage import Stage, fitted
from textons._core.types import Bools, Float32

SIDE = 32
#: `(SIDE, SIDE, 2)`: the band of the broad creases, and that of the relief an octave below.
Coarse: TypeAlias = NDArray[np.float16]

#: At 2 a pattern would cancel exactly, but a hairy hand would differ too much from itself.
_CONTRAST_POWER = 1.3
#: Haze takes the difference away too, so pairs that look hazy must agree better. These are the
#: weights of less contrast than usual, and of more of it than goes with the relief.
_FAINT_WEIGHT, _TILT_WEIGHT = 2, 2.5
#: How far below the median stranger a match lies: a constant, and a number of their deviations.
_LEAST_LEAD, _LEAD_DEVIATIONS = 0.25, 1.45
#: The fall in the difference over which the share of strangers falls by a factor e.
_SLOPE = 0.04
_CELLS, _LEAST_CELLS = 8, 8
_PLACES = np.indices((SIDE, SIDE), np.float32).T
_OUT_OF_VIEW = (np.nan,) * 4


class Comparison(NamedTuple):
    """Logarithms of what two pictures show where they overlap."""

    #: One less the correlation of the creases, times a power of their contrast.
    difference: float
    contrast: float
    #: The contrast of the creases over that of the relief.
    tilt: float


class CoarseLimit(Stage, tag="coarse-limit"):
    """Says how rare a comparison is among strangers whom a shared pattern has lined up."""

    #: The difference that can match at a rate of 0.1%.
    difference_: float = fitted()
    #: The medians of the fit's pairs.
    contrast_: float = fitted()
    tilt_: float = fitted()

    def fit(self, strangers: list[Comparison | None]) -> Self:
        """Learn from pairs of undamaged strangers."""
        if not (found := [pair for pair in strangers if pair is not None]):
            raise DataError("the images show too little skin to compare their creases")
        middle, self.contrast_, self.tilt_ = np.median(found, axis=0).tolist()
        # Only the lower side counts, since a few harsh pictures stretch the upper one.
        deviation = middle - float(np.quantile([pair.difference for pair in found], 0.16))
        self.difference_ = middle - _LEAST_LEAD - _LEAD_DEVIATIONS * deviation
        return self

    def rarity(self, pair: Comparison | None) -> float:
        """−log of the share of such strangers who differ as little."""
        if pair is None:
            return 0
        haze = _FAINT_WEIGHT * max(self.contrast_ - pair.contrast, 0)
        haze += _TILT_WEIGHT * max(pair.tilt - self.tilt_, 0)
        return float(np.log(1000) + (self.difference_ - pair.difference - haze) / _SLOPE)


def coarse_of(grey: Float32, inside: Bools) -> Coarse:
    """A picture's two bands, in per cent of its brightness. NaN where it is masked."""
    size = SIDE, SIDE
    smooth = cv2.GaussianBlur(grey, (0, 0), 0.55 * len(grey) / SIDE)
    shrunk = cv2.resize(smooth, size, interpolation=cv2.INTER_AREA)
    small = np.asarray(shrunk / (float(np.abs(shrunk).mean()) + 1e-30) * 100, np.float32)
    middle, low = (cv2.GaussianBlur(small, (0, 0), sigma) for sigma in (1.55, 2.7))
    # A second subtraction takes out the curve of the hand's shading as well as its slope.
    bands = [
        band - cv2.GaussianBlur(band, (0, 0), sigma)
        for band, sigma in ((small - middle, 1.8), (middle - low, 3.5))
    ]
    shown = cv2.resize(inside.astype(np.float32), size, interpolation=cv2.INTER_AREA) > 0.99
    return np.where(shown[..., None], np.dstack(bands), np.nan).astype(np.float16)


def compare(probe: Coarse, reference: Coarse, degrees: float, shifts: Float32) -> Comparison | None:
    """Compare two pictures cell by cell. None if too little of them overlaps.

    `shifts` is a grid of how far across and down, in sides, the probe lies from the reference
    once that is turned by `degrees`.
    """
    size = SIDE, SIDE
    places = _PLACES + SIDE * cv2.resize(cv2.GaussianBlur(shifts, (0, 0), 0.6), size)
    turn = cv2.getRotationMatrix2D(((SIDE - 1) / 2,) * 2, degrees, 1)
    first = cv2.remap(
        probe.astype(np.float32), places, None, cv2.INTER_LINEAR, borderValue=_OUT_OF_VIEW
    )
    second = cv2.warpAffine(reference.astype(np.float32), turn, size, borderValue=_OUT_OF_VIEW)
    both = np.isfinite(first) & np.isfinite(second)
    first, second = np.where(both, first, 0), np.where(both, second, 0)
    own, other, shared, seen = (
        cv2.resize(values, (_CELLS, _CELLS), interpolation=cv2.INTER_AREA).reshape(-1, 2)
        for values in (first * first, second * second, first * second, both.astype(np.float32))
    )
    counted = ((seen > 0.5) & (own * other > 0)).all(axis=1)
    if np.count_nonzero(counted) < _LEAST_CELLS:
        return None
    energies, products = (x[counted] / seen[counted] for x in (np.sqrt(own * other), shared))
    creases, relief = energies.T
    unlike = (1 - products[:, 0] / creases).clip(1e-6) * creases ** (_CONTRAST_POWER / 2)
    contrast = _log_middle(creases) / 2
    return Comparison(_log_middle(unlike), contrast, contrast - _log_middle(relief) / 2)


def _log_middle(cells: Float32) -> float:
    """Of the mean of the middle half, which leaves out both a hair and a shared stamp."""
    quarter = len(cells) // 4
    return float(np.log(np.sort(cells)[quarter:-quarter].mean()))
