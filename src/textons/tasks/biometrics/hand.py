"""The back or palm of a hand, cut from a photo of the whole hand on a plain background."""

from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from textons._core.errors import ImageError
from textons._core.types import Bools, Float32
from textons.io.picture import Picture

CROP_SIDE = 192

_WORKING_SIDE = 300
_LEAST_RADIUS = 8
_LEAST_RADIUS_SHARE = 0.07
# Lengths are in radii of the largest disc inside the hand.
_CROP_REACH = 0.68
_TIP_TO_CENTRE = 2.8
_FINGER_WIDTHS = (0.15, 0.8)
_LEAST_FINGER_LENGTH = 0.55
_WIDEST_REACH = 3.3
# Pixels to a radius when fingers are counted.
_UNIT = 40


class _Pose(NamedTuple):
    """Points and directions are x + iy, and `axis` leads to the fingertips."""

    centre: complex
    axis: complex
    radius: float


def crop_hand(picture: Picture) -> Picture:
    """A square from the middle of the hand, fingers upwards, at a fixed share of the hand's width.

    A mask, if there is one, is taken as the hand's outline. Raises `ImageError` if no hand with
    at least three fingers is found.
    """
    step = max(max(picture.grey.shape) // _WORKING_SIDE, 1)
    small = _shrunk(picture.pixels, step)
    mask = None if picture.mask is None else _shrunk(picture.mask.astype(np.float32), step) > 0.5
    pose = _find_pose(Picture(small, mask))
    if pose is None:
        raise ImageError(
            f"{picture.name}: no hand was found; show one whole hand, flat, on a plain background, "
            "or use the region 'whole' for images that are already cropped"
        )
    pose = _Pose((pose.centre + 0.5 + 0.5j) * step - 0.5 - 0.5j, pose.axis, pose.radius * step)
    # Warping samples without averaging, so it is done at the photo's own scale.
    side = max(round(2 * _CROP_REACH * pose.radius), CROP_SIDE)
    upright = _upright(picture.pixels, pose, _CROP_REACH, side)
    crop = cv2.resize(upright, (CROP_SIDE, CROP_SIDE), interpolation=cv2.INTER_AREA)
    return Picture(np.asarray(crop, np.float32), None, picture.name)


def _shrunk(pixels: Float32, step: int) -> Float32:
    rows, columns = (max(side // step, 1) for side in pixels.shape[:2])
    whole = pixels[: rows * step, : columns * step]
    return np.asarray(cv2.resize(whole, (columns, rows), interpolation=cv2.INTER_AREA), np.float32)


def _find_pose(picture: Picture) -> _Pose | None:
    """Of the poses that fit the outline, the one that shows fingers best."""
    hand = _outline(picture.pixels) if picture.mask is None else _largest_part(picture.mask)
    depth = cv2.distanceTransform(np.pad(hand, 1), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)[1:-1, 1:-1]
    radius = float(depth.max())
    if radius < max(_LEAST_RADIUS, _LEAST_RADIUS_SHARE * min(hand.shape)):
        return None
    rows, columns = np.nonzero(hand)
    points, depths = columns + 1j * rows, depth[rows, columns] / radius
    longest = np.angle(((points - points.mean()) ** 2).sum()) / 2
    starts = np.exp(1j * (longest + np.arange(4) * np.pi / 2))
    poses = list(filter(None, (_settled(points, depths, radius, axis) for axis in starts)))
    # What leaves the picture is the arm.
    leaving = (rows % (len(hand) - 1) == 0) | (columns % (hand.shape[1] - 1) == 0)
    if np.count_nonzero(leaving) > radius:
        arm = points[leaving].mean()
        poses = [pose for pose in poses if np.cos(np.angle((arm - pose.centre) / pose.axis)) < -0.4]
    lengths = {pose: _finger_length(picture.grey, hand, pose) for pose in poses}
    best = max(lengths, key=lengths.__getitem__, default=None)
    return best if best and lengths[best] >= _LEAST_FINGER_LENGTH else None


def _outline(pixels: Float32) -> NDArray[np.uint8]:
    """The one thing that differs from the picture's edge; empty if the rest is not plain."""
    colours = np.atleast_3d(cv2.GaussianBlur(pixels, (0, 0), 1))
    background = np.median(_edge(colours), axis=0)
    change = colours - background
    contrast = np.sqrt(np.linalg.norm(change, axis=2))
    levels = (contrast * (255 / max(float(contrast.max()), 1e-12))).astype(np.uint8)
    rough = _largest_part(cv2.threshold(levels, 0, 1, cv2.THRESH_OTSU)[1] > 0)
    if not rough.any():
        return rough
    skin = np.median(change[rough > 0], axis=0)
    strength = max(float(skin @ skin), 1e-12)
    likeness = change @ skin / strength
    hue = skin - skin.mean()
    if hue @ hue > 0.005 * strength:
        # A shadow changes brightness alone, so the skin's hue counts for as much.
        likeness = (likeness + np.maximum(change @ hue / (hue @ hue), 0)) / 2
    hand = _largest_part(likeness > 0.45)
    clutter = np.mean(np.abs(likeness[hand == 0]) > 0.45) if not hand.all() else 1
    grain = np.median(np.abs(cv2.Laplacian(likeness, -1, ksize=3)))
    plain = clutter < 0.1 and grain < 0.15 and _edge(hand).mean() < 0.35
    return hand * np.uint8(plain)


def _edge(pixels: NDArray[Any]) -> NDArray[Any]:
    return np.concatenate([pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1]])


def _largest_part(foreground: Bools) -> NDArray[np.uint8]:
    """The largest connected shape, with its holes filled."""
    part = np.zeros(foreground.shape, np.uint8)
    outlines = cv2.findContours(part + foreground, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    if outlines:
        cv2.drawContours(part, [max(outlines, key=cv2.contourArea)], 0, 1, cv2.FILLED)
    return part


def _settled(
    points: NDArray[np.complex128], depths: NDArray[Any], radius: float, axis: complex
) -> _Pose | None:
    """Turn from `axis` to whatever reaches out nearby. `depths` are distances to the outline."""
    centre = points[depths.argmax()]
    for _ in range(3):
        offsets = (points - centre) / axis / radius
        # Leaving out what lies to the side leaves out the thumb.
        fingers = offsets[(offsets.real > 1.3) & (np.abs(np.angle(offsets)) < 0.8)]
        if not len(fingers):
            return None
        # With the fingers closed, discs fit all along the hand. The tips say which is meant.
        wanted = np.quantile(fingers.real, 0.99) - _TIP_TO_CENTRE
        tips = centre + fingers.mean() * axis * radius
        centre = points[(depths - 0.3 * np.abs(offsets.real - wanted)).argmax()]
        axis = np.exp(1j * np.angle(tips - centre))
    if np.abs(offsets.imag[offsets.real > 0]).max() > _WIDEST_REACH:
        return None
    return _Pose(complex(centre), complex(axis), radius)


def _finger_length(grey: Float32, hand: NDArray[np.uint8], pose: _Pose) -> float:
    """For how far three to five strips of a finger's width, parted by gaps or lines, run ahead."""
    side = 8 * _UNIT
    framed = np.pad(hand[1:-1, 1:-1], 1).astype(np.float32)
    inside = _upright(framed, pose, 4, side) > 0.5
    shade = cv2.GaussianBlur(_upright(grey, pose, 4, side), (0, 0), sigmaX=1, sigmaY=3)
    across = np.ones((1, _UNIT // 4 + 1), np.uint8)
    dips = cv2.morphologyEx(shade, cv2.MORPH_BLACKHAT, across)
    lines = (dips > 0.06 * np.abs(shade)) & (shade == cv2.erode(shade, across))
    # A finger's own shaded side is no line between two.
    skin = (inside & ~(lines & (cv2.erode(inside.view(np.uint8), across) > 0)))[: 3 * _UNIT]
    changes = np.diff(np.pad(skin, ((0, 0), (1, 1))).astype(np.int8), axis=1)
    rows, starts = np.nonzero(changes > 0)
    widths = (np.nonzero(changes < 0)[1] - starts) / _UNIT
    strips = np.bincount(rows[(widths > _FINGER_WIDTHS[0]) & (widths < _FINGER_WIDTHS[1])])
    return int(np.count_nonzero((strips >= 3) & (strips <= 5))) / _UNIT


def _upright(pixels: Float32, pose: _Pose, reach: float, side: int) -> Float32:
    """The square within `reach` radii of the centre, with the fingers upwards."""
    right = 1j * pose.axis * 2 * reach * pose.radius / side
    corner = pose.centre - right * (1 + 1j) * (side - 1) / 2
    warp = np.array([[right.real, -right.imag, corner.real], [right.imag, right.real, corner.imag]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    turned = cv2.warpAffine(pixels, warp, (side, side), None, flags, cv2.BORDER_REPLICATE)
    return np.asarray(turned, np.float32)
