"""What is learned once, on people who need never be enrolled."""

import decimal
from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import Any, Literal, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from textons._core.errors import DataError, ImageError, ParameterError
from textons._core.parallel import run_with
from textons._core.stage import Stage, fitted, unstored
from textons._core.types import Float64, Int64, PathLike, Seed
from textons._io.images.picture import ImageSource, check_images
from textons._io.messages import raise_refusals
from textons._run.runner import map_items, without_errors
from textons._store.storage import load_stage, save_stage
from textons.biometrics.comparer import Comparer
from textons.biometrics.crops import Crops, RegionName
from textons.biometrics.crossfit import fit_comparer
from textons.biometrics.detail import ALIGNED, Span
from textons.biometrics.double_volunteers import require_distinct_people
from textons.biometrics.guard import Guard, recurring_span
from textons.biometrics.recipes import DEFAULT, FIXED_RULE, make_cue
from textons.biometrics.samples import UNNAMED, Data, Names, Samples, as_samples, names_for
from textons.biometrics.trait_weights import (
    LeftOut,
    TraitWeights,
    given_weights,
    leave_one_out_weights,
)
from textons.classifiers.base import group_rows, groups_per_class

#: In a mapping from traits, the key for those that are not named.
OTHER_TRAITS = "*"
USUAL_RATE = 0.001

_PEOPLE_NEEDED = f"{USUAL_RATE} takes 78, or both hands of 40"
_MOST_HANDS = 1000
_MOST_IMAGES = 4000
_LEAST_PAIRS_TO_CORRELATE = 30


