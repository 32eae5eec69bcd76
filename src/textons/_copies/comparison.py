"""Laying one sketch over another, to see whether their details are the same."""

from contextlib import suppress
from enum import Enum
from itertools import product
from typing import TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

from textons._copies.sketches import Sketch
from textons._core.types import Float32, Float64

Region: TypeAlias = NDArray[np.uint8]

#: How far the shots of a fixed camera may drift, as a share of the frame.
DRIFT = 0.06

_FINE, _COARSE = 0.8, 2.0
_WINDOW = (9, 9)
_LEAST_PIXELS = 200
_HOPELESS = 0.7
_STEPS = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 8, 1e-3)
_NEAREST_RIVAL, _EMPTY_NINTH = 3, 0.1

_EXACT_PIXELS = 0.25
_WORST_WINDOW = 0.5
_RIVAL_RATIO, _RIVAL_MARGIN = 2.5, 0.04
_ROUNDING = 1e-5


class _Geometry(Enum):
    """The kinds of warp between two pictures, each with the largest difference a copy may have.

    Another shot of a surface can come as close as a recompressed copy does. But it is seldom framed
    exactly as an edit would be, so the freer the geometry, the closer the match must be.
    """

    WHOLE = 0.15
    CROPPED = 0.1
    MOVED = 0.04
    OTHER = 0.012


def difference(first: Sketch, second: Sketch, warp: Float64) -> float:
    """Measure how much two sketches differ where they overlap.

    The result is 0 for the same pixels, and infinity if they cannot come from one picture. `warp`
    roughly maps positions in the first sketch to the second.
    """
    if abs(np.linalg.det(warp[:, :2])) < 1:
        first, second, warp = second, first, np.asarray(cv2.invertAffineTransform(warp), np.float64)
    overlay = _Overlay(first, second, warp)
    if (apart := overlay.apart()) > _HOPELESS:
        return np.inf
    if apart > _ROUNDING:
        overlay.refine(apart)
    elif overlay.geometry() is _Geometry.WHOLE:
        return 0.0
    geometry = overlay.geometry()
    found = _checked(*overlay.details(), geometry.value)
    if found == np.inf and geometry is _Geometry.WHOLE:
        # Compression leaves little of the finest detail in a picture of low contrast.
        found = _checked(*overlay.details(blur=2), geometry.value)
    return found


def _checked(one: Float32, other: Float32, inside: Region, tolerance: float) -> float:
    if cv2.countNonZero(inside) < _LEAST_PIXELS:
        return np.inf
    mean, worst = _local_differences(one, other, inside)
    if mean > tolerance or worst > _WORST_WINDOW:
        return np.inf
    # Two pieces of a regular pattern match too, but then at other shifts as well.
    margin = 100 * _ROUNDING if mean < _ROUNDING else _RIVAL_MARGIN
    return mean if _rival(one, other) > _RIVAL_RATIO * mean + margin else np.inf


class _Overlay:
    """The second sketch, which has at least the first one's resolution, laid over the first."""

    def __init__(self, first: Sketch, second: Sketch, warp: Float64) -> None:
        self._first, self._second = first, second
        self._zoom = float(abs(np.linalg.det(warp[:, :2])) ** 0.5)
        self._usable = _usable(second, round(self._zoom))
        inside = _usable(first, 1)
        left, top, width, height = cv2.boundingRect(inside & _region(self._usable, warp, inside))
        box = np.s_[top : top + height, left : left + width]
        self._grey, self._inside = first.grey[box].astype(np.float32), inside[box]
        self._corner = left, top
        self._warp = np.column_stack([warp[:, :2], warp @ (left, top, 1)])

    def apart(self) -> float:
        """Return 1 minus the correlation of the two sketches' details."""
        if self._inside.size < _LEAST_PIXELS:
            return 1.0
        return 1 - float(np.vdot(*self.details()[:2]))

    def refine(self, apart: float) -> None:
        """Adjust the warp to maximise the correlation; undo that unless it improves on `apart`."""
        one = _band(self._grey, self._inside, 1)
        other = _band(self._second.grey.astype(np.float32), self._usable, self._zoom)
        before, start = self._warp, self._warp.astype(np.float32)
        # OpenCV raises if the steps diverge.
        with suppress(cv2.error):
            found = cv2.findTransformECC(
                one, other, start, cv2.MOTION_AFFINE, _STEPS, self._usable, 1
            )
            self._warp = np.asarray(found[1], np.float64)
            if not self.apart() < apart:
                self._warp = before

    def details(self, blur: float = 1) -> tuple[Float32, Float32, Region]:
        """Return both sketches band-pass filtered at unit length, and the mask of their overlap."""
        inside = self._inside & _region(self._usable, self._warp, self._inside)
        grey: cv2.typing.MatLike = self._second.grey.astype(np.float32)
        if self._zoom > 1.1:
            grey = cv2.GaussianBlur(grey, (0, 0), 0.4 * (self._zoom**2 - 1) ** 0.5)
        laid = cv2.warpAffine(
            grey,
            self._warp,
            inside.shape[::-1],
            flags=cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP,
            borderMode=cv2.BORDER_REPLICATE,
        )
        one, other = (
            _band(np.asarray(each, np.float32), inside, blur) for each in (self._grey, laid)
        )
        return one / (np.linalg.norm(one) + 1e-20), other / (np.linalg.norm(other) + 1e-20), inside

    def geometry(self) -> _Geometry:
        """Return the most constrained kind of edit that explains the warp."""
        first, second, linear = self._first, self._second, self._warp[:, :2]
        reach = np.array(self._inside.shape[::-1]) / 2

        def is_near(exact: Float64) -> bool:
            return bool((np.abs(linear - exact) @ reach).max() < _EXACT_PIXELS * self._zoom)

        left, _, right = np.linalg.svd(linear)
        turn = left @ right
        middle = self._warp @ (*((first.size - 1) / 2 - self._corner), 1)
        off_centre = middle - (second.size - 1) / 2
        is_centred = np.abs(off_centre).max() < _EXACT_PIXELS * self._zoom
        if is_centred and is_near(turn.round() * second.size[:, None] / first.size):
            return _Geometry.WHOLE
        unscaled = second.reduction[:, None] / first.reduction
        # The middles of two crops lie a whole number of half pixels apart.
        halves = 2 * off_centre / second.reduction
        on_grid = (np.abs(halves - halves.round()) * second.reduction).max() < _EXACT_PIXELS
        if on_grid and is_near(turn.round() * unscaled):
            return _Geometry.CROPPED
        is_moved = max(np.abs(turn - np.eye(2)).max(), *np.abs(off_centre / second.size)) > DRIFT
        return _Geometry.MOVED if is_moved and is_near(turn * unscaled) else _Geometry.OTHER


