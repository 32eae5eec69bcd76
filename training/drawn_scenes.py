"""Drawn hands laid on drawn grounds, as a camera or a scanner might show them."""

import cv2
import numpy as np
from drawn_hands import ORIGIN, WIDTH, draw_hand, noise, skin_colour

from textons.biometrics.hand_pose import VIEW_SIDE, VIEW_VALLEYS, VIEW_WIDTH, Pose
from textons.biometrics.valley_network import standardised

FINDER_SIDE = 64

_GROUND_SIDE = 112
_KEPT = 1200
# Drawing takes longer than learning from a scene, so each drawing is used this often.
_USES = 50


class Scenes:
    """An endless supply of standardised pictures, each with its hand's pose, or None."""

    def __init__(self, seed):
        self.rng = rng = np.random.default_rng(seed)
        self.hands = [_layers(rng, True) for _ in range(_KEPT // 3)]
        self.mittens = [_layers(rng, False) for _ in range(_KEPT // 10)]
        self.grounds = [_ground(rng) for _ in range(_KEPT)]
        self.grain = rng.standard_normal((256, 256, 3), np.float32)

    def for_finder(self):
        """A hand anywhere, at any angle."""
        rng = self.rng
        axis = _between(rng, 13, 36) * np.exp(2j * np.pi * rng.random())
        return self._scene(FINDER_SIDE, Pose(complex(*rng.uniform(10, 50, 2)), axis), True)

    def for_refiner(self):
        """A hand that is nearly in place. One that is far from it counts as none."""
        rng, right = self.rng, Pose(VIEW_VALLEYS, -1j * VIEW_WIDTH)
        spread = rng.choice([0.04, 0.15, 0.6], p=[0.5, 0.34, 0.16])
        moved, turned = rng.normal(0, spread, 2), rng.normal(0, spread, 2) * (1, 1.4)
        if spread > 0.5:
            turned = rng.uniform(-0.6, 1.1), rng.uniform(-np.pi, np.pi) * rng.choice([0.1, 1, 1])
        pose = Pose(
            right.valleys + VIEW_WIDTH * complex(*moved), right.axis * np.exp(complex(*turned))
        )
        return self._scene(VIEW_SIDE, pose, right.distance(pose) < 0.55)

    def _scene(self, side, pose, wanted):
        rng = self.rng
        if rng.random() < 1 / _USES:
            self.hands = [*self.hands[-_KEPT:], _layers(rng, True)]
            self.grounds = [*self.grounds[2:], _ground(rng), _ground(rng)]
        kind = rng.choice(["hand", "mitten", "scrap", "nothing"], p=[0.84, 0.05, 0.06, 0.05])
        pixels, seen = self._some_ground(side), np.ones((side, side), np.float32)
        # Where each pixel lies on the hand: across it, and towards the fingers.
        places = (np.arange(side) + 1j * np.arange(side)[:, None] - pose.valleys) / pose.axis
        ahead, aside = places.real.astype(np.float32), places.imag.astype(np.float32)

        def beyond(angle, distance):
            return ahead * np.float32(np.cos(angle)) + aside * np.float32(np.sin(angle)) > distance

        cuts = []
        if rng.random() < 0.35:
            cuts.append(beyond(rng.normal(0, 0.17), rng.uniform(0.18, 0.9)))
        elif rng.random() < 0.04:
            cuts.append(beyond(rng.normal(0, 0.1), rng.uniform(-0.5, -0.08)))
            wanted = False
        if rng.random() < 0.6:
            cuts.append(beyond(np.pi + rng.normal(0, 0.25), rng.uniform(0.55, 1.6)))
        for angle in (np.pi / 2, -np.pi / 2):
            if rng.random() < 0.2:
                cuts.append(beyond(angle + rng.normal(0, 0.2), rng.uniform(0.5, 1.2)))
        if kind == "scrap":
            scrap = ~beyond(rng.normal(0, 0.1), rng.normal(0, 0.15))
            for angle in (np.pi / 2, -np.pi / 2):
                scrap &= ~beyond(angle + rng.normal(0, 0.1), rng.uniform(0.4, 0.7))
            cover = cv2.blur(np.float32(scrap), (2, 2))[..., None]
            pixels += cover * (self._some_ground(side) - pixels)
        elif kind != "nothing":
            drawings = self.hands if kind == "hand" else self.mittens
            hand = _placed(rng, drawings[rng.integers(len(drawings))], pose, side)
            # A photo that was turned or pasted shows ground, or a flat fill, past its old edge.
            for cut in cuts:
                if rng.random() < 0.15:
                    hand[cut], cut[:] = 0, False
            pixels = _laid_on(rng, hand, pixels, pose)
        for cut in cuts:
            if rng.random() < 0.12:
                pixels[cut] = rng.choice([0, 1, rng.random()])
            else:
                seen[cut] = 0
        pixels = standardised(self._photographed(pixels), seen)
        return pixels, pose if wanted and kind == "hand" else None

    def _some_ground(self, side):
        rng = self.rng
        ground = self.grounds[rng.integers(len(self.grounds))]
        top, left = rng.integers(_GROUND_SIDE - side, size=2)
        part = ground[top : top + side, left : left + side]
        return cv2.flip(part, int(rng.integers(-1, 2))) * np.float32(rng.uniform(0.8, 1.15))

    def _photographed(self, pixels):
        rng, side = self.rng, len(pixels)
        mixing = np.diag(rng.normal(1, 0.06, 3))
        if rng.random() < 0.22:
            mixing = np.tile(rng.dirichlet([3, 5, 1.2]), (3, 1))
        elif rng.random() < 0.4:
            mixing += rng.uniform(-0.4, 0.6) * (1 / 3 - np.eye(3))
        if rng.random() < 0.06:
            mixing = mixing[rng.permutation(3)]
        pixels = cv2.transform(pixels, mixing)
        if rng.random() < 0.5:
            pixels = cv2.GaussianBlur(pixels, (0, 0), _between(rng, 0.3, 1.1))
        top, left = rng.integers(256 - side, size=2)
        pixels += self.grain[top : top + side, left : left + side] * _between(rng, 0.001, 0.025)
        return pixels.clip(0.001, 1) ** _between(rng, 0.7, 1.5)


def _between(rng, low, high):
    """A number whose logarithm is uniform."""
    return float(low * (high / low) ** rng.random())


def _layers(rng, fingers):
    """A drawing as bytes, sharp and blurred for shrinking."""
    hand = np.rint(255 * draw_hand(rng, fingers)).astype(np.uint8)
    return hand, cv2.GaussianBlur(hand, (0, 0), 0.85)


def _placed(rng, layers, pose, side):
    """A left or right hand in a pose, a little foreshortened."""
    right = 1j * pose.axis / WIDTH * rng.choice([-1, 1])
    down = -pose.axis / WIDTH * rng.normal(1, 0.05) + right * rng.normal(0, 0.025)
    shift = pose.valleys - right * ORIGIN.real - down * ORIGIN.imag
    warp = np.array([right, down, shift])
    drawing = layers[int(abs(right) < 0.55)]
    warp = np.array([warp.real, warp.imag])
    hand = cv2.warpAffine(drawing, warp, (side, side), borderMode=cv2.BORDER_REPLICATE)
    return hand * np.float32(1 / 255)


def _laid_on(rng, hand, ground, pose):
    side, width = len(hand), abs(pose.axis)
    colours, cover = cv2.cvtColor(hand, cv2.COLOR_RGBA2RGB), hand[..., 3].copy()
    if rng.random() < 0.12:
        # The hardest ground has the colour of the hand.
        skin = np.float32(cv2.sumElems(colours)[:3]) / (cover.sum() + 1) * rng.normal(1, 0.08, 3)
        ground = cv2.transform(ground, np.diag(skin / (np.float32(cv2.mean(ground)[:3]) + 0.02)))
    if rng.random() < 0.65:
        warp = np.c_[np.eye(2), rng.normal(0, 0.12 * width, 2)]
        shadow = cv2.blur(cv2.warpAffine(cover, warp, (side, side)), (rng.integers(2, 12),) * 2)
        ground = ground * (1 - rng.uniform(0, 0.65) * shadow)[..., None]
    if rng.random() < 0.15:
        # Light spills round a hand, and a pasted one keeps a fringe of its old ground.
        fringe = cv2.blur(cover, (3, 3))[..., None] * rng.uniform(0.3, 1.3)
        ground = ground + fringe * (rng.uniform(0.6, 1) - ground)
    return colours * rng.uniform(0.75, 1.15) + ground * (1 - cover)[..., None]


def _colour(rng):
    match rng.integers(6):
        case 0:
            return skin_colour(rng) * rng.uniform(0.6, 1.1)
        case 1:
            return np.float32(rng.random(3))
        case 2:
            return np.float32(rng.uniform(0.4, 0.9) * np.array([1, 0.85, rng.uniform(0.5, 0.8)]))
    return np.float32(rng.uniform(-0.1, 1.15) + rng.normal(0, 0.03, 3)).clip(0.01, 1.1)


def _ground(rng):
    """Plain, patterned, or cluttered with other things."""
    shape = _GROUND_SIDE, _GROUND_SIDE
    if rng.random() < 0.3:
        plain = rng.choice([0.05, 1.1, 1.1]) * np.ones(3) if rng.random() < 0.5 else _colour(rng)
        light = 1 + rng.uniform(0, 0.1) * noise(rng, shape, 70)
        return np.float32(plain * light[..., None])
    ground = _pattern(rng, shape)
    for _ in range(rng.choice([0, 0, 1, 3])):
        region = cv2.blur(np.float32(_shapes(rng, shape, 1, 60) != 0), (2, 2))[..., None]
        ground += region * (_pattern(rng, shape) - ground)
    return ground.clip(0, 1.1)


def _pattern(rng, shape):
    size = _between(rng, 1.5, 30)
    rows, columns = np.indices(shape, np.float32)
    turned = (columns + 1j * rows) * np.exp(2j * np.pi * rng.random()) / size
    turned += rng.choice([0, 0.2, 1]) * noise(rng, shape, rng.uniform(15, 60))
    match rng.integers(7):
        case 0:
            field = np.tanh(_between(rng, 1, 10) * (np.sin(3 * turned.real) + rng.normal(0, 0.5)))
        case 1:
            waves = np.tanh(5 * (np.sin([3 * turned.real, 3 * turned.imag]) + rng.normal(0, 0.5)))
            field = waves.prod(axis=0) if rng.random() < 0.5 else waves.min(axis=0)
        case 2:
            streaks = np.float32([turned.real * 2, turned.imag * rng.uniform(0.02, 0.4)]) + 64
            grain = rng.standard_normal((128, 128), np.float32)
            field = cv2.remap(grain, *streaks, cv2.INTER_CUBIC, borderMode=cv2.BORDER_WRAP)
        case 3:
            field = 1 - 2 * np.exp(-np.abs(noise(rng, shape, 2 * size)) * rng.uniform(2, 10))
        case 4:
            field = _shapes(rng, shape, int(_between(rng, 5, 200)), size + 4)
        case 5:
            parts = _shapes(rng, shape, int(_between(rng, 5, 100)), size + 8)
            palette = np.array([_colour(rng) for _ in range(12)])
            clutter = cv2.GaussianBlur(palette[np.int32(parts * 50) % 12], (0, 0), 0.6)
            return clutter * (1 + rng.uniform(0, 0.1) * noise(rng, shape, size)[..., None])
        case _:
            field = sum(noise(rng, shape, 1 + size / k) * rng.random() for k in (1, 2, 4, 8))
    field = field + rng.uniform(0, 0.7) * noise(rng, shape, _between(rng, 1, 6))
    first = _colour(rng)
    change = first if rng.random() < 0.6 else _colour(rng) - first
    light = 1 + rng.uniform(0, 0.2) * noise(rng, shape, 50)[..., None]
    return np.float32((first + change * _between(rng, 0.06, 0.7) * field[..., None]) * light)


def _shapes(rng, shape, count, size):
    """Overlapping discs, bars and triangles, each of one value from −1 to 1."""
    field = np.zeros(shape, np.float32)
    for _ in range(count):
        points = np.int32(rng.uniform(0, shape[0], 2) + rng.normal(0, size, (3, 2))).tolist()
        value, thickness = rng.uniform(-1, 1), int(rng.uniform(1, size / 1.5 + 1))
        match rng.integers(3):
            case 0:
                cv2.circle(field, points[0], thickness, value, cv2.FILLED)
            case 1:
                cv2.line(field, points[0], points[1], value, thickness)
            case _:
                cv2.fillConvexPoly(field, np.int32(points), value)
    return field
