"""What the scores of strangers look like, and the thresholds that follow."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from textons._core.stage import Stage, fitted
from textons._core.types import Bools, Count, Float32, Float64, Int64

# With no error in n trials, the rate is under 3 / n with 95% confidence.
_RULE_OF_THREE = 3
_RATES = 40
# Deviations by which a normal tail's threshold rises, near 3σ, when its rate falls by a factor e.
_LEAST_SLOPE = 0.3


class ImpostorScores(Stage, tag="impostor-scores"):
    """The distribution of a probe's score against a stranger's hand, by its number of templates.

    Scores are reported in deviations above the impostors' mean, which makes hands with few and
    with many templates comparable, and so too different traits.
    """

    means_: Float64 = fitted("sizes")
    deviations_: Float64 = fitted("sizes")
    #: Standardised, at rates that fall geometrically from 1 to `smallest_rate`.
    thresholds_: Float64 = fitted("sizes rates")
    #: The distinct pairs of hands, of different people, that were compared.
    pairs_: Count = fitted()

    @property
    def most_templates(self) -> int:
        """The largest set of templates that was calibrated."""
        return len(self.means_)

    @property
    def smallest_rate(self) -> float:
        """The smallest false match rate that the pairs of hands support."""
        return min(_RULE_OF_THREE / self.pairs_, 0.5)

    def fit(self, scores: Float32, kinds: Sequence[Bools], pairs: int) -> Self:
        """Learn from `(sizes, probes, hands)` scores, NaN where there is no impostor score.

        Each of `kinds` marks comparisons within one trait. A threshold holds for each of them, and
        for all the comparisons together.
        """
        self.pairs_ = pairs
        levels = 1 - self.smallest_rate ** np.linspace(0, 1, _RATES)
        means, deviations, thresholds = [], [], []
        for table in scores:
            known = np.isfinite(table)
            parts = [table[known], *(table[known & kind] for kind in kinds)]
            means.append(parts[0].mean(dtype=np.float64))
            deviations.append(max(parts[0].std(dtype=np.float64), 1e-9))
            quantiles = [np.quantile(part, levels, method="higher") for part in parts if len(part)]
            thresholds.append((np.max(quantiles, axis=0) - means[-1]) / deviations[-1])
        self.means_, self.deviations_ = np.array(means), np.array(deviations)
        self.thresholds_ = np.array(thresholds)
        return self

    def standardise(self, scores: Float32, sizes: Int64 | int) -> Float64:
        """Scores against sets of `sizes` templates, in impostor deviations."""
        return np.asarray((scores - self.means_[sizes - 1]) / self.deviations_[sizes - 1])

    def threshold(self, size: int, rate: float) -> float:
        """The standardised score that a share `rate` of strangers exceed.

        Below `smallest_rate`, as the share of one hand in a search may be, the last decade is
        continued as an exponential tail, which falls more slowly than a normal one.
        """
        return float(self._at_rarity(size, -np.log(rate)))

    def thresholds(self, sizes: Int64, rarities: Float64) -> Float64:
        """`threshold` for the size of each column, at rates of exp(−rarity).

        They go on falling past a rate of a half, to keep the order of the rarities.
        """
        common = np.maximum(np.log(2) - rarities, 0)
        found = -_LEAST_SLOPE * common
        for size in set(sizes.tolist()):
            found[:, sizes == size] += self._at_rarity(size, (rarities + common)[:, sizes == size])
        return np.asarray(found)

    def _at_rarity(self, size: int, rarity: Float64) -> Float64:
        known = self.thresholds_[size - 1]
        depths = np.linspace(0, -np.log(self.smallest_rate), len(known))
        slope = (known[-1] - np.interp(depths[-1] - np.log(10), depths, known)) / np.log(10)
        beyond = np.maximum(rarity - depths[-1], 0)
        return np.asarray(np.interp(rarity, depths, known) + beyond * max(slope, _LEAST_SLOPE))

    def check_state(self) -> None:
        if self.deviations_.min() <= 0:
            raise ValueError("the impostors' deviations must be positive")
