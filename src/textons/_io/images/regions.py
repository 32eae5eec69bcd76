"""The regions of a label image, each as a masked picture."""

import cv2
import numpy as np
from scipy.ndimage import find_objects

from textons._core.errors import ImageError
from textons._core.types import Int64
from textons._io.images.label_images import LabelImage
from textons._io.images.masks import fill_outside
from textons._io.images.picture import MISSING, Picture, role_name
from textons._io.images.sources import ImageData
from textons._io.images.windows import widened
from textons._io.messages import naming_image

# Filters reach no further than this from a region, so the rest of a large image is cut away.
_SURROUND = 128


def holds_regions(mask: ImageData) -> bool:
    """Whether a mask is a label image: it has several values besides 0, and most fill a 3x3 square.

    The values along a soft edge do not. A lossy or unreadable file is no label image.
    """
    try:
        labels = LabelImage(mask).labels()
    except ImageError:
        return False
    count = len(np.unique(labels[labels != 0]))
    if count < 2:
        return False
    spans = cv2.morphologyEx(labels.astype(np.float64), cv2.MORPH_GRADIENT, np.ones((3, 3)))
    return 2 * len(np.unique(labels[(spans == 0) & (labels != 0)])) > count


class Regions:
    """A picture divided by a label image. `numbers` are its values other than 0, in order."""

    def __init__(self, picture: Picture, label_image: ImageData) -> None:
        with naming_image(picture.name), naming_image(role_name("mask", label_image)):
            labels = LabelImage(label_image, picture.pixels.shape[:2]).labels()
            if not labels.any():
                raise ImageError("it is empty")
        values = np.unique(labels)
        boxes = find_objects(np.searchsorted(values, labels) + 1)
        self._boxes = {n: box for n, box in zip(values.tolist(), boxes, strict=True) if n}
        self._picture = picture
        self._labels: Int64 = labels
        self.numbers: list[int] = list(self._boxes)

    def picture(self, number: int) -> Picture:
        """One region and its surroundings, which are filled from inside it."""
        whole, name = self._picture, f"{self._picture.name}, region {number}"
        window, _ = widened(self._boxes[number], _SURROUND, self._labels.shape)
        inside = self._labels[window] == number
        if whole.mask is not None:
            inside &= whole.mask[window]
        if not inside.any():
            raise ImageError(f"every pixel is {MISSING}", name)
        return Picture(
            fill_outside(whole.pixels[window], inside), None if inside.all() else inside, name
        )
