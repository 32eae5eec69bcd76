"""Whether a picture is of the training images' kind, judged by its `Overview`."""

from typing import Self

import numpy as np

from textons._core.stage import Stage, fitted
from textons._core.types import Float32, Float64, Int64, Positive
from textons.classifiers.base import group_rows

FIGURES = "brightness", "contrast", "grain_1", "grain_2", "grain_4", "grain_8", "colour"
#: The colourfulness of a grey picture, which keeps its logarithm finite.
GREY = 0.01

# Every class is allowed these deviations, so that a change of exposure or focus is no stranger.
_LEAST_DEVIATIONS = np.array([0.3, 0.12, 0.04, 0.04, 0.03, 0.03, 0.3])
# Until a few images say otherwise, a class is taken to vary by twice as much.
_PRIOR_IMAGES = 3
# The limit in deviations, unless this multiple of what most training images keep within is more.
_LEAST_LIMIT, _ALLOWANCE = 5.5, 2.7
# A blank frame has under this share of the brightness, contrast or grain of the lowest class.
_LEAST_SHARE = 0.3
_BLANK_STEEPNESS = 6.0
_LEAST_GRAIN = 0.02


class OverviewLimits(Stage, tag="overview-limits"):
    """Each class as a Gaussian with a shared covariance, and the lowest levels in training.

    The methods standardise a picture, so that to them a dark frame's noise is a fine texture.
    """

    means_: Float64 = fitted("classes 7")
    #: Turns gaps from a mean into independent deviations.
    whitening_: Float64 = fitted("7 7")
    limit_: Positive = fitted()
    lowest_: Float64 = fitted("3")

    def fit(self, overviews: Float32, codes: Int64) -> Self:
        """Learn from the training images' overviews and class numbers."""
        self.means_ = np.array([overviews[rows].mean(0, float) for rows in group_rows(codes)])
        gaps, least = overviews - self.means_[codes], np.diag(_LEAST_DEVIATIONS**2)
        freedom = len(codes) - len(self.means_) + _PRIOR_IMAGES
        covariance = least + (gaps.T @ gaps + _PRIOR_IMAGES * 4 * least) / freedom
        if np.allclose(overviews[:, -1], np.log(GREY)):
            # A model of grey images takes colour ones for their grey.
            covariance[-1, -1] = 1e6
        self.whitening_ = np.linalg.cholesky(np.linalg.inv(covariance))
        usual = float(np.quantile(self._deviations(overviews, codes), 0.95))
        self.limit_ = max(_LEAST_LIMIT, _ALLOWANCE * usual)
        # One training image that is all but noise must not excuse noise.
        levels = [np.quantile(_levels(overviews[rows]), 0.25, axis=0) for rows in group_rows(codes)]
        self.lowest_ = np.min(levels, axis=0)
        return self

    def strangeness(self, overviews: Float32, codes: Int64) -> Float64:
        """For pictures given these classes: how far past a limit each lies; negative if within."""
        excesses = self._deviations(overviews, codes) - self.limit_
        shortfalls = (self.lowest_ + np.log(_LEAST_SHARE) - _levels(overviews)).max(axis=1)
        return np.asarray(np.maximum(excesses, _BLANK_STEEPNESS * shortfalls))

    def _deviations(self, overviews: Float32, codes: Int64) -> Float64:
        gaps = (overviews - self.means_[codes]) @ self.whitening_
        return np.asarray(np.linalg.norm(gaps, axis=1))


def _levels(overviews: Float32) -> Float64:
    """Log brightness, contrast and grain."""
    grain = np.maximum(np.abs(overviews[:, 2:6]).sum(axis=1), _LEAST_GRAIN)
    return np.column_stack([overviews[:, :2], np.log(grain)]).astype(np.float64)
