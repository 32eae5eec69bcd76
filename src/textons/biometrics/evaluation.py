"""Measuring a matcher: enrol from one visit, and probe from the others."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from textons._copies import find_originals
from textons._core.errors import DataError, ImageError, ParameterError
from textons._core.parallel import run_with
from textons._core.stage import conform
from textons._core.types import Bools
from textons._io.messages import raise_refusals
from textons._run.runner import map_items
from textons.biometrics.crops import cut_region
from textons.biometrics.crossfit import FOLDS
from textons.biometrics.experiments import Experiments, Identity
from textons.biometrics.matcher import USUAL_RATE, Matcher
from textons.biometrics.performance import Performance, performance
from textons.biometrics.samples import Data, Samples, as_samples
from textons.classifiers.base import group_rows

_LEAST_TESTED = 2


@dataclass(frozen=True)
class Evaluation:
    """The figures, with what they rest on. `notes` says in words what limits them.

    `failure_to_acquire_rate` is the share of the tested people's images that were refused, for the
    reasons in `refusals`. The `results` are for the others.
    """

    protocol: Literal["unseen people", "closed set"]
    fitted_people: int
    tested_people: int
    across_visits: bool
    requested_false_match_rate: float | None
    trait_weights: dict[str, float]
    notes: list[str]
    results: list[Performance]
    failure_to_acquire_rate: float
    refusals: list[str]


def evaluate(
    data: Data,
    matcher: Matcher | None = None,
    *,
    traits: Sequence[str] | None = None,
    identity: Identity = "subject+trait",
    fuse: bool = False,
    false_match_rate: float | None = None,
) -> Evaluation:
    """Fit a copy of `matcher` on half the people, drawn by its seed, and test it on the others.

    A `closed_set` matcher is fitted on everyone's enrolled images instead.

    Parameters
    ----------
    traits
        Use only the images of these.
    identity
        Whether a class is one trait of a person, or the person with all their traits.
    fuse
        Also measure each trait alone, and their fusion.
    false_match_rate
        Where to measure both error rates; by default 0.1%, or the smallest that is supported.
    """
    matcher = Matcher() if matcher is None else matcher.fresh()
    matcher.check_parameters()
    conform("identity", identity, Identity)
    if matcher.closed_set and false_match_rate is not None:
        raise ParameterError("a closed set holds nobody out, so it has no false match rate to ask")
    samples = _of_traits(as_samples(data), traits)
    if fuse and len(set(samples.traits)) < 2:
        raise DataError("fusion needs a manifest whose trait column names at least two traits")
    with run_with(matcher.n_jobs, matcher.progress):
        distinct = find_originals(samples.images) == np.arange(len(samples))
        samples = samples[distinct]
        if matcher.closed_set:
            fitting, testing = first_visit(samples)[0], np.ones(len(samples), np.bool_)
        else:
            testing = ~(fitting := half_of_the_people(samples, matcher.seed))
        matcher.fit(fitted := _with_a_region(samples[fitting], matcher))
        tested, templates, refusals = acquired(samples[testing], matcher)
        enrolled, across_visits = first_visit(tested)
        if matcher.closed_set:
            # A refusal must not turn an image that was learned from into a probe, or the reverse.
            enrolled = np.delete(fitting, list(refusals))
        if not (probing := ~enrolled).any():
            raise DataError("no images are left to probe with: a hand needs at least two")
        rate = None
        if not matcher.closed_set:
            # Nobody is let in by a measurement, so it may use a looser rate, and says so.
            usual = max(USUAL_RATE, matcher.smallest_rate())
            asked = usual if false_match_rate is None else false_match_rate
            rate = matcher.checked_rate(asked, matcher.traits_)
        experiments = Experiments(matcher, tested, templates, rate)
        trials = list(experiments.identities(enrolled, probing, identity))
        trials += experiments.fusion(enrolled, probing) if fuse else []
        results = [performance(name, each, matcher.seed) for name, each in trials]
    notes = _notes(matcher.closed_set, across_visits, int(np.count_nonzero(~distinct)))
    if rate and false_match_rate is None and rate > USUAL_RATE:
        notes.append(f"The fit has too few people for a false match rate below {rate:.3g}.")
    if not matcher.closed_set and any(one.guard_ is None for one in matcher.comparers_):
        notes.append(
            "One hand's images do not show the same creases, so texture alone is compared. The "
            "false match rate holds only for undamaged images."
        )
    if unfit := np.count_nonzero(fitting) - len(fitted):
        notes.append(f"{unfit} images were refused and left out of the fit.")
    for note in notes:
        warnings.warn(note, stacklevel=2)
    return Evaluation(
        "closed set" if matcher.closed_set else "unseen people",
        len(set(fitted.subjects)),
        len(set(tested.subjects)),
        across_visits,
        rate,
        dict(zip(matcher.traits_, matcher.weights_.tolist(), strict=True)) if fuse else {},
        notes,
        results,
        len(refusals) / int(np.count_nonzero(testing)),
        list(refusals.values()),
    )


def acquired(samples: Samples, matcher: Matcher) -> tuple[Samples, list[bytes], dict[int, str]]:
    """The images that the matcher takes, their templates, and by row why it refuses the others."""
    found = matcher.acquire(samples.images, samples.traits.tolist())
    refusals = {row: str(one) for row, one in enumerate(found) if isinstance(one, ImageError)}
    return _taken(samples, found), [one for one in found if isinstance(one, bytes)], refusals


def first_visit(samples: Samples) -> tuple[Bools, bool]:
    """Which images are enrolled, and whether the others come from later visits.

    If no hand came twice, the first half of each hand's images are.
    """
    who, enrolled = samples.numbers(), np.zeros(len(samples), np.bool_)
    hands = group_rows(who.hands)
    for rows in hands:
        enrolled[rows] = who.visits[rows] == who.visits[rows].min()
    if not enrolled.all():
        return enrolled, True
    for rows in hands:
        enrolled[rows[(len(rows) + 1) // 2 :]] = False
    return enrolled, False


def half_of_the_people(samples: Samples, seed: int) -> Bools:
    """The images of a random half of the people, or of as many as a fit needs."""
    people = samples.numbers().people
    if (count := people.max() + 1) < FOLDS + _LEAST_TESTED:
        raise DataError(
            f"{count} people are too few to fit on some and test on the others: "
            f"that takes {FOLDS + _LEAST_TESTED}. Add people, or use the closed-set protocol"
        )
    return np.isin(people, np.random.default_rng(seed).permutation(count)[: max(count // 2, FOLDS)])


def _with_a_region(samples: Samples, matcher: Matcher) -> Samples:
    traits = sorted(set(samples.traits.tolist()))
    regions = dict(zip(traits, matcher.regions(traits), strict=True))
    found = list(
        map_items(
            lambda row: cut_region(samples.images[row], regions[samples.traits[row]]).name,
            range(len(samples)),
            "Finding regions",
        )
    )
    return _taken(samples, found)


def _taken(samples: Samples, found: Sequence[object]) -> Samples:
    """The images that were not refused. If that is none, the refusals are raised."""
    if not (taken := np.array([not isinstance(one, ImageError) for one in found])).any():
        raise_refusals(found)
    return samples[taken]


def _of_traits(samples: Samples, traits: Sequence[str] | None) -> Samples:
    if not traits:
        return samples
    wanted = [traits] if isinstance(traits, str) else list(traits)
    if unknown := set(wanted) - (known := set(samples.traits.tolist())):
        names = ", ".join(sorted(known)) or "none"
        raise DataError(f"the data has no trait {min(unknown)!r}; it has: {names}")
    return samples[np.isin(samples.traits, wanted)]


def _notes(closed_set: bool, across_visits: bool, repeated: int) -> list[str]:
    notes = {
        "Closed set: the matcher learned from the enrolled hands, so the figures do not hold for "
        "people enrolled later.": closed_set,
        "Nobody has two sessions, so enrolled images and probes come from one visit. The figures "
        "are optimistic.": not across_visits,
        f"{repeated} images repeat an earlier picture and were left out.": repeated,
    }
    return [note for note, applies in notes.items() if applies]
