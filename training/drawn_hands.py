"""Drawings of hands that do not exist, with fingers upwards and the thumb on the right.

A point is x + iy, with y downwards. Lengths are in widths of the hand at its knuckles, and the
origin is the mean of the three valleys between the fingers.
"""

from typing import NamedTuple

import cv2
import numpy as np

#: Pixels to a hand's width in a finished drawing, and the pixel at which its origin lies.
WIDTH = 48
ORIGIN = 68 + 68j

_SHAPE = (176, 160)
# Shapes are drawn this many times larger, and shrunk.
_FINER = 2
_PALM, _THUMB = 5, 6


class Digit(NamedTuple):
    """The centres of the root, the two joints and the tip, and the radius at each."""

    points: np.ndarray
    radii: np.ndarray

    @property
    def across(self):
        along = self.points[-1] - self.points[0]
        return 1j * along / abs(along)


def draw_hand(rng, fingers=True):
    """Float RGBA, premultiplied. Without `fingers` it is a fist or a mitten, and has no valleys."""
    back = rng.random() < 0.5
    valleys = np.array([-0.255 + 0.065j, -0.01 - 0.03j, 0.25 - 0.035j]) + _jitter(rng, 0.012, 3)
    valleys[0] += 1j * rng.uniform(-0.03, 0.05)
    valleys -= valleys.mean()
    wrist = rng.normal(0.03, 0.04) + 1j * (rng.uniform(1.05, 1.35) + 0.12 * back)
    digits = [*_fingers(rng, valleys, back), _thumb(rng, wrist, back)]
    arm = 1j * np.exp(1j * rng.normal(0, 0.22))
    parts = _parts(rng, digits, valleys, wrist, arm)
    if not fingers:
        digits, parts = digits[-1:], _without_fingers(rng, parts)
    seams = _seams(rng, parts, digits[-1])
    colours = _skin(rng, digits, back) * _light(rng, parts, seams, digits, back)
    colours *= _lines(rng, digits, valleys, wrist, seams, back)
    worn = _shrunk(_worn(rng, digits, wrist, arm, back)) / 255
    cover = _shrunk((parts > 0).astype(np.float32))[..., None]
    hand = np.dstack([colours.clip(0, 1) * cover, cover])
    worn[..., :3] *= 1 + rng.uniform(0, 0.3) * noise(rng, _SHAPE, rng.uniform(1, 5))[..., None]
    return (hand * (1 - worn[..., 3:]) + worn).clip(0, 1).astype(np.float32)


def noise(rng, shape, size):
    """A smooth random field of about unit deviation, with blobs `size` pixels wide."""
    coarse = rng.standard_normal([int(side / size) + 2 for side in shape], np.float32)
    return cv2.resize(coarse, shape[::-1], interpolation=cv2.INTER_CUBIC)


def skin_colour(rng):
    red = rng.uniform(0.35, 1) if rng.random() < 0.5 else rng.uniform(0.75, 1.05)
    green = rng.uniform(0.5, 0.72) + rng.uniform(0, 0.25) * red**2
    return np.float32([red, red * green, red * green * rng.uniform(0.68, 1.06)])


def _jitter(rng, deviation, count=None):
    return rng.normal(0, deviation, count) + 1j * rng.normal(0, deviation, count)


def _fingers(rng, valleys, back):
    """From the little finger to the index."""
    edges = np.array([valleys[0] - 0.225 + 0.07j, *valleys, valleys[2] + 0.25 + 0.04j])
    spread = rng.choice([0, rng.uniform(0, 0.15), rng.uniform(0.1, 0.42)])
    gaps = spread * rng.uniform(0.2, 1.5, 3) * (1.3, 0.8, 1) - rng.uniform(0.02, 0.065, 3)
    angles = np.cumsum([0, *gaps])
    angles += rng.normal(0, 0.06) - angles[1:].mean() - 0.3 * gaps[1]
    lengths = np.array([0.7, 0.9, 0.97, 0.87]) * rng.uniform(0.85, 1.28) * rng.normal(1, 0.04, 4)
    plump, taper = rng.uniform(0.84, 1.06), rng.uniform(0.66, 0.85)
    for left, right, angle, length in zip(edges, edges[1:], angles, lengths, strict=False):
        along, radius = -1j * np.exp(1j * angle), (right - left).real / 2
        root = (left + right) / 2 + 0.1j + 0.1 * along
        steps = np.array([0, 0.36 - 0.05 * back, 0.65, 0.92]) * length
        points = root + along * steps * np.exp(1j * rng.normal(0, 0.035) * steps)
        widths = np.array([plump, rng.uniform(0.9, 1.03), 0.5 + taper / 2 - 0.03, taper])
        yield Digit(points, radius * widths * (1, *[plump**0.5] * 3))


