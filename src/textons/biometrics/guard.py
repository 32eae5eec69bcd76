"""The test that every match must pass, whatever the method: that the creases line up."""

from collections.abc import Sequence
from itertools import chain
from typing import ClassVar, Self

import numpy as np

from textons._core.parallel import parallel_map
from textons._core.stage import Stage, fitted
from textons._core.types import Float32, Float64, Int64, Positive
from textons._io.images.picture import Picture
from textons.biometrics.coarse import CoarseLimit, Comparison
from textons.biometrics.cues import Bytes
from textons.biometrics.degraded import SEVERE, Damage, degraded, undamaged
from textons.biometrics.detail import (
    ALIGNED,
    DETAIL,
    UNALIGNED,
    Details,
    Span,
    agreements,
    coarse_comparisons,
    detail_of,
    detail_of_code,
)
from textons.biometrics.error_rates import equal_error
from textons.biometrics.samples import Numbers, evenly_spaced
from textons.classifiers.base import group_rows

# Of a normal tail: where 1% lie beyond, and how far on that share has fallen by a factor e.
_ONE_PER_CENT, _SLOPE = 2.45, 0.43
_CALIBRATED_HANDS = 40
_TRIED_PAIRS, _TRIED_STRANGERS = 200, 4
_RECURRING_ERROR = 0.25


class Guard(Stage, tag="guard"):
    """Scores the agreement of fine detail, and says how rare a score is among damaged strangers.

    If it `leads`, its score is the comparer's. Otherwise it only holds the method's score down.
    """

    span: Span = ALIGNED
    leads: bool = False

    pitch: ClassVar[float] = 1

    #: What 1% of strangers exceed under the damage that raises them most.
    level_: float = fitted()
    #: How far their tail lies above that of clean strangers.
    margin_: float = fitted()
    #: The rise in score over which the share of strangers falls by a factor e.
    slope_: Positive = fitted()
    #: None if templates hold no coarse bands.
    coarse_: CoarseLimit | None = fitted()

    @property
    def size(self) -> int:
        """The bytes that it adds to the end of a template."""
        return DETAIL.itemsize

    def fit(self, pictures: Sequence[Picture], who: Numbers) -> Self:
        """Compare strangers as they are, and with each kind of damage done to both."""
        order = np.lexsort((who.traits, who.people))
        firsts = order[np.unique(who.hands[order], return_index=True)[1]]
        rows = firsts[evenly_spaced(len(firsts), _CALIBRATED_HANDS)]
        people = who.people[rows]

        def strangers(damage: Damage) -> list[tuple[Details, Details]]:
            copies = [degraded(pictures[row], damage, row) for row in rows.tolist()]
            details = np.concatenate(list(map(detail_of, copies)))
            earlier = [details[people < person] for person in people]
            return list(zip(details[:, None], earlier, strict=True))

        def compare(damage: Damage) -> Float32:
            return np.hstack([agreements(*pair, self.span)[0] for pair in strangers(damage)])

        found = parallel_map(compare, [undamaged, *SEVERE], "Degrading images")
        levels = [float(scores.mean() + _ONE_PER_CENT * scores.std()) for scores in found]
        self.level_, self.slope_ = max(levels), max(_SLOPE * float(found[0].std()), 0.2)
        # The second look at unclear pairs makes clean strangers ten times rarer at their level.
        self.margin_ = self.level_ + self.slope_ * float(np.log(10)) - levels[0]
        pairs = (coarse_comparisons(*sides, self.span) for sides in strangers(undamaged))
        self.coarse_ = CoarseLimit().fit(list(chain.from_iterable(pairs)))
        return self

    def pack(self, picture: Picture) -> bytes:
        """Its part of a picture's template."""
        return detail_of(picture).tobytes()

    def pairwise(self, probes: Bytes, references: Bytes, fine_only: bool = False) -> Float32:
        """The `(probes, references)` scores of the last parts of templates.

        Unless `fine_only`, a score is no rarer among strangers than the pair's coarse difference.
        """
        # Well below every threshold, but above most strangers.
        doubtful = self.level_ - 4 * self.slope_
        sides = self._details(probes), self._details(references)
        ceiling = None if fine_only or self.coarse_ is None else self._ceiling
        return agreements(*sides, self.span, self.pitch, doubtful, ceiling)

    def rarity(self, scores: Float32, sizes: Int64) -> Float64:
        """−log of the share of strangers who reach these scores against sets of these sizes."""
        return np.asarray((scores - self.level_) / self.slope_ + np.log(100 / sizes))

    def _ceiling(self, pair: Comparison | None) -> float:
        assert self.coarse_ is not None
        return float(self.level_ + self.slope_ * (self.coarse_.rarity(pair) - np.log(100)))

    def _details(self, parts: Bytes) -> Details:
        return np.ascontiguousarray(parts).view(DETAIL)[:, 0]


class CodeGuard(Guard, tag="code-guard"):
    """A guard for templates that hold no detail, but end with a Competitive Code."""

    pitch: ClassVar[float] = 1.8

    @property
    def size(self) -> int:
        return 0

    def pack(self, picture: Picture) -> bytes:
        return b""

    def _details(self, parts: Bytes) -> Details:
        return np.concatenate(list(map(detail_of_code, parts)))


def recurring_span(pictures: Sequence[Picture], hands: Int64) -> Span | None:
    """The search in which one hand's pictures line up, or None if they do in neither.

    The narrow one is quicker, and is also the answer if too few hands have two pictures to tell.
    """
    members = [rows for rows in group_rows(hands) if len(rows) > 1][:_TRIED_PAIRS]
    if len(members) < 2:
        return ALIGNED
    most = _TRIED_PAIRS // len(members)
    pairs = np.array(
        [pair for rows in members for pair in _distant_pairs(rows.tolist())[:most]], np.int64
    )
    described = parallel_map(
        lambda row: detail_of(pictures[row]), pairs.ravel().tolist(), "Aligning"
    )
    firsts, seconds = np.concatenate(described).reshape(-1, 2).T
    owners, rng = hands[pairs[:, 0]], np.random.default_rng(0)
    met = [
        np.append(row, rng.choice(np.flatnonzero(owners != owner), _TRIED_STRANGERS))
        for row, owner in enumerate(owners)
    ]
    misses, error = {}, 0.0
    for span in (ALIGNED, UNALIGNED):
        scores = np.vstack(
            [agreements(seconds[[row]], firsts[rows], span) for row, rows in enumerate(met)]
        )
        same, strangers = scores[:, 0], scores[:, 1:]
        misses[span] = np.mean(same < strangers.mean() + 6 * strangers.std())
        error = equal_error(same, strangers).rate
        if span == ALIGNED and misses[span] <= 0.02:
            return ALIGNED
    if error >= _RECURRING_ERROR:
        return None
    return UNALIGNED if misses[UNALIGNED] < misses[ALIGNED] - 0.02 else ALIGNED


def _distant_pairs(rows: list[int]) -> list[tuple[int, int]]:
    """The first with the last and so on inwards, which pairs different visits."""
    return list(zip(rows[: len(rows) // 2], rows[::-1], strict=False))
