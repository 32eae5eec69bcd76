"""Training images whose held-out scores contradict their labels."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from textons._core.types import Float64, Int64

# Another class must be this many times as probable as the image's own.
_LEAST_ODDS = 4.0


class SuspectLabel(NamedTuple):
    """A training image that looks like another class when it is held out.

    It is listed if that class is over four times as probable as its own.

    Attributes
    ----------
    image : int
        Its position among the training images.
    label : str, int, float or bool
        The label that it was given.
    looks_like : str, int, float or bool
        The most probable class.
    confidence : float
        The held-out probability of that class.

    Examples
    --------
    >>> from textons import TextureClassifier
    >>> noise = np.random.default_rng(0).random((12, 32, 32))
    >>> images = [*noise[:6], *noise[6:].cumsum(axis=2) / 32]
    >>> labels = ["rough"] * 5 + ["smooth"] * 7
    >>> suspect = TextureClassifier("lbp", "ridge").fit(images, labels).suspect_labels_[0]
    >>> suspect.image, suspect.label, suspect.looks_like
    (5, 'smooth', 'rough')
    """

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
