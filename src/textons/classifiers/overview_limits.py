"""Whether a picture is of the training images' kind, judged by its `Overview`."""

from typing import Self

import numpy as np

from textons._core.stage import Stage, fitted
from textons._core.types import Float32, Float64, Int64, Positive
from textons.classifiers.base import group_rows

FIGURES = (
    "brightness",
    "contrast",
    "grain_1",
    "grain_2",
    "grain_4",
    "grain_8",
    "colour",
    "red",
    "yellow",
)
#: The colourfulness of a grey picture, which keeps its logarithm finite.
GREY = 0.01

# Every class is allowed these deviations, so that a change of exposure or focus is no stranger.
_LEAST_DEVIATIONS = np.array([0.3, 0.12, 0.04, 0.04, 0.03, 0.03, 0.3, 0.05, 0.05])
# Until this many images say otherwise, a class is taken to vary by as much again.
_PRIOR_IMAGES = 3
# The limit, in deviations, where 95% of the training images keep within the usual.
_LEAST_LIMIT, _USUAL = 5.0, 2.8
# Where they spread further, the tails are long, and the limit grows this many times as fast.
_GROWTH = 3.0
_COLOURS = [6, 7, 8]
# A blank frame has under these shares of the brightness, contrast or grain of the lowest class.
_LEAST_SHARES = np.array([0.3, 0.35, 0.45])
_BLANK_STEEPNESS = 6.0
_LEAST_GRAIN = 0.02


class OverviewLimits(Stage, tag="overview-limits"):
    """Each class as a Gaussian with a shared covariance, and the lowest levels in training.

    The methods standardise a picture, so that to them a dark frame's noise is a fine texture.
    """

    means_: Float64 = fitted("classes 9")
    #: Turns gaps from a mean into independent deviations.
    whitening_: Float64 = fitted("9 9")
    limit_: Positive = fitted()
    lowest_: Float64 = fitted("3")

    def fit(self, overviews: Float32, codes: Int64) -> Self:
        """Learn from the training images' overviews and class numbers."""
        self.means_ = np.array([overviews[rows].mean(0, float) for rows in group_rows(codes)])
        gaps, least = overviews - self.means_[codes], np.diag(_LEAST_DEVIATIONS**2)
        freedom = len(codes) - len(self.means_) + _PRIOR_IMAGES
        covariance = least + (gaps.T @ gaps + _PRIOR_IMAGES * least) / freedom
        if np.allclose(overviews[:, _COLOURS[0]], np.log(GREY)):
            # A model of grey images takes colour ones for their grey.
            covariance[_COLOURS, _COLOURS] = 1e6
        self.whitening_ = np.linalg.cholesky(np.linalg.inv(covariance))
        usual = float(np.quantile(self._deviations(overviews, codes), 0.95))
        self.limit_ = _LEAST_LIMIT + _GROWTH * max(usual - _USUAL, 0)
        # One training image that is all but noise must not excuse noise.
        levels = [np.quantile(_levels(overviews[rows]), 0.25, axis=0) for rows in group_rows(codes)]
        self.lowest_ = np.min(levels, axis=0)
        return self

    def strangeness(self, overviews: Float32, codes: Int64) -> Float64:
        """For pictures given these classes: how far past a limit each lies; negative if within."""
        excesses = self._deviations(overviews, codes) - self.limit_
        shortfalls = (self.lowest_ + np.log(_LEAST_SHARES) - _levels(overviews)).max(axis=1)
        return np.asarray(np.maximum(excesses, _BLANK_STEEPNESS * shortfalls))

    def _deviations(self, overviews: Float32, codes: Int64) -> Float64:
        gaps = (overviews - self.means_[codes]) @ self.whitening_
        return np.asarray(np.linalg.norm(gaps, axis=1))


def _levels(overviews: Float32) -> Float64:
    """Log brightness, contrast and grain."""
    grain = np.maximum(np.abs(overviews[:, 2:6]).sum(axis=1), _LEAST_GRAIN)
    return np.column_stack([overviews[:, :2], np.log(grain)]).astype(np.float64)
