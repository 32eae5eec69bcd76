"""Keeping one person from being in a matcher's fit under two names."""

from collections.abc import Sequence

import numpy as np

from textons._core.errors import DataError
from textons._core.types import Float64
from textons._io.messages import listing

# Fewer scores say too little about their own spread.
_LEAST_SCORES = 50
# No two strangers score this far above the median, in spans of the middle 80% of strangers.
_SPANS = 6


def require_distinct_people(scores: Float64, people: Sequence[str]) -> None:
    """Raise `DataError` if two people of a fit match, which would raise every threshold.

    `scores` are `(traits, people, people)`, and NaN where two were not compared.
    """
    known = scores[np.isfinite(scores)]
    if len(known) < _LEAST_SCORES:
        return
    low, usual, high = np.quantile(known, [0.1, 0.5, 0.9])
    both_ways = np.minimum(scores, scores.transpose(0, 2, 1)) > usual + _SPANS * (high - low)
    if lines := [f"{people[a]} and {people[b]}" for a, b in np.argwhere(np.triu(both_ways.any(0)))]:
        raise DataError(
            "the same hand seems to be given for two people, so the matcher would reject nearly "
            "everyone; give each person one name:" + listing(lines)
        )