def _thumb(rng, wrist, back):
    angle = rng.choice([rng.uniform(-0.05, 0.3), rng.uniform(0.2, 1.25)])
    root = wrist + 0.2 - 0.2j
    knuckle = root - 1j * rng.uniform(0.42, 0.54) * np.exp(1j * (0.55 + 0.45 * angle))
    knuckle -= 0.07 * back * rng.random()
    joint = knuckle - 1j * rng.uniform(0.3, 0.42) * np.exp(1j * angle)
    tip = joint - 1j * rng.uniform(0.2, 0.32) * np.exp(1j * (angle + rng.normal(0.1, 0.28)))
    radii = np.array([0.23, 0.16, 0.125, 0.09]) * rng.uniform(0.85, 1.12)
    return Digit(np.array([root, knuckle, joint, tip]), radii)


def _parts(rng, digits, valleys, wrist, arm):
    """The number of the part at each pixel, or 0."""
    parts = _canvas()
    for number in rng.permutation(4):
        _limb(parts, *digits[number], int(number) + 1)
    little, index, thumb = digits[0], digits[3], digits[4]
    half = rng.uniform(0.32, 0.42)
    heel = -rng.uniform(0.47, 0.58) + wrist.real / 2
    outline = [
        little.points[0] - little.radii[0] * little.across,
        *valleys,
        index.points[0] + index.radii[0] * index.across,
        rng.normal(0.51, 0.015) + 0.22j,
        rng.normal(0.5, 0.02) + rng.uniform(0.35, 0.55) * 1j,
        thumb.points[1] + (thumb.points[2] - thumb.points[1]) * rng.uniform(0, 0.5),
        wrist + half,
        wrist - half,
        heel + 0.07 + (wrist.imag - 0.25) * 1j,
        heel + 0.6j,
        rng.normal(-0.51, 0.015) + 0.3j,
    ]
    _limb(parts, thumb.points[1:], thumb.radii[1:], _THUMB)
    cv2.fillPoly(parts, [_pixels(outline)], _PALM)
    _limb(parts, thumb.points[:2], thumb.radii[:2], _PALM)
    _limb(parts, [wrist, wrist + 2 * arm], [half, half * rng.uniform(1.1, 1.5)], _PALM)
    if rng.random() < 0.5:
        _limb(parts, thumb.points[1:], thumb.radii[1:], _THUMB)
    # Webs round the valleys off.
    rounded = cv2.blur((parts > 0).astype(np.float32), (int(rng.choice([3, 5, 7])),) * 2) > 0.55
    near = _canvas()
    for valley in [*valleys, outline[6]]:
        _limb(near, [valley, valley + 0.1j], [0.06, 0.1], 1)
    parts[rounded & (parts == 0) & (near > 0)] = _PALM
    return parts


def _without_fingers(rng, parts):
    parts[parts < _PALM] = 0
    top = -1j * rng.uniform(-0.3, 0.6) + rng.normal(0, 0.05)
    _limb(parts, [0.3j, top], [0.5, rng.uniform(0.35, 0.65)], _PALM)
    return parts


def _seams(rng, parts, thumb):
    """Where two digits touch."""
    digits = np.where(parts == _PALM, 0, parts)
    beside = np.roll(digits, int(rng.integers(1, 4)), axis=1)
    seams = (digits != beside) & (digits > 0) & (beside > 0)
    lying = (parts == _THUMB) & (np.roll(parts, 2, axis=1) == _PALM)
    lying[_pixels(thumb.points[1] - 1j * rng.uniform(0.05, 0.25))[1] :] = False
    return np.roll(seams, -1, axis=1) | lying


