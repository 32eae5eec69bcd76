"""Fitting a comparer, with thresholds from people whom the fit has not seen.

People are dealt into four folds, and a fit is made without each pair of folds. Every two people
are then strangers together to some fit, so that every pair of hands gives impostor scores. The
guard's score learns nothing, so where it leads, nobody needs holding out.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from textons._core.blocks import as_row
from textons._core.errors import DataError
from textons._core.parallel import parallel_map
from textons._core.types import Bools, Float32, Float64, Int64
from textons._io.images.picture import Picture
from textons._run.runner import map_items, without_errors
from textons.biometrics.comparer import Comparer, best_of_sets, weighed_scores
from textons.biometrics.cues import Bytes, Cue
from textons.biometrics.degraded import MILD, degraded, moved
from textons.biometrics.guard import Guard
from textons.biometrics.likeness import Likeness, without_flat_parts
from textons.biometrics.samples import Numbers, evenly_spaced
from textons.biometrics.thresholds import ImpostorScores
from textons.biometrics.trait_weights import LeftOut
from textons.classifiers.base import group_rows, groups_per_class
from textons.evaluation.shared_extraction import extract_each

FOLDS = 4

_MOST_TEMPLATES = 10
# Methods that learn textons for each class get this many pools of hands as classes, so that the
# dictionaries of all the fits are equally large and their distances comparable.
_POOLS = 20
# A leading guard is slow, so each hand gives only as many probes as make about so many pairs.
_GUARDED_PAIRS = 100_000
_SHORTLIST_PICTURES = 600


class HeldOut(NamedTuple):
    """What the fusion of traits is learned from, by trait number, in impostor deviations."""

    #: The mean score of the same hand.
    leads: Float64
    #: `(traits, people, people)` scores of one person's probe against another's templates.
    impostors: Float64
    #: Makes the scores for leave-one-out weights.
    left_out: Callable[[], LeftOut]


@dataclass(frozen=True, eq=False)
class _Trial:
    """Images that play probes and references, under a fit to which they are strangers."""

    probe_rows: Int64
    reference_rows: Int64
    #: The `(probes, sets)` scores, of sets of places in `reference_rows` that are padded with −1.
    against: Callable[[Int64], Float32]


class _Pictures(Sequence[Picture]):
    """Pictures that are made when asked for."""

    def __init__(self, make: Callable[[int], Picture], rows: Sequence[int]) -> None:
        self._make, self._rows = make, rows

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, index: Any) -> Any:
        return self._make(self._rows[index])


def fit_comparer(
    comparer: Comparer,
    cue: Cue,
    guard: Guard | None,
    crops: Sequence[Picture],
    who: Numbers,
    seed: int,
    closed: bool,
) -> HeldOut:
    """Fit `comparer` to images in the order of their hands and visits.

    If `closed`, nobody is held out, each hand is a class with textons of its own, and no image is
    refused for being unlike the others.
    """
    count = who.people.max() + 1
    if count < (least := 2 if closed else FOLDS):
        raise DataError(f"a matcher needs images of at least {least} people, not {count}")
    members = group_rows(who.hands)
    pictures, comparer.likeness_ = crops, None
    if not closed:
        pictures = _Pictures(lambda row: without_flat_parts(crops[row]), range(len(crops)))
        comparer.likeness_ = Likeness().fit(pictures, len(members))
    comparer.guard_ = guard and guard.fit(pictures, who)

    size = min(int(np.quantile(list(map(len, members)), 0.5, method="lower")), _MOST_TEMPLATES)
    enrolled = np.concatenate([rows[:size] for rows in members])
    if guard is not None and guard.leads:
        most = np.clip(_GUARDED_PAIRS // (len(members) * len(enrolled)), 1, _MOST_TEMPLATES)
        probing = np.concatenate([rows[-most:] for rows in members])
        final = _fit_shortlist(cue, pictures, who.hands, seed)
        trials = [_guarded_trial(guard, pictures, probing, enrolled)]
    else:
        probing = np.concatenate([rows[-_MOST_TEMPLATES:] for rows in members])
        folds = (np.random.default_rng(seed).permutation(count) % FOLDS)[who.people]
        everyone, twos = np.ones(len(crops), np.bool_), combinations(range(FOLDS), 2)
        held = [everyone] if closed else [np.isin(folds, two) for two in twos]
        taught = [everyone] if closed else [~rows for rows in held] + [everyone]
        fits = _fit_cue(cue, pictures, who.hands, taught, seed, closed)
        final = fits[-1][0]
        trials = [
            _cue_trial(*fit, probing[unseen[probing]], enrolled[unseen[enrolled]])
            for fit, unseen in zip(fits, held, strict=False)
        ]
    comparer.cues_, comparer.weights_ = [final], np.ones(1)

    scores = _impostor_scores(trials, who, probing, size)
    firsts = np.array([rows[0] for rows in members])
    kinds = [np.outer(who.traits[probing] == t, who.traits[firsts] == t) for t in set(who.traits)]
    compared = np.isfinite(scores[-1][np.unique(who.hands[probing], return_index=True)[1]])
    pairs = int(np.count_nonzero(compared | compared.T)) // 2
    comparer.impostors_ = ImpostorScores().fit(scores, kinds, pairs)

    genuine, traits = _genuine_scores(trials, who)
    leads = comparer.impostors_.standardise(genuine, 1)
    between = np.full((who.traits.max() + 1, count, count), np.nan)
    for kind in kinds:
        rows, columns = np.nonzero(kind)
        left, right = probing[rows], firsts[columns]
        between[who.traits[left], who.people[left], who.people[right]] = scores[-1][kind]
    # A trait with one image a hand has no lead to measure, and counts as a weak one.
    sums, counts = (np.bincount(traits, x, len(between)) for x in (leads, None))
    left_out = partial(_left_out, trials, who, probing, comparer.impostors_)
    return HeldOut((sums + 1) / (counts + 1), between, left_out)


def _fit_cue(
    cue: Cue,
    pictures: Sequence[Picture],
    hands: Int64,
    taught: list[Bools],
    seed: int,
    closed: bool,
) -> list[tuple[Cue, Bytes]]:
    """For each set of training images, the fitted cue and its templates of all the images."""
    pools = len(hands) if closed else min(_POOLS, *(len(set(hands[rows])) for rows in taught))
    trainings = taught if cue.extractor.learns else taught[-1:]

    def fit_extractor(rows: Bools) -> Cue:
        fit, codes = cue.fresh(), np.unique(hands[rows], return_inverse=True)[1] % pools
        images = _Pictures(pictures.__getitem__, np.flatnonzero(rows).tolist())
        fit.extractor_ = cue.extractor.fresh().fit(images, codes, seed)
        return fit

    fits = parallel_map(fit_extractor, trainings, "Learning")
    extractors = [fit.extractor_ for fit in fits]

    def describe(row: int) -> list[Float32]:
        return list(map(as_row, extract_each(extractors, pictures[row])))

    described = without_errors(map_items(describe, range(len(pictures)), "Describing images"))

    def finish(index: int) -> tuple[Cue, Bytes]:
        rows, own = np.array([image[index] for image in described]), trainings[index]
        return fits[index].learn(rows[own], hands[own]), fits[index].pack(rows)

    return parallel_map(finish, range(len(fits)), "Normalising") * (len(taught) // len(trainings))


def _fit_shortlist(cue: Cue, pictures: Sequence[Picture], hands: Int64, seed: int) -> Cue:
    """Fit a cue to some pictures and to moved and degraded copies, so that it overlooks both."""
    chosen = evenly_spaced(len(pictures), _SHORTLIST_PICTURES)
    damages = [moved, moved, moved, *MILD]

    def make(number: int) -> Picture:
        picture = pictures[int(chosen[number // 2])]
        damage = damages[number // 2 % len(damages)]
        return degraded(picture, damage, number) if number % 2 else picture

    both, everyone = _Pictures(make, range(2 * len(chosen))), np.ones(2 * len(chosen), np.bool_)
    return _fit_cue(cue, both, hands[chosen].repeat(2), [everyone], seed, False)[0][0]


def _cue_trial(cue: Cue, templates: Bytes, probe_rows: Int64, reference_rows: Int64) -> _Trial:
    sides = [templates[probe_rows]], [templates[reference_rows]]
    return _Trial(
        probe_rows, reference_rows, lambda s: weighed_scores([cue], np.ones(1), *sides, s)
    )


def _guarded_trial(
    guard: Guard, pictures: Sequence[Picture], probe_rows: Int64, reference_rows: Int64
) -> _Trial:
    used = np.union1d(probe_rows, reference_rows)
    packed = without_errors(
        map_items(lambda row: guard.pack(pictures[row]), used.tolist(), "Describing")
    )
    parts = np.frombuffer(b"".join(packed), np.uint8).reshape(len(used), -1)
    probes, references = (parts[np.searchsorted(used, x)] for x in (probe_rows, reference_rows))
    # The coarse difference would cut off the tail of clean strangers, which thresholds extend.
    pairs = guard.pairwise(probes, references, fine_only=True)
    return _Trial(probe_rows, reference_rows, lambda sets: best_of_sets(pairs, sets))


def _genuine_scores(trials: list[_Trial], who: Numbers) -> tuple[Float32, Int64]:
    """The held-out scores of one hand's images, across visits if it has several; and the traits."""
    several_visits = groups_per_class(who.hands, who.visits) > 1

    def compare(trial: _Trial) -> tuple[Float32, Int64]:
        left, right = trial.probe_rows[:, None], trial.reference_rows
        later = (who.visits[left] != who.visits[right]) | ~several_visits[who.hands[left]]
        same = (who.hands[left] == who.hands[right]) & (left != right) & later
        scores = trial.against(np.arange(len(right))[:, None])
        return scores[same], who.traits[trial.probe_rows[np.nonzero(same)[0]]]

    scores, traits = zip(*parallel_map(compare, trials), strict=True)
    return np.concatenate(scores), np.concatenate(traits)


