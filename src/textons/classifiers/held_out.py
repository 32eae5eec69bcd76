"""How well held-out scores agree with the labels."""

import numpy as np
from scipy.special import expit

from textons._core.types import Float64, Int64

# A margin of this fraction of the usual size counts as 73% right, or wrong.
_SOFTNESS = 0.2


def margins(scores: Float64, codes: Int64) -> Float64:
    """How far each image's own class scores above the best other."""
    own = np.eye(scores.shape[1], dtype=bool)[codes]
    return np.asarray(scores[own] - np.where(own, -np.inf, scores).max(axis=1))


def soft_errors(found: Float64, usual: float) -> Float64:
    """Turn margins into errors: about 1 well below zero, and about 0 well above.

    `usual` is the typical size of a margin, which sets how sharp the step is.
    """
    return np.asarray(expit(-found / (_SOFTNESS * usual + 1e-9)))


def class_shares(codes: Int64) -> Float64:
    """A weight for each image, such that all classes weigh the same and the total is 1."""
    members = np.bincount(codes)
    return np.asarray(1 / (members[codes] * np.count_nonzero(members)))