class Matcher(Stage, tag="matcher"):
    """Turns images into templates and scores them, with thresholds for given false match rates.

    Parameters
    ----------
    method
        "default", "compcode" or a texture method; or one for each trait, with "*" for the rest.
    region
        "whole", "centre" or "hand"; or one for each trait, likewise.
    classifier
        "nearest" or "subspace", for texture methods.
    settings
        Values for the settings of the methods other than "default".
    seed
        The same seed and images give the same matcher, for any `n_jobs`.
    closed_set
        Hold nobody out, for `evaluate`'s closed-set protocol. Such a matcher has no thresholds.
    trust_texture
        Decide by texture alone where one hand's images do not show the same creases. The false
        match rate then holds only for undamaged images.
    trait_weights
        How traits are fused: "auto", by how far a hand scores above strangers; "leave-one-out", for
        the fewest errors of identification in the fit; or a weight for each trait.
    n_jobs
        How many cores to use; by default all.
    progress
        Whether to show progress bars; by default not.
    """

    method: str | dict[str, str] = DEFAULT
    region: RegionName | dict[str, RegionName] = "whole"
    classifier: Literal["nearest", "subspace"] | None = None
    settings: dict[str, Any] | None = None
    seed: Seed = 0
    closed_set: bool = False
    trust_texture: bool = False
    trait_weights: TraitWeights = "auto"
    n_jobs: int | None = unstored(None)
    progress: bool | None = unstored(None)

    traits_: list[str] = fitted()
    comparers_: list[Comparer] = fitted()
    #: Each trait's comparer. Traits that are matched alike share one, and their calibration.
    comparer_numbers_: Int64 = fitted("traits")
    weights_: Float64 = fitted("traits")
    #: Between a stranger's scores in two traits.
    correlations_: Float64 = fitted("traits traits")

    def fit(self, data: Data) -> Self:
        """Learn from a folder of subjects, a manifest, a `Dataset` or `Samples`."""
        self.check_parameters()
        samples = _bounded(as_samples(data), self.seed, self.closed_set)
        traits = sorted(set(samples.traits.tolist()))
        methods = _by_trait(self.method, traits, DEFAULT)
        regions = self.regions(traits)
        self._check_methods(set(methods))
        given = self.trait_weights
        weights = given_weights(given, traits) if isinstance(given, dict) else None
        left_out: list[LeftOut] = []
        people = np.unique(samples.subjects)
        comparers: list[Comparer] = []
        numbers, leads = np.zeros(len(traits), np.int64), np.zeros(len(traits))
        impostors = np.full((len(traits), len(people), len(people)), np.nan)
        with run_with(self.n_jobs, self.progress):
            crops = {region: Crops(samples.images, region) for region in regions}
            by_trait = {trait: crops[region] for trait, region in zip(traits, regions, strict=True)}
            without_errors(
                map_items(
                    lambda row: by_trait[samples.traits[row]][row].name,
                    range(len(samples)),
                    "Checking images",
                )
            )
            alike = _matched_alike(samples, by_trait, methods, regions)
            for (method, region, span), members in alike.items():
                rows = np.flatnonzero(np.isin(samples.traits, np.take(traits, members)))
                part, comparer = samples[rows], Comparer(method, region)
                cue, comparer.settings_ = make_cue(
                    method, self.classifier, self.settings or {}, span == ALIGNED
                )
                guarded = method == DEFAULT or not self.closed_set
                held = fit_comparer(
                    comparer,
                    cue,
                    Guard(span, leads=method == DEFAULT) if span and guarded else None,
                    crops[region].subset(rows),
                    part.numbers(),
                    self.seed,
                    self.closed_set,
                )
                if comparer.guard_ is not None and comparer.guard_.leads and not self.closed_set:
                    require_distinct_people(held.impostors, np.unique(part.subjects).tolist())
                present = np.searchsorted(people, np.unique(part.subjects))
                impostors[np.ix_(np.array(members), present, present)] = held.impostors
                numbers[members], leads[members] = len(comparers), np.maximum(held.leads, 0.01)
                comparers.append(comparer)
                if given == "leave-one-out" and len(traits) > 1:
                    left_out.append(held.left_out().renumbered(present, len(people), members))
        if weights is None:
            weights = leave_one_out_weights(left_out, len(traits)) if left_out else leads
        self.traits_, self.comparers_, self.comparer_numbers_ = traits, comparers, numbers
        self.weights_, self.correlations_ = weights / weights.sum(), _correlations(impostors)
        return self

    def scores(
        self,
        references: Any,
        probes: Any,
        reference_traits: Names = None,
        probe_traits: Names = None,
    ) -> Float64:
        """`(probes, references)` scores of two lists of images, in impostor deviations.

        Traits are needed only if they are matched differently. Such pairs score −∞. Nothing is
        decided, so images unlike the fit's are scored too.
        """
        sides = []
        for given, names in ((probes, probe_traits), (references, reference_traits)):
            images = check_images(given)
            traits = names_for(len(images), names, "trait").tolist()
            templates = self.templates(images, traits, checked=False)
            sides.append((templates, list(map(self.comparer, traits))))
        scores = np.full([len(templates) for templates, _ in sides], -np.inf)
        for comparer in self.comparers_:
            rows = [[i for i, own in enumerate(owners) if own is comparer] for _, owners in sides]
            if all(rows):
                left, right = (
                    comparer.stack([templates[row] for row in chosen])
                    for (templates, _), chosen in zip(sides, rows, strict=True)
                )
                with run_with(self.n_jobs):
                    scores[np.ix_(*rows)] = comparer.pair_scores(left, right)
        return scores

    def templates(
        self, images: Sequence[ImageSource], traits: Sequence[str], checked: bool = True
    ) -> list[bytes]:
        """Each image's template. Raises one `ImageError` that names every image refused."""
        raise_refusals(found := self.acquire(images, traits, checked))
        return [template for template in found if isinstance(template, bytes)]

    def acquire(
        self, images: Sequence[ImageSource], traits: Sequence[str], checked: bool = True
    ) -> list[bytes | ImageError]:
        """Each image's template, or why it is refused. If `checked`, it must be like the fit's."""
        jobs = list(zip(map(self.comparer, traits), images, strict=True))
        with run_with(self.n_jobs, self.progress):
            return list(
                map_items(lambda job: job[0].template(job[1], checked), jobs, "Describing images")
            )

    def regions(self, traits: Sequence[str]) -> list[RegionName]:
        """The region of each of the data's distinct traits."""
        return _by_trait(self.region, list(traits), "whole")

    def comparer(self, trait: str) -> Comparer:
        """How a trait is matched. A matcher that was fitted without traits takes any."""
        check_is_fitted(self)
        if trait in self.traits_:
            return self.comparers_[int(self.comparer_numbers_[self.traits_.index(trait)])]
        if self.traits_ == [UNNAMED] or (trait == UNNAMED and len(self.comparers_) == 1):
            return self.comparers_[0]
        problem = "name the images' trait" if trait == UNNAMED else f"there is no trait {trait!r}"
        raise DataError(f"{problem}; the matcher has: {', '.join(map(repr, self.traits_))}")

    def fusion(self, traits: Sequence[str]) -> tuple[Float64, Float64]:
        """The weights and correlations of distinct traits. Unknown ones count as identical."""
        if not set(traits) <= set(self.traits_):
            return np.ones(len(traits)), np.ones((len(traits), len(traits)))
        known = [self.traits_.index(trait) for trait in traits]
        # A trait of weight 0 still decides when it is the only one shown.
        return np.maximum(self.weights_[known], 1e-12), self.correlations_[np.ix_(known, known)]

    def smallest_rate(self, traits: Sequence[str] | None = None) -> float:
        """The smallest false match rate that the calibration supports, for these traits or all."""
        return max(self.comparer(t).impostors_.smallest_rate for t in traits or self.traits_)

    def require_safe(self, traits: Sequence[str]) -> None:
        """Raise an error unless decisions by these traits can keep to a false match rate."""
        if self.closed_set:
            raise ParameterError("a closed-set matcher held nobody out, so it has no thresholds")
        for comparer in map(self.comparer, traits):
            if comparer.guard_ is None and comparer.likeness_ is None:
                raise DataError(
                    "the matcher is from an earlier release, and its templates hold too little to "
                    "tell a shared hand from shared blur or noise. Fit a new one with `textons "
                    "biometric fit`, and enrol everyone in a new gallery"
                )
            if comparer.guard_ is None and not self.trust_texture:
                raise DataError(
                    "in the matcher's fit, one hand's images did not show the same creases, and by "
                    "texture alone, strangers with the same blur or noise can match. Fit it on "
                    "images that overlap, with --region hand if they show whole hands, or accept "
                    "that with --trust-texture (trust_texture=True)"
                )

    def checked_rate(self, rate: float | None, traits: Sequence[str]) -> float:
        """The rate, by default 0.1%, if the fit supports it."""
        rate, smallest = USUAL_RATE if rate is None else rate, self.smallest_rate(traits)
        if not 0 < rate < 1:
            raise ParameterError(f"a false match rate lies between 0 and 1, unlike {rate}")
        # The margin admits the smallest rate as `textons biometric fit` prints it.
        if rate < smallest * (1 - 1e-5):
            pairs = min(self.comparer(trait).impostors_.pairs_ for trait in traits)
            raise ParameterError(
                f"a false match rate of {rate:g} cannot be told from {pairs} impostor pairs of "
                f"hands; the smallest that they support is {_rounded_up(smallest):g}. Ask for that "
                "with --false-match-rate (false_match_rate=), or fit the matcher on more people: "
                + _PEOPLE_NEEDED
            )
        return rate

    def save(self, path: PathLike) -> None:
        """Write the matcher to one file for its owner alone, which `textons.load` reads."""
        check_is_fitted(self)
        save_stage(self, path, private=True)

    def check_state(self) -> None:
        numbers = self.comparer_numbers_
        if len(numbers) != len(self.traits_) or set(numbers) != set(range(len(self.comparers_))):
            raise ValueError("the comparers do not match the traits")
        if self.weights_.min() < 0 or (self.correlations_ < np.eye(len(numbers))).any():
            raise ValueError("the traits' weights and correlations are out of range")

    def _check_methods(self, methods: set[str]) -> None:
        for method in methods:
            make_cue(method, self.classifier, self.settings or {})
        if self.settings and methods == {DEFAULT}:
            raise ParameterError("the default matcher has no settings")
        if self.classifier == "subspace" and methods <= set(FIXED_RULE):
            raise ParameterError(f"the {min(methods)} matcher has only the nearest rule")


