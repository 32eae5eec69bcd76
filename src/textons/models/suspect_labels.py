"""Training images whose held-out scores contradict their labels."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from textons._core.types import Float64, Int64

# Another class must be this many times as probable as the image's own.
_LEAST_ODDS = 4.0


class SuspectLabel(NamedTuple):
    """An image, by its position, with its label, the class it looks like, and how surely."""

    image: int
    label: Any
    looks_like: Any
    confidence: float


def suspect_labels(chances: Float64, codes: Int64, labels: Sequence[Any]) -> list[SuspectLabel]:
    """The suspects among images with these held-out probabilities, the most suspect first."""
    own, best = chances[np.arange(len(codes)), codes], chances.max(axis=1)
    images = np.flatnonzero(best > _LEAST_ODDS * own)
    return [
        SuspectLabel(i, labels[codes[i]], labels[chances[i].argmax()], float(best[i]))
        for i in images[np.argsort(own[images] / best[images])].tolist()
    ]
