"""How much each trait counts when several are fused."""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from textons._core.errors import DataError, ParameterError
from textons._core.types import Float64, Int64
from textons.classifiers.fusion import fusion_weights

TraitWeights: TypeAlias = Literal["auto", "leave-one-out"] | dict[str, float]


class LeftOut(NamedTuple):
    """Standardised scores of probes against the same trait of every person, NaN if there is none.

    A probe is left out of its own hand's templates.
    """

    #: `(probes, people)`, with each hand's probes together and in order.
    scores: Float64
    #: The number of each probe's person, and of its trait.
    people: Int64
    traits: Int64

    def renumbered(self, people: Int64, count: int, traits: Sequence[int]) -> "LeftOut":
        """With these numbers for its people, of whom there are `count` in all, and its traits."""
        scores = np.full((len(self.scores), count), np.nan)
        scores[:, people] = self.scores
        return LeftOut(scores, people[self.people], np.take(traits, self.traits))


def given_weights(given: Mapping[str, float], traits: Sequence[str]) -> Float64:
    """The weights of all the traits, in their order."""
    if set(given) != set(traits):
        raise ParameterError(
            f"give one weight for each of the data's traits ({', '.join(traits) or 'none'}), "
            f"not for: {', '.join(given) or 'none'}"
        )
    weights = np.array([given[trait] for trait in traits], np.float64)
    if not (np.isfinite(weights).all() and weights.min() >= 0 and weights.any()):
        raise ParameterError("the traits' weights must be 0 or more, and at least one above 0")
    return weights


def leave_one_out_weights(parts: Sequence[LeftOut], count: int) -> Float64:
    """The weights of `count` traits that identify the most attempts (Xie 2012).

    An attempt is a person's nth probe of every trait. Weights are tried in steps of 0.05, and ties
    go to the most equal.
    """
    scores, people, traits = map(np.concatenate, zip(*parts, strict=True))
    usable = np.isfinite(scores[np.arange(len(people)), people])
    attempts: list[tuple[int, ...]] = []
    for person in np.unique(people):
        own = [np.flatnonzero(usable & (people == person) & (traits == t)) for t in range(count)]
        attempts += zip(*own, strict=False)
    rows = np.array(attempts, np.int64).reshape(-1, count).T
    present, codes = np.unique(people[rows[0]], return_inverse=True)
    if len(present) < 2:
        raise DataError(
            "leave-one-out weights need at least two people with two images of every trait"
        )
    return fusion_weights(scores[:, present][rows], codes)
