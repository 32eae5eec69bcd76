"""Lowe's SIFT at his own keypoints."""

from typing import ClassVar

import cv2
import numpy as np

from textons._core.errors import ImageError
from textons._core.types import Count, Float32
from textons.descriptors.base import Descriptor, Points
from textons.descriptors.detectors import regular_grid
from textons.descriptors.regions import unit_rows

# OpenCV's SIFT takes 8 bits, which then span a little over three deviations each way.
_LEVELS_PER_DEVIATION = 40
_GRID_DIAMETER = 3.2


class KeypointSIFT(Descriptor, tag="keypoint-sift"):
    """SIFT at difference-of-Gaussian keypoints, by OpenCV: 128 values at unit length.

    Where there are no keypoints, it describes an upright regular grid.

    Parameters
    ----------
    max_keypoints : int
        About how many of the strongest keypoints to keep.

    References
    ----------
    Lowe (2004). Distinctive image features from scale-invariant keypoints.
    <https://doi.org/10.1023/B:VISI.0000029664.99615.94>

    Examples
    --------
    >>> tile = np.random.default_rng(0).standard_normal((64, 64), np.float32)
    >>> KeypointSIFT().describe(tile).values.shape[1]
    128
    """

    tile_points: ClassVar[int | None] = None

    max_keypoints: Count = 1000

    @property
    def margin(self) -> int:
        return 0

    def describe(self, tile: Float32, stride: int = 1) -> Points:
        if tile.ndim != 2 or not tile.size:
            raise ImageError(f"{type(self).__name__} cannot describe an array of {tile.shape}")
        grey = np.clip(np.rint(tile * _LEVELS_PER_DEVIATION + 128), 0, 255).astype(np.uint8)
        sift = cv2.SIFT.create(self.max_keypoints, enable_precise_upscale=True)
        keypoints, values = sift.detectAndCompute(grey, None)
        if not keypoints:
            grid = regular_grid(np.ones(grey.shape, bool))[:, ::-1].tolist()
            keypoints, values = sift.compute(grey, cv2.KeyPoint.convert(grid, _GRID_DIAMETER))
        centres = np.rint(cv2.KeyPoint.convert(keypoints))[:, ::-1]
        positions = np.clip(centres, 0, np.array(grey.shape) - 1).astype(np.int32)
        return Points(unit_rows(np.asarray(values, np.float32)), positions)
