"""Templates in memory, and the decisions about a person who presents some more."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from scipy.special import ndtri

from textons._core.types import Bools, Float64, Int64
from textons.biometrics.comparer import Comparer, Effort, Templates
from textons.biometrics.matcher import Matcher
from textons.biometrics.samples import UNNAMED
from textons.classifiers.base import group_rows

#: One person's probes, by trait.
Attempt: TypeAlias = Mapping[str, Templates]


@dataclass(frozen=True)
class Decision:
    """Whether an attempt matches `subject`, as it does if `score` exceeds `threshold`.

    Both are in deviations of strangers' scores. `false_match_rate` is the most that
    a stranger's chance of passing should be: as this subject, or in a search as anyone.
    `extrapolated` says that a comparison's share of that rate is below what was calibrated.
    """

    subject: str
    match: bool
    score: float
    threshold: float
    false_match_rate: float
    traits: tuple[str, ...]
    extrapolated: bool


@dataclass(frozen=True, eq=False)
class _Shelf:
    """The templates that probes of one trait meet, in sets no larger than were calibrated."""

    comparer: Comparer
    templates: Templates
    #: Rows of templates, padded with −1, in the order of their owners.
    sets: Int64
    owners: Int64

    def scores(self, probes: Templates, people: int, effort: Effort = "full") -> Float64:
        """`(probes, people)`: the score of each person's best set, or NaN if they have none."""
        scores = np.full((len(probes[0]), people), np.nan)
        if len(self.sets):
            by_set = self.comparer.scores(probes, self.templates, self.sets, effort)
            starts = np.flatnonzero(np.diff(self.owners, prepend=-1))
            if len(starts) < len(self.sets):
                by_set = np.maximum.reduceat(by_set, starts, axis=1)
            scores[:, self.owners[starts]] = by_set
        return scores

    def owned(self, people: int) -> Bools:
        """Who has a set."""
        return np.bincount(self.owners, minlength=people) > 0

    def only(self, people: Int64) -> "_Shelf":
        """The sets of these people, who are in order, and are numbered anew."""
        kept = np.isin(self.owners, people)
        sets = self.sets[kept]
        templates = [part[sets[sets >= 0]] for part in self.templates]
        sets[sets >= 0] = np.arange(len(templates[0]))
        return _Shelf(self.comparer, templates, sets, np.searchsorted(people, self.owners[kept]))

    def threshold(self, person: int, rate: float) -> tuple[float, bool]:
        """The threshold, and whether it is extrapolated. Each set is a chance to match falsely."""
        own = self.sets[slice(*np.searchsorted(self.owners, [person, person + 1]))]
        impostors, share = self.comparer.impostors_, rate / len(own)
        sizes = set(np.count_nonzero(own >= 0, axis=1).tolist())
        threshold = max(impostors.threshold(size, share) for size in sizes)
        return threshold, share < impostors.smallest_rate