def _skin(rng, digits, back):
    """The colour before it is lit: mottled, and of another shade towards the fingertips."""
    flush = rng.uniform(0, 0.06) * noise(rng, _SHAPE, rng.uniform(8, 25))
    tips = _canvas()
    for digit in digits:
        _limb(tips, digit.points[rng.integers(1, 3) :], digit.radii[1:] * 1.3, 1)
    flush -= rng.normal(0.03, 0.07) * cv2.blur(_shrunk(tips), (13, 13))
    grain = rng.uniform(0, 0.2 + 0.1 * back) ** 2 * noise(rng, _SHAPE, rng.uniform(1, 4))
    return skin_colour(rng) * (1 + flush[..., None] * np.float32([0.4, 1, 1]) + grain[..., None])


def _light(rng, parts, seams, digits, back):
    """The shading of a relief that is inflated from the outline."""
    depth = cv2.distanceTransform(((parts > 0) & ~seams).view(np.uint8), cv2.DIST_L2, 3)
    depth = _shrunk(depth) / (WIDTH * _FINER)
    rim = 1 - np.minimum(depth / rng.uniform(0.1, 0.17), 1)
    height = 0.11 * np.sqrt(1 - rim**2) + rng.uniform(0, 0.3) * cv2.blur(depth, (9, 9))
    mounds = _canvas()
    for digit in digits[:-1]:
        knuckle = digit.points[0] + 1j * (0.28 if back else 0.13)
        _limb(mounds, [knuckle, knuckle], [0.08, 0.08], int(rng.integers(30, 120)))
        if back:
            _curve(mounds, [knuckle, knuckle.real / 3 + 1.2j], int(rng.integers(0, 90)), 4)
    if not back:
        _limb(mounds, digits[-1].points[:2] - 0.1, [0.24, 0.2], int(rng.integers(60, 255)))
        _limb(mounds, [-0.36 + 0.5j, -0.25 + 0.95j], [0.1, 0.16], int(rng.integers(0, 200)))
    height += rng.uniform(0, 0.12) / 255 * cv2.GaussianBlur(_shrunk(mounds), (0, 0), 2 - 0.7 * back)
    height += rng.uniform(0, 0.012) * noise(rng, _SHAPE, rng.uniform(7, 16))
    down, across = np.gradient(height * WIDTH)
    lamp = _jitter(rng, 0.4)
    lit = (1 + lamp.real * across + lamp.imag * down) / np.sqrt(1 + across**2 + down**2)
    # A bright ground lights the sides of the fingers.
    lit = 1 + rng.uniform(-0.08, 0.9) * (lit.clip(0, 1.3) - 1)
    lit *= 1 + rng.uniform(0, 0.13) * noise(rng, _SHAPE, rng.uniform(25, 70))
    gloss = rng.uniform(0, 0.8) * np.maximum(lit - 1, 0)
    return _reddened(rng, lit) + gloss[..., None] * np.float32([0, 0.6, 1])


def _lines(rng, digits, valleys, wrist, seams, back):
    """The darkening by creases, veins and the seams between fingers."""
    lines = _canvas()

    def crease(points, deviation, darkest=255):
        points = np.array(points) + _jitter(rng, deviation, len(points))
        _curve(lines, points, int(rng.uniform(0.25, 1) * darkest), int(rng.integers(1, 3)))

    for digit in digits:
        for joint in range(int(back or digit is digits[-1]), 3):
            half = digit.radii[joint] * digit.across * (0.7 if back else 1)
            for _ in range(rng.integers(1, 4 + 2 * back)):
                middle = digit.points[joint] + 1j * digit.across * rng.normal(0, 0.02 + 0.02 * back)
                crease([middle - half, middle + 0.015j, middle + half], 0.007)
    if back:
        for valley in valleys:
            crease([valley, valley + 0.08j, valley + 1j * rng.uniform(0.1, 0.25)], 0.008, 130)
        for digit in digits[:-1] * rng.integers(0, 4):
            knuckle = digit.points[0] + 0.28j + _jitter(rng, 0.03)
            crease([knuckle - 0.07, knuckle, knuckle + 0.07], 0.015, 170)
    else:
        crease([-0.5 + 0.38j, -0.05 + 0.32j, 0.22 + 0.1j], 0.04)
        crease([0.5 + 0.33j, 0.1 + 0.42j, -0.3 + 0.65j], 0.045)
        crease([0.5 + 0.37j, -0.05 + 0.55j, wrist - 0.05j], 0.045)
        crease([0.5 + 0.45j, 0.42 + 0.65j, 0.5 + 0.85j], 0.04)
        crease([wrist - 0.35, wrist - 0.03j, wrist + 0.35], 0.02)
    for _ in range(rng.integers(0, 14)):
        start, step = 0.6j + _jitter(rng, 0.28), _jitter(rng, 0.08) + 0.15j * rng.normal()
        crease([start - step, start, start + step], 0.025, 140)
    dark = _shrunk(lines) / 255 * rng.uniform(0.05, 0.5)
    seam = cv2.GaussianBlur(_shrunk(seams.astype(np.float32)), (0, 0), rng.uniform(0.3, 0.9))
    dark += seam * rng.uniform(0.15, 0.9) * (1 + 0.3 * noise(rng, _SHAPE, 10))
    dark += rng.uniform(0, 0.6) * cv2.blur(seam, (5, 5))
    return _reddened(rng, 1 - dark)


