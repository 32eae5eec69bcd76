"""Keeping one hand from being enrolled under two names."""

from collections.abc import Sequence

from textons._core.errors import DataError
from textons._core.parallel import spread
from textons.io.gallery_file import Record
from textons.io.messages import listing
from textons.tasks.biometrics.enrolled import Enrolled
from textons.tasks.biometrics.matcher import USUAL_RATE, Matcher

_SHORTLIST = 20


def require_new_hands(matcher: Matcher, known: Sequence[Record], added: Sequence[Record]) -> None:
    """Raise `DataError` if an added image matches another person, known or added, by any trait."""
    pairs: set[tuple[str, ...]] = set()
    for comparer in matcher.comparers_:
        old, new = (
            [record for record in records if matcher.comparer(record.trait) is comparer]
            for records in (known, added)
        )
        if new:
            pairs |= _matching_people(matcher, old, new)
    if pairs:
        lines = [" and ".join(pair) for pair in sorted(pairs)]
        raise DataError(
            "nothing was enrolled, because the same hand seems to be given for two people; check "
            "the images, or add --allow-matches (allow_matches=True) if that is meant:"
            + listing(lines)
        )


def _matching_people(
    matcher: Matcher, old: list[Record], new: list[Record]
) -> set[tuple[str, ...]]:
    trait, comparer = new[0].trait, matcher.comparer(new[0].trait)
    subjects, _, templates = zip(*old, *new, strict=True)
    everyone = Enrolled(matcher, subjects, [trait] * len(subjects), templates)
    # One false match refuses the whole batch. Under a guard, undamaged strangers are thousands of
    # times rarer than the rate; without one, the images share it.
    rate = USUAL_RATE / (len(new) if comparer.guard_ is None else 1)

    def matches(record: Record) -> list[tuple[str, ...]]:
        attempt = {trait: comparer.stack([record.template])}
        found = everyone.search(attempt, rate, 1, _SHORTLIST, without=record.subject)
        return [tuple(sorted((record.subject, one.subject))) for one in found if one.match]

    return set(matches(new[0])).union(*spread(matches, new[1:], "Checking for matches"))