def _left_out(
    trials: list[_Trial], who: Numbers, probing: Int64, impostors: ImpostorScores
) -> LeftOut:
    scores = np.full((len(probing), who.people.max() + 1), np.nan)

    def against(trial: _Trial, members: Bools) -> Float64:
        """Against the references that each row of `members` marks; NaN if it marks none."""
        sizes = members.sum(axis=1)
        most = np.arange(impostors.most_templates)
        sets = np.argsort(~members, axis=1, kind="stable")[:, : len(most)]
        filled = np.maximum(sizes, 1)
        found = trial.against(np.where(most[: sets.shape[1]] < filled[:, None], sets, -1))
        return np.where(sizes > 0, impostors.standardise(found, filled), np.nan)

    for trial in trials:
        probes, references = trial.probe_rows, trial.reference_rows
        rows, hands = np.searchsorted(probing, probes), who.hands[references]
        owners = references[np.unique(hands, return_index=True)[1]]
        found = against(trial, who.hands[owners, None] == hands)
        probe, owner = np.nonzero(who.traits[probes, None] == who.traits[owners])
        scores[rows[probe], who.people[owners[owner]]] = found[probe, owner]
        others = (who.hands[probes, None] == hands) & (probes[:, None] != references)
        scores[rows, who.people[probes]] = against(trial, others).diagonal()
    return LeftOut(scores, who.people[probing], who.traits[probing])


def _impostor_scores(trials: list[_Trial], who: Numbers, probing: Int64, size: int) -> Float32:
    """`(size, probes, hands)` scores against each stranger's first 1, 2, … templates; else NaN."""
    scores = np.full((size, len(probing), who.hands.max() + 1), np.nan, np.float32)

    def compare(trial: _Trial) -> Float32:
        hands = who.hands[trial.reference_rows]
        starts, counts = np.unique(hands, return_index=True, return_counts=True)[1:]
        places, sizes = np.arange(size), np.arange(1, size + 1)[:, None]
        sets = np.where(places < np.minimum(sizes, counts)[..., None], starts[:, None] + places, -1)
        found = trial.against(sets.reshape(-1, size)).reshape(-1, size, len(starts))
        own = who.people[trial.probe_rows, None] == who.people[trial.reference_rows[starts]]
        return np.where(own[:, None] | (counts < sizes), np.nan, found).swapaxes(0, 1)

    for trial, found in zip(trials, parallel_map(compare, trials, "Calibrating"), strict=True):
        rows = np.searchsorted(probing, trial.probe_rows)
        scores[:, rows[:, None], np.unique(who.hands[trial.reference_rows])] = found
    return scores
