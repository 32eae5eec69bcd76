"""Pairs of pictures that may show the same pixels, found without comparing every pair."""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from textons._copies.landmarks import FULL_LENGTH, Complex, Landmarks, at_full_length
from textons._copies.sketches import Sketch
from textons._core.parallel import parallel_map
from textons._core.types import Bools, Float32, Float64, Int64

_SORTINGS, _REACH = 12, 2
_ROWS_AT_ONCE = 2**15
_LEAST_COSINE, _LONE_COSINE = 0.92, 0.98
_LEAST_UNTURNED_COSINE, _LEAST_LAYOUT_COSINE = 0.96, 0.9
# How many of a pair's other matches each one is compared with, and how far their poses may differ.
_COMPARED, _POSE_TOLERANCE = 8, 0.22
_POSE_WEIGHT, _SNAP_PIXELS = 9, 0.6
_WHOLE_PICTURE_VOTES = 1000


class Candidate(NamedTuple):
    """Two pictures, by their numbers, that may be copies.

    `warp` is the 2x3 affine map from positions in the first sketch to the second. The more `votes`
    a pair has, the likelier it is.
    """

    first: int
    second: int
    warp: Float64
    votes: float


def find_candidates(sketches: Sequence[Sketch]) -> list[Candidate]:
    """List the pairs whose layouts or arrangements of landmarks match, likeliest first."""
    found = [*_by_layout(sketches), *_by_landmarks(sketches)]
    return sorted(found, key=lambda candidate: -candidate.votes)


def similar_rows(rows: NDArray[np.int8] | Float32, least_cosine: float) -> tuple[Int64, Int64]:
    """Find most of the pairs of rows whose cosine is at least `least_cosine`.

    Rows must have the length `FULL_LENGTH`. They are sorted by the sides of random planes on which
    they lie, and compared with the next few. That is repeated with other planes. Returns the
    earlier and the later row of each pair.
    """
    starts = range(0, len(rows), _ROWS_AT_ONCE)
    centre = rows.mean(axis=0, dtype=np.float32)

    def sorting(seed: int) -> Int64:
        planes = np.random.default_rng(seed).standard_normal((rows.shape[1], 32), np.float32)
        sides = (np.packbits((rows[i : i + _ROWS_AT_ONCE] - centre) @ planes > 0) for i in starts)
        keys = np.concatenate(list(sides)).view(">u4").astype(np.uint64)
        numbered = np.sort(keys << np.uint64(32) | np.arange(len(rows), dtype=np.uint64))
        order, pairs = numbered.astype(np.uint32).astype(np.int64), []
        for start in starts:
            numbers = order[start : start + _ROWS_AT_ONCE + _REACH]
            chunk = rows.take(numbers, axis=0).astype(np.float32)
            for gap in range(1, _REACH + 1):
                close = (
                    np.einsum("ij,ij->i", chunk[:-gap], chunk[gap:])
                    >= least_cosine * FULL_LENGTH**2
                )
                one, other = numbers[:-gap][close], numbers[gap:][close]
                pairs.append(np.minimum(one, other) * len(rows) + np.maximum(one, other))
        return np.concatenate(pairs)

    return np.divmod(np.unique(np.concatenate(parallel_map(sorting, range(_SORTINGS)))), len(rows))


def _by_layout(sketches: Sequence[Sketch]) -> list[Candidate]:
    """Find whole copies by their low frequencies, which also works without landmarks.

    The copies may be stretched, mirrored or turned by right angles.
    """
    layouts = np.array([sketch.layout for sketch in sketches])
    unturned = np.abs(layouts) + np.abs(layouts).transpose(0, 2, 1)
    # These stay floats. Rounded to bytes, all the shots of a fixed scene would look the same.
    rows = at_full_length(unturned.reshape(len(layouts), -1))
    first, second = similar_rows(rows, _LEAST_UNTURNED_COSINE)
    turns = list(product((False, True), (1, -1), (1, -1)))
    orders, others = np.arange(layouts.shape[1]), layouts[second]
    cosines = np.zeros((len(first), len(turns)))
    for number, (transposed, across, down) in enumerate(turns):
        turned = layouts[first].transpose(0, 2, 1) if transposed else layouts[first]
        # Mirroring a picture negates its odd frequencies.
        cosines[:, number] = np.einsum(
            "nij,nij,i,j->n", turned, others, down**orders, across**orders
        )
    found = []
    for pair in np.flatnonzero(cosines.max(axis=1) >= _LEAST_LAYOUT_COSINE):
        transposed, across, down = turns[cosines[pair].argmax()]
        one, other = int(first[pair]), int(second[pair])
        size, other_size = sketches[one].size, sketches[other].size
        turn = np.diag([across, down])[:, :: -1 if transposed else 1]
        linear = other_size[:, None] * turn / size
        warp = np.column_stack([linear, (other_size - 1) / 2 - linear @ (size - 1) / 2])
        found.append(Candidate(one, other, warp, _WHOLE_PICTURE_VOTES * cosines[pair].max()))
    return found


