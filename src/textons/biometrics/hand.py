"""The palm or back of a hand, cut from a photo by the valleys between the fingers."""

import cv2
import numpy as np

from textons._core.errors import ImageError
from textons._core.types import Float32
from textons._io.images.picture import Picture
from textons._io.messages import naming_image
from textons.biometrics.hand_pose import Pose, find_hands, sampled, within

CROP_SIDE = 192

# Lengths are in widths of the hand at its knuckles.
_SIDE = 0.7
_VALLEYS_TO_CENTRE = 0.46
_MOST_DOUBT = 0.05
_LEAST_WIDTH_PIXELS = 48
# The rest of the square is filled with a mirror image.
_LEAST_SHARE_SEEN = 0.5


def crop_hand(picture: Picture) -> Picture:
    """A grey square below the valleys, fingers upwards, at a fixed share of the hand's width.

    A mask, if there is one, is taken as the hand's outline. Raises `ImageError`, naming the cause,
    unless there is one hand whose pose is clear.
    """
    with naming_image(picture.name):
        pose = locate_hand(picture)
    # Sampling does not average, so it is done at the photo's own scale.
    side = max(round(_SIDE * abs(pose.axis)), CROP_SIDE)
    upright = sampled(picture.grey, *square(pose, side), side, cv2.BORDER_REFLECT)
    crop = cv2.resize(upright, (CROP_SIDE, CROP_SIDE), interpolation=cv2.INTER_AREA)
    return Picture(np.asarray(crop, np.float32), None, picture.name)


def locate_hand(picture: Picture) -> Pose:
    """The pose of the picture's one hand. Raises `ImageError` if it cannot be cropped."""
    hands = find_hands(_black_outside_mask(picture))
    if not hands:
        raise ImageError(
            "no hand was found; show one flat hand from nearby, with the roots of its fingers, "
            "or use the region 'whole' for images that are already cropped"
        )
    clear = [each.pose for each in hands if each.doubt <= _MOST_DOUBT]
    if not clear:
        raise ImageError(
            "no hand with clear valleys between its fingers was found; "
            "part the fingers, and use a ground that contrasts with the skin"
        )
    if len(clear) > 1:
        raise ImageError("more than one hand was found; show only one")
    (pose,) = clear
    if (width := abs(pose.axis)) < _LEAST_WIDTH_PIXELS:
        raise ImageError(
            f"the hand is {width:.0f} pixels wide, and needs {_LEAST_WIDTH_PIXELS}; come closer"
        )
    if within(picture.pixels.shape, *square(pose, 32), 32).mean() < _LEAST_SHARE_SEEN:
        raise ImageError("the edge of the picture cuts the hand off; show it down to the wrist")
    return pose


def square(pose: Pose, side: int) -> tuple[complex, complex]:
    """The first pixel of a crop that is `side` pixels wide, and the step to the next."""
    right = 1j * pose.axis * _SIDE / side
    centre = pose.valleys - _VALLEYS_TO_CENTRE * pose.axis
    return centre - right * (1 + 1j) * (side - 1) / 2, right


def _black_outside_mask(picture: Picture) -> Float32:
    if picture.mask is None:
        return picture.pixels
    return picture.pixels * (picture.mask if picture.pixels.ndim == 2 else picture.mask[..., None])
