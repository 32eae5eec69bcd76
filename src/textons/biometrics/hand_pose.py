"""Where a hand lies in a photo: found roughly, then refined on upright views until it settles."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from textons._core.types import Float32
from textons.biometrics.valley_network import Votes, standardised, votes

#: The refiner's view: its side, and the hand's width and valleys in it if the pose is right.
VIEW_SIDE = 80
VIEW_WIDTH = 38
VIEW_VALLEYS = 39.5 + 32j

# The finder knows hands 14 to 34 pixels wide, so it sees the photo at several sizes.
_SEARCH_SIDES = (46, 76, 126)
_CANDIDATES = 4
_MOST_STEPS = 4
_SETTLED = 0.03
_LEAST_CHANCE = 0.7
# A view's chance is the mean of so many of its surest cells.
_VOTERS = 8


class Pose(NamedTuple):
    """Points and directions are x + iy, in pixels."""

    #: The mean of the three valleys between the fingers.
    valleys: complex
    #: Leads towards the fingers, and is as long as the hand is wide at its knuckles.
    axis: complex

    def distance(self, other: "Pose") -> float:
        """How far apart two poses put the same skin, in widths of the hand."""
        moved, turned = self.valleys - other.valleys, self.axis - other.axis
        return float(np.hypot(abs(moved), 0.6 * abs(turned)) / abs(self.axis))


class Sighting(NamedTuple):
    """A pose, the chance that a hand is there, and its likely error in widths of the hand."""

    pose: Pose
    chance: float
    doubt: float


def find_hands(pixels: Float32) -> list[Sighting]:
    """The distinct hands in grey or RGB pixels, the least doubtful first."""
    levels = [pixels]
    while min(levels[-1].shape[:2]) >= VIEW_SIDE:
        levels.append(_halved(levels[-1]))
    found: list[Sighting] = []
    for pose, chance, _ in _candidates(levels):
        if all(each.pose.distance(pose) > 0.7 for each in found):
            sighting = _settled(levels, pose)
            if chance * sighting.chance >= _LEAST_CHANCE:
                found.append(sighting._replace(chance=chance * sighting.chance))
    found.sort(key=lambda each: each.doubt)
    return [
        each
        for rank, each in enumerate(found)
        if all(better.pose.distance(each.pose) > 0.3 for better in found[:rank])
    ]


def sampled(pixels: Float32, corner: complex, right: complex, side: int, border: int) -> Float32:
    """The square whose first pixel is at `corner`, and whose next is `right` further on."""
    warp = np.array([[right.real, -right.imag, corner.real], [right.imag, right.real, corner.imag]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return np.asarray(cv2.warpAffine(pixels, warp, (side, side), None, flags, border), np.float32)


def within(shape: tuple[int, ...], corner: complex, right: complex, side: int) -> Float32:
    """1 where the square of `sampled` lies in a picture of this shape, and 0 elsewhere."""
    points = corner + right * (np.arange(side) + 1j * np.arange(side)[:, None]) + 0.5 + 0.5j
    inside = (points.real >= 0) & (points.real < shape[1])
    return np.asarray(inside & (points.imag >= 0) & (points.imag < shape[0]), np.float32)


def _halved(pixels: Float32) -> Float32:
    rows, columns = (side // 2 for side in pixels.shape[:2])
    even = pixels[: 2 * rows, : 2 * columns]
    return np.asarray(cv2.resize(even, (columns, rows), interpolation=cv2.INTER_AREA), np.float32)


def _candidates(levels: list[Float32]) -> Iterator[Sighting]:
    """The finder's likeliest distinct poses."""
    rows, columns = levels[0].shape[:2]
    found: list[Sighting] = []
    for side in _SEARCH_SIDES:
        step = (rows * columns) ** 0.5 / side
        size = max(round(columns / step), 1), max(round(rows / step), 1)
        level = levels[int(np.clip(np.log2(step) - 1, 0, len(levels) - 1))]
        small = np.asarray(cv2.resize(level, size, interpolation=cv2.INTER_AREA), np.float32)
        cells = votes("finder", standardised(small, np.ones(small.shape[:2], np.float32)))
        for cell in np.flatnonzero(cells.chance > _LEAST_CHANCE):
            valleys = (cells.valleys[cell] + 0.5 + 0.5j) * step - 0.5 - 0.5j
            pose = Pose(valleys, cells.axis[cell] * step)
            found.append(Sighting(pose, cells.chance[cell], cells.doubt[cell]))
    found.sort(key=lambda each: each.doubt / each.chance)
    for _ in range(_CANDIDATES):
        if found:
            yield (best := found[0])
            found = [each for each in found if best.pose.distance(each.pose) > 0.35]


def _settled(levels: list[Float32], pose: Pose) -> Sighting:
    """Refining until nothing moves makes the result independent of how the hand lay."""
    for _ in range(_MOST_STEPS):
        sighting = _refined(levels, pose)
        moved, pose = pose.distance(sighting.pose), sighting.pose
        if moved < _SETTLED or sighting.chance < _LEAST_CHANCE / 4:
            break
    return sighting._replace(doubt=max(sighting.doubt, moved))


def _refined(levels: list[Float32], pose: Pose) -> Sighting:
    """The refiner's opinion of a view and of its mirror image."""
    right = 1j * pose.axis / VIEW_WIDTH
    corner = pose.valleys - right * VIEW_VALLEYS
    # Sampling does not average, so it is done twice as finely, in a level of about that scale.
    level = int(np.clip(np.log2(abs(right)) - 0.5, 0, len(levels) - 1))
    start = (corner + (0.5 - right / 4) * (1 + 1j)) / 2**level - 0.5 - 0.5j
    fine = sampled(
        levels[level], start, right / 2 ** (level + 1), 2 * VIEW_SIDE, cv2.BORDER_REPLICATE
    )
    view = standardised(_halved(fine), within(levels[0].shape, corner, right, VIEW_SIDE))
    plain, mirrored = (_agreed(votes("refiner", each)) for each in (view, view[:, ::-1]))
    other = Pose(VIEW_SIDE - 1 - mirrored.pose.valleys.conjugate(), -mirrored.pose.axis.conjugate())
    valleys, axis = np.mean([plain.pose, other], axis=0)
    return Sighting(
        Pose(corner + right * valleys, right * axis),
        (plain.chance + mirrored.chance) / 2,
        max((plain.doubt + mirrored.doubt) / 2, plain.pose.distance(other) / 2),
    )


def _agreed(cells: Votes) -> Sighting:
    weights = (cells.chance.astype(float) + 1e-12) ** 2 / cells.doubt**2
    valleys, axis, doubt = (np.average(each, weights=weights) for each in cells[1:])
    chance = np.sort(cells.chance)[-_VOTERS:].mean()
    return Sighting(Pose(complex(valleys), complex(axis)), float(chance), float(doubt))