def _reddened(rng, light):
    """Red light travels furthest in skin, so its shadows are red."""
    light = light.clip(0.08, None)
    return np.dstack([light ** rng.uniform(0.55, 1), light, light ** rng.uniform(1, 1.15)])


def _worn(rng, digits, wrist, arm, back):
    """RGBA bytes of nails, rings, a watch and a sleeve."""
    worn = _canvas(4)

    def paint(brightness=1.0):
        colour = rng.random() + rng.normal(0, rng.choice([0.02, 0.25]), 3)
        return (*(255 * brightness * colour.clip(0, 1)).tolist(), 255)

    nail = paint() if rng.random() < 0.25 else (*(rng.uniform(0.5, 1) * np.r_[120, 98, 95]), 120)
    for digit in digits:
        if back:
            ends = digit.points[3] + 1j * digit.across * np.array([0.05, -0.02])
            _limb(worn, ends, digit.radii[[3, 3]] * 0.68, nail)
        if rng.random() < 0.12 and digit is not digits[-1]:
            middle = digit.points[0] + (digit.points[1] - digit.points[0]) * rng.uniform(0.2, 0.6)
            half = digit.radii[0] * digit.across
            _curve(worn, [middle - half, middle + half], paint(), int(rng.integers(3, 10)))
            for _ in range(rng.choice([0, 0, 3, 12])):
                _limb(worn, middle + _jitter(rng, 0.055, 2), [0.03, 0.03], paint())
    for chance, length in ((0.2, rng.uniform(0.08, 0.3)), (0.4, 3)):
        if rng.random() < chance:
            start, half = wrist + arm * rng.uniform(-0.1, 0.4), 1j * arm * rng.uniform(0.42, 0.62)
            end = start + length * arm
            corners = np.array([start - half, start + half, end + 1.1 * half, end - 1.1 * half])
            colour = paint(rng.choice([0.15, 1, 1]))
            cv2.fillPoly(worn, [_pixels(corners + _jitter(rng, 0.04, 4))], colour)
    return worn


def _canvas(*channels):
    return np.zeros((_SHAPE[0] * _FINER, _SHAPE[1] * _FINER, *channels), np.uint8)


def _shrunk(canvas):
    return cv2.resize(canvas.astype(np.float32), _SHAPE[::-1], interpolation=cv2.INTER_AREA)


def _pixels(points):
    points = (np.asarray(points) * WIDTH + ORIGIN + 0.5 + 0.5j) * _FINER - 0.5 - 0.5j
    return np.rint(np.stack([points.real, points.imag], axis=-1)).astype(np.int32)


def _limb(canvas, points, radii, colour):
    """Discs, each joined to the next."""
    for start, end, first, last in zip(points, points[1:], radii, radii[1:], strict=False):
        circle = np.exp(2j * np.pi * np.arange(20) / 20)
        # Filling takes in the pixels of the outline, which would fatten the limb.
        rims = np.r_[start + (first - 0.005) * circle, end + (last - 0.005) * circle]
        cv2.fillConvexPoly(canvas, cv2.convexHull(_pixels(rims)), colour)


def _curve(canvas, points, colour, thickness):
    """A line between two points, or a parabola that the middle one of three pulls aside."""
    if len(points) == 3:
        t = np.linspace(0, 1, 8)
        points = (1 - t) ** 2 * points[0] + 2 * t * (1 - t) * points[1] + t**2 * points[2]
    cv2.polylines(canvas, [_pixels(points)], False, colour, thickness)
