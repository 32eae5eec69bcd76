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

# The least deviation of each figure, so that a change of exposure or focus is not flagged.
_LEAST_DEVIATIONS = np.array([0.3, 0.12, 0.04, 0.04, 0.03, 0.03, 0.3, 0.05, 0.05])
# Until a few images say otherwise, a class is taken to vary more than the whole training set does.
_PRIOR_IMAGES, _PRIOR_GAIN = 3, 2
# The limit, in deviations, if 95% of the training images lie within `_USUAL` deviations.
_LEAST_LIMIT, _USUAL = 5.2, 2.3
# Where they spread further, the tails are long, and the limit grows this many times as fast.
_GROWTH = 3.0
_COLOURS = [6, 7, 8]
# A blank frame has under these shares of the brightness, contrast or grain of the lowest class.
_LEAST_SHARES = np.array([0.3, 0.35, 0.45])
_BLANK_STEEPNESS = 6.0
_LEAST_GRAIN = 0.02


class OverviewLimits(Stage, tag="overview-limits"):
    """Detects pictures whose brightness, contrast, grain or colour is unlike that in training.

    Each class's overviews are a Gaussian, with a covariance that all classes share. The lowest
    levels in training are kept too, to detect blank frames. This is needed because the methods
    standardise a picture, and so take a dark frame's noise for a fine texture.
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
        prior = least + _PRIOR_GAIN * np.diag(overviews.var(axis=0))
        covariance = least + (gaps.T @ gaps + _PRIOR_IMAGES * prior) / freedom
        if np.allclose(overviews[:, _COLOURS[0]], np.log(GREY)):
            # A model that was trained on grey images ignores colourfulness.
            covariance[_COLOURS, _COLOURS] = 1e6
        self.whitening_ = np.linalg.cholesky(np.linalg.inv(covariance))
        usual = float(np.quantile(self._deviations(overviews, codes), 0.95))
        self.limit_ = _LEAST_LIMIT + _GROWTH * max(usual - _USUAL, 0)
        # With the lower quartile, one nearly blank training image cannot let blank frames pass.
        levels = [np.quantile(_levels(overviews[rows]), 0.25, axis=0) for rows in group_rows(codes)]
        self.lowest_ = np.min(levels, axis=0)
        return self

    def strangeness(self, overviews: Float32, codes: Int64) -> Float64:
        """Return how far each picture lies past a limit of its given class; negative if within."""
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