class _Matches(NamedTuple):
    """Pairs of landmarks that look alike, with positions as complex numbers.

    `here` is in the first sketch, mirrored if need be, and `there` in the second. `turns` is the
    complex factor that scales and rotates the first landmark into the second.
    """

    here: Complex
    there: Complex
    turns: Complex

    def agree(self, one: Int64 | np.intp, other: Int64) -> Bools:
        """Whether the line between two landmarks is scaled and turned as both of them are."""
        line, image = self.here[one] - self.here[other], self.there[one] - self.there[other]
        slack = _POSE_TOLERANCE * np.abs(image)
        agreed = (np.abs(line * self.turns[one] - image) < slack) & (np.abs(line) > 3)
        return np.asarray(agreed & (np.abs(line * self.turns[other] - image) < slack))

    def warp(self, chosen: Int64, flipped: bool, unscaled: float) -> Float64:
        """Fit a rotation, scale and shift to the chosen matches by least squares.

        A right angle without resizing is preferred if it fits as well, since crops are common.
        """
        here, there = self.here[chosen], self.there[chosen]
        offsets = here - here.mean()
        # Each landmark's own scale and direction count as much as a line a few pixels long.
        weight = np.vdot(offsets, offsets).real + _POSE_WEIGHT * len(chosen)
        turn = (np.vdot(offsets, there) + _POSE_WEIGHT * self.turns[chosen].sum()) / weight
        square = unscaled * 1j ** round(np.angle(turn) / (np.pi / 2))
        if abs(turn - square) * (weight / len(chosen)) ** 0.5 < _SNAP_PIXELS:
            turn = square
        columns = np.array([turn, turn * (-1j if flipped else 1j), (there - turn * here).mean()])
        return np.array([columns.real, columns.imag], np.float64)


def _by_landmarks(sketches: Sequence[Sketch]) -> list[Candidate]:
    each = [sketch.landmarks for sketch in sketches]
    places, poses, mirrored, descriptions = Landmarks(*map(np.concatenate, zip(*each, strict=True)))
    if not len(places):
        return []
    owners = np.repeat(np.arange(len(each)), [len(found.places) for found in each])
    first, second = similar_rows(descriptions, _LEAST_COSINE)
    flipped = mirrored[first] != mirrored[second]
    pairs = 2 * (owners[first] * len(each) + owners[second]) + flipped
    order = np.argsort(pairs, kind="stable")
    order = order[owners[first[order]] != owners[second[order]]]
    first, second, flipped, pairs = first[order], second[order], flipped[order], pairs[order]
    matches = _Matches(
        np.where(flipped, places[first].conj(), places[first]),
        places[second],
        poses[second] / np.where(flipped, poses[first].conj(), poses[first]),
    )
    support = np.zeros(len(pairs), np.int64)
    for gap in range(1, _COMPARED + 1):
        one = np.flatnonzero(pairs[:-gap] == pairs[gap:])
        one = one[matches.agree(one, one + gap)]
        support[one] += 1
        support[one + gap] += 1
    # One match is enough if it is very close, and small overlaps may have no more.
    cosines = (
        np.einsum("ij,ij->i", descriptions[first], descriptions[second], dtype=int) / FULL_LENGTH**2
    )
    merits = support + cosines
    reductions = [float(sketch.reduction.mean()) for sketch in sketches]
    found, promising = [], np.unique(pairs[(support > 0) | (cosines > _LONE_COSINE)])
    for start, end in zip(*np.searchsorted(pairs, [promising, promising + 1]), strict=True):
        best, own = start + merits[start:end].argmax(), np.arange(start, end)
        own = own[matches.agree(best, own) | (own == best)]
        earlier, later = int(owners[first[best]]), int(owners[second[best]])
        warp = matches.warp(own, flipped[best], reductions[later] / reductions[earlier])
        found.append(Candidate(earlier, later, warp, len(own) + cosines[best]))
    return found