class Enrolled:
    """People's templates, loaded for scoring. An unnamed trait is compared with every trait."""

    def __init__(
        self,
        matcher: Matcher,
        subjects: Sequence[str],
        traits: Sequence[str],
        templates: Sequence[bytes],
    ) -> None:
        self.matcher = matcher
        self.subjects, self._owners = np.unique(np.array(subjects, np.str_), return_inverse=True)
        self._traits, self._templates = np.array(traits, np.str_), templates
        self._shelves: dict[str, _Shelf] = {}

    def trait_scores(self, trait: str, probes: Templates) -> Float64:
        """`(probes, subjects)` scores, NaN for a subject who has not enrolled the trait."""
        return self._shelf(trait).scores(probes, len(self.subjects))

    def threshold(self, person: int, traits: Sequence[str], rate: float) -> tuple[float, bool]:
        """The threshold for traits that a person has enrolled, and whether it is extrapolated."""
        each = np.array([self._shelf(trait).threshold(person, rate) for trait in traits])
        fused = fused_threshold(self.matcher, traits, each[:, :1], rate)
        return float(fused[0]), bool(each[:, 1].any())

    def search(
        self, attempt: Attempt, rate: float, top: int, shortlist: int | None = None
    ) -> list[Decision]:
        """The `top` best subjects among those who have one of the attempt's traits.

        A trait's score is the mean over its probes. The subjects share the false match `rate`.
        The guard is slow, so the field is narrowed in stages.
        """
        traits, people = list(attempt), np.arange(len(self.subjects))
        shelves = [self._shelf(trait) for trait in traits]

        def score(effort: Effort) -> tuple[Float64, Float64]:
            parts = zip(shelves, attempt.values(), strict=True)
            each = np.array([s.scores(probes, len(people), effort).mean(0) for s, probes in parts])
            return each, fuse(self.matcher, traits, each)

        searched = int(np.count_nonzero(np.any([s.owned(len(people)) for s in shelves], axis=0)))
        guards = [shelf.comparer.guard_ for shelf in shelves]
        shortlist = shortlist or shortlist_size(len(people), any(g and g.leads for g in guards))
        stages: list[tuple[Effort, int]] = [("rough", max(shortlist, top))]
        if any(shelf.sets.shape[1] > 1 for shelf in shelves):
            stages.append(("closest", top))
        for effort, most in stages:
            if len(people) > most:
                best = np.sort(np.argpartition(-score(effort)[1], most)[:most])
                people, shelves = people[best], [shelf.only(best) for shelf in shelves]
        by_trait, fused = score("full")
        decisions = []
        for index in np.argsort(-fused, kind="stable")[: min(top, searched)]:
            used = tuple(np.array(traits)[np.isfinite(by_trait[:, index])].tolist())
            threshold, extrapolated = self.threshold(people[index], used, rate / searched)
            subject, value = str(self.subjects[people[index]]), float(fused[index])
            decisions.append(
                Decision(subject, value > threshold, value, threshold, rate, used, extrapolated)
            )
        return decisions

    def _shelf(self, trait: str) -> _Shelf:
        if trait not in self._shelves:
            comparer = self.matcher.comparer(trait)
            names, codes = np.unique(self._traits, return_inverse=True)
            met = [
                (trait == name or UNNAMED in (trait, name))
                and self.matcher.comparer(name) is comparer
                for name in names.tolist()
            ]
            rows = np.flatnonzero(np.array(met, np.bool_)[codes])
            hands = self._owners[rows] * len(names) + codes[rows]
            sets = _even_sets(hands, comparer.impostors_.most_templates)
            templates = comparer.stack([self._templates[row] for row in rows.tolist()])
            self._shelves[trait] = _Shelf(comparer, templates, sets, self._owners[rows[sets[:, 0]]])
        return self._shelves[trait]


def fuse(matcher: Matcher, traits: Sequence[str], scores: Float64) -> Float64:
    """Σw·z / √(wᵀCw) along the first axis, over the traits whose score z is not NaN.

    C holds the correlations of strangers' scores. The result is −∞ where every trait is missing.
    """
    known = np.isfinite(scores)
    if len(traits) == 1:
        return np.where(known[0], scores[0], -np.inf)
    weights, correlations = matcher.fusion(traits)
    shares = np.moveaxis(known, 0, -1) * weights
    sums = np.tensordot(weights, np.where(known, scores, 0), 1)
    deviations = np.sqrt(np.einsum("...i,...i->...", shares @ correlations, shares))
    return np.where(known.any(axis=0), sums / np.maximum(deviations, 1e-30), -np.inf)


def fused_threshold(
    matcher: Matcher, traits: Sequence[str], thresholds: Float64, rate: float
) -> Float64:
    """The threshold for `fuse`'s score, from those of the traits that are not NaN.

    Summing brings a tail nearer to the normal one. So heavy tails keep their mean threshold, and
    light ones get the normal threshold, or the fusion of their own if that is lower.
    """
    shares = np.moveaxis(np.isfinite(thresholds), 0, -1) * matcher.fusion(traits)[0]
    sums = (shares * np.moveaxis(np.nan_to_num(thresholds), 0, -1)).sum(axis=-1)
    mean = sums / np.maximum(shares.sum(axis=-1), 1e-30)
    return np.asarray(np.maximum(mean, np.minimum(-ndtri(rate), fuse(matcher, traits, thresholds))))


def shortlist_size(people: int, guard_leads: bool = True) -> int:
    """How many people, the best by the quick cue, meet the guard in a search.

    A guard that does not lead cannot raise anyone's score, so fewer will do.
    """
    return (16 if guard_leads else 5) + people // 400


def _even_sets(hands: Int64, most: int) -> Int64:
    """Each hand's rows, in as few sets of at most `most` as will do, padded with −1."""
    parts = [
        part
        for rows in group_rows(hands)
        if len(rows)
        for part in ([rows] if len(rows) <= most else np.array_split(rows, -(-len(rows) // most)))
    ]
    sets = np.full((len(parts), max(map(len, parts), default=1)), -1)
    for row, part in zip(sets, parts, strict=True):
        row[: len(part)] = part
    return sets
