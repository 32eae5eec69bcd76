"""Fitting a comparer, with weights and thresholds from people whom the fit has not seen.

People are dealt into four folds, and a fit is made without each pair of folds. Every two people
are then strangers together to some fit, so that every pair of hands gives impostor scores.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import numpy as np

from textons._core.blocks import as_row
from textons._core.errors import DataError
from textons._core.parallel import spread
from textons._core.types import Bools, Float32, Float64, Int64
from textons.classifiers.base import group_rows, groups_per_class
from textons.io.picture import for_each_image
from textons.tasks.biometrics.comparer import Comparer, Templates, weighed_scores
from textons.tasks.biometrics.cues import Bytes, Cue
from textons.tasks.biometrics.error_rates import equal_error
from textons.tasks.biometrics.regions import Crops
from textons.tasks.biometrics.samples import Numbers
from textons.tasks.biometrics.thresholds import ImpostorScores

FOLDS = 4

_MOST_TEMPLATES = 10
# Methods that learn textons for each class get this many pools of hands as classes, so that the
# dictionaries of all the fits are equally large and their distances comparable.
_POOLS = 20
# The second cue's weight, both cues in impostor deviations. The first is the usual one.
_SECOND_WEIGHTS = (0.35, 0.0, 0.15, 0.7, 1.5)


class HeldOut(NamedTuple):
    """What the fusion of traits is learned from, by trait number, in impostor deviations."""

    #: The mean score of the same hand.
    leads: Float64
    #: `(traits, people, people)` scores of one person's probe against another's templates.
    impostors: Float64


@dataclass(frozen=True, eq=False)
class _Trial:
    """The images that play probes and references, and a fit to which they are strangers."""

    cues: list[Cue]
    probe_rows: Int64
    reference_rows: Int64
    probes: Templates
    references: Templates


def fit_comparer(
    comparer: Comparer, cues: Sequence[Cue], crops: Crops, who: Numbers, seed: int, closed: bool
) -> HeldOut:
    """Fit `comparer` to images in the order of their hands and visits.

    If `closed`, nobody is held out, and each hand is a class with textons of its own.
    """
    count = who.people.max() + 1
    if count < (least := 2 if closed else FOLDS):
        raise DataError(f"a matcher needs images of at least {least} people, not {count}")
    folds = (np.random.default_rng(seed).permutation(count) % FOLDS)[who.people]
    everyone = np.ones(len(crops), np.bool_)
    held = [everyone] if closed else [np.isin(folds, two) for two in combinations(range(FOLDS), 2)]
    taught = [everyone] if closed else [~rows for rows in held] + [everyone]
    by_cue = [_fit_cue(cue, crops, who.hands, taught, seed, closed) for cue in cues]

    members = group_rows(who.hands)
    size = min(int(np.quantile(list(map(len, members)), 0.5, method="lower")), _MOST_TEMPLATES)
    probing = np.concatenate([rows[-_MOST_TEMPLATES:] for rows in members])
    enrolled = np.concatenate([rows[:size] for rows in members])
    trials = []
    for fit, unseen in enumerate(held):
        sides = probing[unseen[probing]], enrolled[unseen[enrolled]]
        probes, references = ([fits[fit][1][rows] for fits in by_cue] for rows in sides)
        trials.append(_Trial([fits[fit][0] for fits in by_cue], *sides, probes, references))

    comparer.cues_ = [fits[-1][0] for fits in by_cue]
    comparer.weights_, genuine, traits = _cue_weights(trials, who)
    scores = _impostor_scores(trials, comparer.weights_, who, probing, size)
    firsts = np.array([rows[0] for rows in members])
    kinds = [np.outer(who.traits[probing] == t, who.traits[firsts] == t) for t in set(who.traits)]
    compared = np.isfinite(scores[-1][np.unique(who.hands[probing], return_index=True)[1]])
    pairs = int(np.count_nonzero(compared | compared.T)) // 2
    comparer.impostors_ = ImpostorScores().fit(scores, kinds, pairs)

    leads = comparer.impostors_.standardise(genuine, 1)
    between = np.full((who.traits.max() + 1, count, count), np.nan)
    for kind in kinds:
        rows, columns = np.nonzero(kind)
        left, right = probing[rows], firsts[columns]
        between[who.traits[left], who.people[left], who.people[right]] = scores[-1][kind]
    # A trait with one image a hand has no lead to measure, and counts as a weak one.
    sums, counts = (np.bincount(traits, x, len(between)) for x in (leads, None))
    return HeldOut((sums + 1) / (counts + 1), between)


def _fit_cue(
    cue: Cue, crops: Crops, hands: Int64, taught: list[Bools], seed: int, closed: bool
) -> list[tuple[Cue, Bytes]]:
    """For each set of training images, the fitted cue and its templates of all the images."""
    pools = len(hands) if closed else min(_POOLS, *(len(set(hands[rows])) for rows in taught))
    trainings = taught if cue.extractor.learns else taught[-1:]

    def fit_extractor(rows: Bools) -> Cue:
        fit, codes = cue.fresh(), np.unique(hands[rows], return_inverse=True)[1] % pools
        images = crops.subset(np.flatnonzero(rows).tolist())
        fit.extractor_ = cue.extractor.fresh().fit(images, codes, seed)
        return fit

    fits = spread(fit_extractor, trainings, "Learning")
    extractors = [fit.extractor_ for fit in fits]

    def describe(row: int) -> list[Float32]:
        return list(map(as_row, extractors[0].extract_each(extractors, crops[row])))

    described = for_each_image(describe, range(len(crops)), "Describing images")

    def finish(index: int) -> tuple[Cue, Bytes]:
        rows, own = np.array([image[index] for image in described]), trainings[index]
        return fits[index].learn(rows[own], hands[own]), fits[index].pack(rows)

    return spread(finish, range(len(fits)), "Normalising") * (len(taught) // len(trainings))


def _cue_weights(trials: list[_Trial], who: Numbers) -> tuple[Float64, Float32, Int64]:
    """The cues' weights, and under them the held-out genuine scores with their traits."""
    several_visits = groups_per_class(who.hands, who.visits) > 1

    def compare(trial: _Trial) -> tuple[Float32, Float32, Int64]:
        left, right = trial.probe_rows[:, None], trial.reference_rows
        later = (who.visits[left] != who.visits[right]) | ~several_visits[who.hands[left]]
        same = (who.hands[left] == who.hands[right]) & (left != right) & later
        parts = zip(trial.cues, trial.probes, trial.references, strict=True)
        scores = np.array([cue.pairwise(probes, references) for cue, probes, references in parts])
        strangers = scores[:, who.people[left] != who.people[right]]
        traits = who.traits[trial.probe_rows[np.nonzero(same)[0]]]
        return scores[:, same], strangers[:, :: 1 + strangers.shape[1] // 50_000], traits

    genuine, impostor, traits = (
        np.concatenate(parts, axis=-1) for parts in zip(*spread(compare, trials), strict=True)
    )
    weights = np.ones(1)
    if len(genuine) == 2:
        units = 1 / np.maximum(impostor.std(axis=1, dtype=np.float64), 1e-9)
        options = [units * (1, second) for second in _SECOND_WEIGHTS]
        weights = options[0]
        if len(traits):
            rates = [equal_error(option @ genuine, option @ impostor).rate for option in options]
            # The errors come from few hands, so only a clear gain is believed.
            if min(rates) < 0.9 * rates[0] - 0.002:
                weights = options[int(np.argmin(rates))]
    return weights, np.asarray(weights @ genuine, np.float32), traits


def _impostor_scores(
    trials: list[_Trial], weights: Float64, who: Numbers, probing: Int64, size: int
) -> Float32:
    """`(size, probes, hands)` scores against each stranger's first 1, 2, … templates; else NaN."""
    scores = np.full((size, len(probing), who.hands.max() + 1), np.nan, np.float32)

    def compare(trial: _Trial) -> Float32:
        hands = who.hands[trial.reference_rows]
        starts, counts = np.unique(hands, return_index=True, return_counts=True)[1:]
        places, sizes = np.arange(size), np.arange(1, size + 1)[:, None]
        sets = np.where(places < np.minimum(sizes, counts)[..., None], starts[:, None] + places, -1)
        found = weighed_scores(
            trial.cues, weights, trial.probes, trial.references, sets.reshape(-1, size)
        ).reshape(-1, size, len(starts))
        own = who.people[trial.probe_rows, None] == who.people[trial.reference_rows[starts]]
        return np.where(own[:, None] | (counts < sizes), np.nan, found).swapaxes(0, 1)

    for trial, found in zip(trials, spread(compare, trials, "Calibrating"), strict=True):
        rows = np.searchsorted(probing, trial.probe_rows)
        scores[:, rows[:, None], np.unique(who.hands[trial.reference_rows])] = found
    return scores
