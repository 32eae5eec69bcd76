"""Identification and verification figures from a table of scores."""

from dataclasses import dataclass

import numpy as np

from textons._core.errors import DataError
from textons._core.types import Float64, Int64
from textons.biometrics.error_rates import Tradeoff

_MOST_RANKS = 20
_CURVE_POINTS = 200


@dataclass(frozen=True, eq=False)
class Trials:
    """`(probes, classes)` scores, not finite where nothing was compared.

    `truths` holds each probe's class and `people` each class's person. `thresholds` broadcasts to
    the scores, if there are any.
    """

    scores: Float64
    truths: Int64
    people: Int64
    thresholds: Float64 | None = None


@dataclass(frozen=True)
class Performance:
    """Shares from 0 to 1. Intervals hold 95% of the figures when people are resampled.

    `cmc[r - 1]` is the share of probes whose class is among the best r, with ties counted against
    it. `det` lists false match and false non-match rates. The last two rates were measured at the
    calibrated thresholds, if there are any.
    """

    name: str
    classes: int
    probes: int
    rank1: float
    rank1_interval: tuple[float, float]
    eer: float
    eer_interval: tuple[float, float]
    eer_threshold: float
    cmc: list[float]
    det: list[tuple[float, float]]
    false_match_rate: float | None
    false_non_match_rate: float | None


def performance(name: str, trials: Trials, seed: int = 0, resamples: int = 500) -> Performance:
    """Every figure for the probes that were compared with their own class."""
    own = trials.scores[np.arange(len(trials.truths)), trials.truths]
    scores, truths = trials.scores[kept := np.isfinite(own)], trials.truths[kept]
    genuine = truths[:, None] == np.arange(scores.shape[1])
    impostor = np.isfinite(scores) & ~genuine
    if not impostor.any():
        raise DataError(f"{name}: at least two must be enrolled, and one of them probed")
    ranks = np.count_nonzero(scores >= own[kept, None], axis=1)
    classes = int(np.isfinite(scores).any(axis=0).sum())
    curve = Tradeoff.of_scores(own[kept], scores[impostor])
    equal = curve.equal_error()
    false_matches = false_non_matches = None
    if trials.thresholds is not None:
        accepted = (trials.scores > trials.thresholds)[kept]
        false_matches = float(accepted[impostor].mean())
        false_non_matches = float((~accepted[genuine]).mean())
    points = _curve_points(curve)
    intervals = _intervals(Trials(scores, truths, trials.people), ranks, curve, seed, resamples)
    return Performance(
        name,
        classes,
        len(ranks),
        float(np.mean(ranks == 1)),
        intervals[0],
        equal.rate,
        intervals[1],
        equal.threshold,
        [float(np.mean(ranks <= rank)) for rank in range(1, min(classes, _MOST_RANKS) + 1)],
        [(float(curve.false_matches[at]), float(curve.false_non_matches[at])) for at in points],
        false_matches,
        false_non_matches,
    )


def _curve_points(curve: Tradeoff) -> Int64:
    """Places on the curve that are evenly spread on the logarithm of either rate."""
    rates = np.geomspace(1 / len(curve.thresholds), 1, _CURVE_POINTS)
    by_matches = np.searchsorted(-curve.false_matches, -rates)
    by_misses = np.searchsorted(curve.false_non_matches, rates)
    return np.unique([0, *by_matches, *by_misses, len(curve.thresholds) - 1])


def _intervals(
    trials: Trials, ranks: Int64, curve: Tradeoff, seed: int, resamples: int
) -> list[tuple[float, float]]:
    """Of rank 1 and the EER. A pair counts as often as both of its people were drawn."""
    people = np.unique(trials.people, return_inverse=True)[1]
    count, probers = people.max() + 1, people[trials.truths]
    levels = curve.thresholds[_curve_points(curve)]
    rows, columns = np.nonzero(np.isfinite(trials.scores))
    places = np.searchsorted(levels, trials.scores[rows, columns], "right") - 1
    same = columns == trials.truths[rows]
    # Scores that share their people and level are resampled together.
    shape = count, count, 2, len(levels)
    keys = np.ravel_multi_index((probers[rows], people[columns], same, places), shape)
    cells, sizes = np.unique(keys, return_counts=True)
    first, second, kinds, places = np.unravel_index(cells, shape)
    bins, figures = kinds * len(levels) + places, []
    for drawn in np.random.default_rng(seed).multinomial(count, [1 / count] * count, resamples):
        weights = sizes * drawn[first] * np.where(first == second, 1, drawn[second])
        impostor, genuine = np.bincount(bins, weights, 2 * len(levels)).reshape(2, -1)
        if genuine.any() and impostor.any():
            equal = Tradeoff.of_counts(levels, genuine, impostor).equal_error()
            figures.append((np.average(ranks == 1, weights=drawn[probers]), equal.rate))
    return [(float(low), float(high)) for low, high in np.quantile(figures, [0.025, 0.975], 0).T]
