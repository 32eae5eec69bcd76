"""Keeping one hand from being enrolled under two names."""

from collections.abc import Sequence

import numpy as np

from textons._core.errors import DataError
from textons._core.parallel import parallel_map
from textons._io.messages import listing
from textons._store.gallery_file import Record
from textons.biometrics.comparer import Comparer
from textons.biometrics.matcher import USUAL_RATE, Matcher

#: The templates that the guard sees, by whether the quick cue was fitted to shortlist for it.
_SHORTLISTS = {True: 30, False: 200}


def require_new_hands(matcher: Matcher, known: Sequence[Record], added: Sequence[Record]) -> None:
    """Raise `DataError` if an added image matches another person, known or added, by any trait."""
    pairs: set[tuple[str, ...]] = set()
    for comparer in matcher.comparers_:
        old, new = (
            [record for record in records if matcher.comparer(record.trait) is comparer]
            for records in (known, added)
        )
        if new:
            pairs |= _matching_people(comparer, old, new)
    if pairs:
        lines = [" and ".join(pair) for pair in sorted(pairs)]
        raise DataError(
            "nothing was enrolled, because the same hand seems to be given for two people; check "
            "the images, or add --allow-matches (allow_matches=True) if that is meant:"
            + listing(lines)
        )


def _matching_people(
    comparer: Comparer, old: list[Record], new: list[Record]
) -> set[tuple[str, ...]]:
    names = np.array([record.subject for record in (*old, *new)])
    people = np.unique(names, return_inverse=True)[1]
    templates, guard = comparer.stack([record.template for record in (*old, *new)]), comparer.guard_

    def matches(row: int) -> list[tuple[str, ...]]:
        probe, others = [part[[row]] for part in templates], np.flatnonzero(people != people[row])
        if not (count := len(others)):
            return []
        quick = comparer.scores(probe, templates, others[:, None], "rough")[0]
        if guard is None:
            # One false match refuses the whole batch, so its images share the rate.
            found = quick > comparer.impostors_.threshold(1, USUAL_RATE / count / len(new))
        else:
            # The guard alone, since a weak method would miss the hand. Its level is that of
            # damaged strangers, so undamaged ones are far rarer than the rate.
            others = others[np.argsort(-quick)[: _SHORTLISTS[guard.leads]]]
            scores = guard.pairwise(probe[-1], templates[-1][others])[0]
            found = guard.rarity(scores, np.array(count)) > -np.log(USUAL_RATE)
        return [tuple(sorted((str(names[row]), name))) for name in names[others[found]].tolist()]

    found = parallel_map(matches, range(len(old), len(names)), "Checking for matches")
    return {pair for pairs in found for pair in pairs}