def load_matcher(path: PathLike) -> Matcher:
    """Read a saved matcher. Nothing in the file is run. Raises `ModelFileError`."""
    return load_stage(path, Matcher)


def _rounded_up(rate: float) -> float:
    """A rate to three digits, so that it is still supported when typed back."""
    return float(decimal.Context(3, decimal.ROUND_CEILING).create_decimal(str(rate)))


def _by_trait(choice: str | Mapping[str, Any], traits: list[str], usual: str) -> list[Any]:
    if isinstance(choice, str):
        return [choice] * len(traits)
    if unknown := choice.keys() - {*traits, OTHER_TRAITS}:
        raise ParameterError(
            f"the data has no trait {min(unknown)!r}; it has: {', '.join(traits) or 'none'}"
        )
    return [choice.get(trait, choice.get(OTHER_TRAITS, usual)) for trait in traits]


def _matched_alike(
    samples: Samples, crops: dict[str, Crops], methods: list[str], regions: list[RegionName]
) -> dict[tuple[str, RegionName, Span | None], list[int]]:
    """The numbers of the traits, by method, region and the search in which their detail recurs.

    Traits that differ only in that search all get the wider one, and so stay comparable.
    """
    hands = samples.numbers().hands
    groups: dict[tuple[str, RegionName, bool], dict[int, Span | None]] = {}
    for number, (trait, method, region) in enumerate(zip(crops, methods, regions, strict=True)):
        rows = np.flatnonzero(samples.traits == trait)
        span = recurring_span(crops[trait].subset(rows), hands[rows])
        groups.setdefault((method, region, span is None), {})[number] = span
    return {
        (method, region, max(filter(None, spans.values()), default=None)): list(spans)
        for (method, region, _), spans in groups.items()
    }


