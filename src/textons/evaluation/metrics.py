"""Rates of success, with intervals that count each image, and each group, only once."""

from typing import NamedTuple

import numpy as np

from textons._core.types import Bools, Float64, Int64

_Z_95 = 1.959964
# Images that train each other's models are right and wrong together. Under shuffled labels, this
# much extra variance restores the coverage of the nearest-neighbour rule, where that is strong.
_REUSE_VARIANCE = 0.6
_UNEVEN_RATIO = 1.25


class Rate(NamedTuple):
    """A share from 0 to 1, and its 95% confidence interval."""

    value: float
    interval: tuple[float, float]


def success_rate(
    right: Float64,
    images: Int64,
    units: Int64,
    strata: Int64 | None = None,
    *,
    added: float = 0.0,
    reuse: float = 0.0,
) -> Rate:
    """The mean of `right`, or with `strata` the mean of their means.

    Each entry is one test of an image, which belongs to a unit. The interval is Wilson's at an
    effective number of tests, found from the variance of resampling whole units (in closed form)
    plus `added`. That number never exceeds the distinct images, however often they were tested,
    and falls to the number of units when there are too few errors to show how they cluster.
    `reuse` is the share of the other tests for which a tested image served in training.
    """
    strata = np.zeros(len(right), np.int64) if strata is None else _renumbered(strata)
    sizes = np.bincount(strata)
    means = np.bincount(strata, right) / sizes
    value = float(means.mean())
    weights = 1 / (sizes[strata] * len(sizes))
    units = _renumbered(units)
    image_count, unit_count = (
        1 / float(np.sum(np.bincount(owners, weights) ** 2)) for owners in (images, units)
    )
    residuals = np.bincount(units, weights * (right - means[strata]))
    variance = float(residuals @ residuals) * len(residuals) / max(len(residuals) - 1, 1) + added
    # As if a quarter of a unit had gone the other way.
    doubt = 0.25 / unit_count
    effective = (value * (1 - value) + doubt) / (variance + doubt / unit_count)
    effective = min(effective, image_count if len(residuals) > 1 else 1)
    return Rate(value, _wilson(value, effective / (1 + _REUSE_VARIANCE * reuse)))


def area_under_roc(scores: Float64, positive: Bools) -> float:
    """The chance that a positive outscores a negative, with a tie as half."""
    negatives = np.sort(scores[~positive])
    below = (np.searchsorted(negatives, scores[positive], side) for side in ("left", "right"))
    return float(np.mean(list(below)) / len(negatives))


def are_uneven(codes: Int64) -> bool:
    """Whether the classes that occur differ enough in size for plain accuracy to mislead."""
    sizes = np.unique(codes, return_counts=True)[1]
    return bool(sizes.max() > _UNEVEN_RATIO * sizes.min())


def _renumbered(numbers: Int64) -> Int64:
    return np.unique(numbers, return_inverse=True)[1]


def _wilson(share: float, count: float) -> tuple[float, float]:
    pull = _Z_95**2 / count
    centre = (share + pull / 2) / (1 + pull)
    reach = (pull * share * (1 - share) + pull**2 / 4) ** 0.5 / (1 + pull)
    return min(max(centre - reach, 0.0), share), max(min(centre + reach, 1.0), share)
