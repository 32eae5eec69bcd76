"""Statistics of grey-level co-occurrence."""

from functools import cached_property
from typing import Annotated, TypeAlias

import cv2
import numpy as np
from msgspec import Meta

from textons._core.blocks import Block, Features
from textons._core.types import Int32, Size
from textons._io.images.picture import Picture
from textons._kernels.cooccurrence import count_pairs, haralick, quantise
from textons._kernels.patterns import TIE
from textons.classifiers.distances import SquaredEuclidean
from textons.classifiers.standardised import Standardised
from textons.features.base import Extractor
from textons.features.counting import joint_names, mask_too_thin

Levels: TypeAlias = Annotated[int, Meta(ge=2, le=256)]
Distances: TypeAlias = Annotated[tuple[Size, ...], Meta(min_length=1)]

_STATISTICS = (
    "angular_second_moment",
    "contrast",
    "correlation",
    "variance",
    "inverse_difference_moment",
    "sum_average",
    "sum_variance",
    "sum_entropy",
    "entropy",
    "difference_variance",
    "difference_entropy",
    "information_correlation_1",
    "information_correlation_2",
)


class GLCM(Extractor, tag="glcm"):
    """Haralick's 13 statistics of grey-level co-occurrence, over four directions.

    Each distance gives a block of 26 values: the statistics' means over the directions, then their
    ranges. They are in their own units, which a classifier turns into z-scores.

    Parameters
    ----------
    levels : int
        The image's own range is cut into this many equal steps.
    distance : int or tuple of int
        How far apart the two pixels of a pair are.

    References
    ----------
    Haralick, Shanmugam and Dinstein (1973). Textural features for image classification.
    <https://doi.org/10.1109/TSMC.1973.4309314>

    Examples
    --------
    >>> from textons import TextureFeatures
    >>> image = np.random.default_rng(0).random((64, 64))
    >>> TextureFeatures(GLCM(distance=(1, 2))).fit_transform([image]).shape
    (1, 52)
    """

    levels: Levels = 32
    distance: Size | Distances = 1

    @property
    def minimum_side(self) -> int:
        return max(self._distances) + 1

    @property
    def blocks(self) -> tuple[Block, ...]:
        columns = joint_names(("mean", "range"), _STATISTICS)
        distance = Standardised(SquaredEuclidean())
        return tuple(
            Block(f"glcm_d{step}", len(columns), distance, columns=columns)
            for step in self._distances
        )

    def extract(self, picture: Picture) -> Features:
        return [
            np.concatenate([values.mean(axis=0), np.ptp(values, axis=0)], dtype=np.float32)[None]
            for values in map(haralick, self.matrices(picture))
        ]

    def matrices(self, picture: Picture) -> list[Int32]:
        """For each distance d, symmetric counts at the offsets (0, d), (d, d), (d, 0), (d, −d).

        Each is `(4, levels, levels)`, and counts only the pairs that lie wholly inside the mask.
        """
        picture.require_side(self.minimum_side)
        mask = None if picture.mask is None else picture.mask.view(np.uint8)
        low, high = cv2.minMaxLoc(picture.grey, mask)[:2]
        gain = self.levels / (high - low) if high > low else 0.0
        # A pixel exactly on a step belongs above it, however float32 rounded it.
        slack = min(TIE * max(-low, high), 1e-3 * (high - low) / self.levels)
        quantised = quantise(picture.grey, picture.mask, low - slack, gain, self.levels)
        matrices = [count_pairs(quantised, self.levels, step) for step in self._distances]
        if mask is not None and not np.any(matrices, axis=(2, 3)).all():
            raise mask_too_thin(picture)
        return matrices

    @cached_property
    def _distances(self) -> list[int]:
        self.check_parameters()
        return list(dict.fromkeys(np.atleast_1d(self.distance).tolist()))