def _bounded(samples: Samples, seed: int, whole: bool) -> Samples:
    """The images in the order of hands and visits. Unless `whole`, a sample bounds the work."""
    who = samples.numbers()
    order = np.lexsort((who.visits, who.hands))
    if whole:
        return samples[order]
    people = np.random.default_rng(seed).permutation(who.people.max() + 1)
    hands_each = groups_per_class(who.people, who.hands)
    order = order[np.isin(who.people[order], people[hands_each[people].cumsum() <= _MOST_HANDS])]
    hands = [order[rows] for rows in group_rows(who.hands[order])]
    most = _MOST_IMAGES // len(hands)
    spaced = (np.linspace(0, len(rows) - 1, min(len(rows), most)).round() for rows in hands)
    return samples[np.concatenate([r[at.astype(int)] for r, at in zip(hands, spaced, strict=True)])]


def _correlations(impostors: Float64) -> Float64:
    """Between the traits' scores, from 0 to 1; 1, which is safe, if too few people have both."""
    correlations = np.ones((len(impostors), len(impostors)))
    for first, second in combinations(range(len(impostors)), 2):
        both = impostors[[first, second]].reshape(2, -1)
        both = both[:, np.isfinite(both).all(axis=0)]
        if both.shape[1] >= _LEAST_PAIRS_TO_CORRELATE and both.std(axis=1).all():
            correlations[np.ix_([first, second], [first, second])] = np.corrcoef(both)
    return np.asarray(correlations.round(9).clip(0, 1))
