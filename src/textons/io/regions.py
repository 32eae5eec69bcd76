"""Label images, and their regions, each as a masked picture."""

import cv2
import numpy as np
from scipy.ndimage import find_objects

from textons._core.errors import ImageError
from textons._core.types import Int64, PathLike
from textons.io.decoders import decode
from textons.io.masks import counted_pixels, fill_outside
from textons.io.messages import naming_image
from textons.io.picture import MISSING, Picture
from textons.io.raster import require_same_size, without_repeated_channels

# Filters reach no further than this from a region, so the rest of a large image is cut away.
_SURROUND = 128


def read_labels(path: PathLike) -> Int64:
    """A label image's stored integers, `(rows, columns)`. Raises `ImageError`, naming the file.

    A palette is ignored. The colours of an RGB image are numbered from 1 in order of (red, green,
    blue), with black as 0. Missing pixels, such as transparent ones, are 0.
    """
    with naming_image(path):
        raster = decode(path)
        if raster.is_blurred:
            raise ImageError("lossy compression has blurred its labels; save the original as PNG")
        samples = raster.stored
        has_alpha = raster.alpha is not None and raster.alpha.any()
        if (present := counted_pixels(raster, 0 if has_alpha else None)) is not None:
            samples = np.where(present if samples.ndim == 2 else present[..., None], samples, 0)
        samples = without_repeated_channels(samples)
        with np.errstate(invalid="ignore"):
            labels = samples.astype(np.int64, order="C")
        if samples.dtype.kind == "f" and not np.array_equal(labels, samples):
            raise ImageError("labels must be whole numbers")
        return labels if labels.ndim == 2 else _number_colours(labels)


def holds_regions(mask: PathLike) -> bool:
    """Whether a mask is a label image: it has several values besides 0, and most fill a 3x3 square.

    The values along a soft edge do not. A lossy or unreadable file is no label image.
    """
    try:
        labels = read_labels(mask)
    except ImageError:
        return False
    count = len(np.unique(labels[labels != 0]))
    if count < 2:
        return False
    spans = cv2.morphologyEx(labels.astype(np.float64), cv2.MORPH_GRADIENT, np.ones((3, 3)))
    return 2 * len(np.unique(labels[(spans == 0) & (labels != 0)])) > count


class Regions:
    """A picture divided by a label image. `numbers` are its values other than 0, in order."""

    def __init__(self, picture: Picture, label_image: PathLike) -> None:
        try:
            labels = read_labels(label_image)
            with naming_image(label_image):
                require_same_size(labels.shape, picture.pixels.shape)
                if not labels.any():
                    raise ImageError("it is empty")
        except ImageError as error:
            raise ImageError(f"{picture.name}: mask {error}") from None
        values = np.unique(labels)
        boxes = find_objects(np.searchsorted(values, labels) + 1)
        self._boxes = {n: box for n, box in zip(values.tolist(), boxes, strict=True) if n}
        self._picture = picture
        self._labels: Int64 = labels
        self.numbers: list[int] = list(self._boxes)

    def picture(self, number: int) -> Picture:
        """One region and its surroundings, which are filled from inside it."""
        whole, name = self._picture, f"{self._picture.name}, region {number}"
        window = tuple(
            slice(max(span.start - _SURROUND, 0), span.stop + _SURROUND)
            for span in self._boxes[number]
        )
        inside = self._labels[window] == number
        if whole.mask is not None:
            inside &= whole.mask[window]
        if not inside.any():
            raise ImageError(f"{name}: every pixel is {MISSING}")
        return Picture(
            fill_outside(whole.pixels[window], inside), None if inside.all() else inside, name
        )


def _number_colours(colours: Int64) -> Int64:
    if colours.min() < 0 or colours.max() >= 2**16:
        raise ImageError("colour labels must have 8 or 16 bits per channel")
    codes = colours @ np.array([2**32, 2**16, 1])
    return np.asarray(np.searchsorted(np.union1d(codes, [0]), codes), np.int64)
