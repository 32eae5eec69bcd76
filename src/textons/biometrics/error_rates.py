"""Error rates of match scores. A score at or above a threshold is accepted."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from textons._core.errors import DataError
from textons._core.types import Float64


class EqualError(NamedTuple):
    """The rate at which false matches and false non-matches are equal, and the threshold there."""

    rate: float
    threshold: float


class Tradeoff(NamedTuple):
    """Both error rates at rising thresholds, the last of which accepts nothing."""

    thresholds: Float64
    false_matches: Float64
    false_non_matches: Float64

    @classmethod
    def of_scores(cls, genuine: ArrayLike, impostor: ArrayLike) -> "Tradeoff":
        """At every distinct score."""
        first, second = np.ravel(genuine), np.ravel(impostor)
        if not (len(first) and len(second)):
            raise DataError("error rates need both genuine and impostor scores")
        levels, places = np.unique(np.concatenate([first, second]), return_inverse=True)
        counts = (np.bincount(x, minlength=len(levels)) for x in np.split(places, [len(first)]))
        return cls.of_counts(levels, *counts)

    @classmethod
    def of_counts(
        cls, levels: NDArray[Any], genuine: NDArray[Any], impostor: NDArray[Any]
    ) -> "Tradeoff":
        """From how many scores of each kind lie at each of the rising `levels`."""
        missed, stopped = (np.append(0, counts.cumsum()) for counts in (genuine, impostor))
        thresholds = np.append(levels, np.nextafter(levels[-1], np.inf)).astype(np.float64)
        return cls(thresholds, 1 - stopped / stopped[-1], missed / missed[-1])

    def equal_error(self) -> EqualError:
        """Where the rates cross, interpolated between the thresholds on either side."""
        gaps = self.false_matches - self.false_non_matches
        after = int(np.argmax(gaps <= 0))
        share = gaps[after - 1] / (gaps[after - 1] - gaps[after])
        rate = np.interp(share, [0, 1], self.false_non_matches[after - 1 : after + 1])
        return EqualError(float(rate), float(self.thresholds[after - (share <= 0.5)]))


def equal_error(genuine: ArrayLike, impostor: ArrayLike) -> EqualError:
    """The equal error rate of scores for the same hand and for different ones."""
    return Tradeoff.of_scores(genuine, impostor).equal_error()
