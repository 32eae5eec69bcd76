"""Keeping one hand from being enrolled under two names."""

from collections.abc import Sequence

import cv2
import numpy as np

from textons._core.errors import DataError
from textons._core.parallel import parallel_map
from textons._io.images.picture import ImageSource, Picture, open_picture
from textons._io.messages import listing
from textons._run.runner import attempt
from textons._store.gallery_file import Record
from textons.biometrics.comparer import Comparer
from textons.biometrics.matcher import USUAL_RATE, Matcher

#: The templates that the guard sees, by whether the quick cue was fitted to shortlist for it.
_SHORTLISTS = {True: 30, False: 200}

# Two templates that are each within a probe's reach can lie twice that far apart. Quarter turns
# come from cameras and editors.
_TURNS = -36, 36, 90, 180, 270
_TURNED_SIDE = 1536


def turned_records(
    matcher: Matcher, images: Sequence[ImageSource], records: Sequence[Record]
) -> list[Record]:
    """Templates of one image of each hand at other angles, to be compared but not enrolled."""
    hands = {(each.subject, each.trait): image for each, image in zip(records, images, strict=True)}
    # The crop of a whole hand is upright already.
    loose = [hand for hand in hands if matcher.comparer(hand[1]).region != "hand"]

    def turned(hand: tuple[str, str]) -> list[Record]:
        comparer, picture = matcher.comparer(hand[1]), open_picture(hands[hand])
        found = (attempt(comparer.template, _turned(picture, by), False) for by in _TURNS)
        return [Record(*hand, each) for each in found if isinstance(each, bytes)]

    return [record for each in parallel_map(turned, loose, "Turning images") for record in each]


def _turned(picture: Picture, degrees: float) -> Picture:
    rows, columns = picture.grey.shape
    shrink = min(_TURNED_SIDE / max(rows, columns), 1)
    grey = cv2.resize(picture.grey, None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA)
    rows, columns = grey.shape
    turn = cv2.getRotationMatrix2D(((columns - 1) / 2, (rows - 1) / 2), degrees, 1)
    pixels = cv2.warpAffine(grey, turn, (columns, rows), borderMode=cv2.BORDER_REFLECT)
    return Picture(np.asarray(pixels, np.float32), name=picture.name)


def require_new_hands(
    matcher: Matcher, known: Sequence[Record], added: Sequence[Record], turned: Sequence[Record]
) -> None:
    """Raise `DataError` if an added image matches another person, known or added, by any trait."""
    pairs: set[tuple[str, ...]] = set()
    for comparer in matcher.comparers_:
        old, new, extra = (
            [record for record in records if matcher.comparer(record.trait) is comparer]
            for records in (known, added, turned)
        )
        if new:
            pairs |= _matching_people(comparer, old, new, extra)
    if pairs:
        lines = [" and ".join(pair) for pair in sorted(pairs)]
        raise DataError(
            "nothing was enrolled, because the same hand seems to be given for two people; check "
            "the images, or add --allow-matches (allow_matches=True) if that is meant:"
            + listing(lines)
        )


def _matching_people(
    comparer: Comparer, old: list[Record], new: list[Record], turned: list[Record]
) -> set[tuple[str, ...]]:
    records, enrolled = (*old, *new, *turned), len(old) + len(new)
    names = np.array([record.subject for record in records])
    people = np.unique(names, return_inverse=True)[1]
    templates, guard = comparer.stack([record.template for record in records]), comparer.guard_

    def matches(row: int) -> list[tuple[str, ...]]:
        probe = [part[[row]] for part in templates]
        others = np.flatnonzero(people[:enrolled] != people[row])
        if not (count := len(others)):
            return []
        quick = comparer.scores(probe, templates, others[:, None], "rough")[0]
        if guard is None:
            # One false match refuses the whole batch, so its images share the rate.
            found = quick > comparer.impostors_.threshold(1, USUAL_RATE / count / len(new + turned))
        else:
            # The guard alone, since a weak method would miss the hand. Its level is that of
            # damaged strangers, so undamaged ones are far rarer than the rate.
            others = others[np.argsort(-quick)[: _SHORTLISTS[guard.leads]]]
            scores = guard.pairwise(probe[-1], templates[-1][others])[0]
            found = guard.rarity(scores, np.array(count)) > -np.log(USUAL_RATE)
        return [tuple(sorted((str(names[row]), name))) for name in names[others[found]].tolist()]

    found = parallel_map(matches, range(len(old), len(names)), "Checking for matches")
    return {pair for pairs in found for pair in pairs}