def _usable(sketch: Sketch, margin: int) -> Region:
    if sketch.usable is None:
        return np.ones(sketch.grey.shape, np.uint8)
    square = np.ones((2 * margin + 3,) * 2, np.uint8)
    return np.asarray(cv2.erode(sketch.usable.view(np.uint8), square), np.uint8)


def _region(region: Region, warp: Float64, like: Region) -> Region:
    flags = cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
    return np.asarray(cv2.warpAffine(region, warp, like.shape[::-1], flags=flags), np.uint8)


def _band(grey: Float32, inside: Region, zoom: float) -> Float32:
    """Band-pass filter by a difference of two blurs, using only the pixels marked `inside`."""
    weights = inside.astype(np.float32)

    def blurred(sigma: float) -> Float32:
        size = (2 * round(2.5 * sigma) + 1,) * 2
        sums, counts = (cv2.GaussianBlur(each, size, sigma) for each in (grey * weights, weights))
        return np.asarray(sums / (counts + 1e-9), np.float32)

    return (blurred(_FINE * zoom) - blurred(_COARSE * zoom)) * weights


def _local_differences(one: Float32, other: Float32, inside: Region) -> tuple[float, float]:
    """Return the mean and the largest difference over small windows.

    Each window is normalised by its own contrast, except that nearly flat ones count less.
    """
    first, second, both = (
        cv2.blur(v, _WINDOW)[inside > 0] for v in (one**2, other**2, one * other)
    )
    energy = first + second
    padded = energy + 0.2 * np.median(energy) + 0.01 * energy.mean() + 1e-20
    # Most of a change in contrast is forgiven, as a new tone curve causes one.
    unlike = (0.1 * energy + 1.8 * np.sqrt(np.abs(first * second)) - 2 * both) / padded
    return max(float(unlike.sum() / ((energy / padded).sum() + 1e-20)), 0.0), float(unlike.max())


def _rival(one: Float32, other: Float32) -> float:
    """Measure how well the pictures match at a wrong shift, as a regular pattern would.

    A ninth of `one` is matched against `other` at every shift but the right one. The result is 1
    minus the best correlation.
    """
    height, width = np.array(one.shape) // 3 + 1

    def ninth(corner: tuple[int, int]) -> Float32:
        return one[corner[0] : corner[0] + height, corner[1] : corner[1] + width]

    down, across = height - 1, width - 1
    if np.linalg.norm(ninth((down, across))) < _EMPTY_NINTH:
        corners = product((0, down, len(one) - height), (0, across, one.shape[1] - width))
        down, across = max(corners, key=lambda corner: float(np.linalg.norm(ninth(corner))))
    # A negative correlation counts too: it reveals a pattern too coarse to repeat in full.
    likeness = np.abs(cv2.matchTemplate(other, ninth((down, across)), cv2.TM_CCORR_NORMED))
    # A repeat may lie between pixels, where a parabola finds its height.
    around = np.pad(likeness, 1, "reflect")
    peaks = likeness == cv2.dilate(likeness, np.ones((3, 3), np.uint8))
    heights = likeness.copy()
    for before, after in (
        (around[:-2, 1:-1], around[2:, 1:-1]),
        (around[1:-1, :-2], around[1:-1, 2:]),
    ):
        bend = 2 * likeness[peaks] - before[peaks] - after[peaks]
        heights[peaks] += (after - before)[peaks] ** 2 / (8 * bend + 1e-6)
    cv2.circle(heights, (int(across), int(down)), _NEAREST_RIVAL, 0, cv2.FILLED)
    return 1 - float(heights.max())
