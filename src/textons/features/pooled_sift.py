"""One Fisher vector of dense SIFT and its positions, pooled over scales."""

from collections.abc import Sequence
from typing import Annotated, Self

import cv2
import numpy as np
from msgspec import Meta

from textons._core.blocks import Block, Features
from textons._core.errors import ImageError
from textons._core.parallel import spread
from textons._core.stage import fitted
from textons._core.types import Count, Float32, Int64, NonNegative, Size
from textons.classifiers.distances import SquaredEuclidean
from textons.descriptors import DenseSIFT
from textons.dictionaries import GaussianMixture
from textons.encoders import FisherVector
from textons.features.base import Extractor
from textons.features.pipeline import Scales
from textons.features.views import Region, scaled_view, standardised
from textons.io.picture import ImageSource, Picture, open_picture

_SAMPLED_IMAGES = 100


class PooledSIFT(Extractor, tag="pooled-sift"):
    """Upright dense SIFT at several `scales` in one Fisher vector, for aligned crops.

    Each descriptor ends with its row and column, spanning `position` across the picture, so that
    a Gaussian stands for a pattern in a place. A `position` of 0 suits crops that are not aligned.
    The stride leaves about `max_points` descriptors at each scale. A Gaussian blur of σ =
    `shading` is subtracted first, since on smooth skin the light's gradients outweigh the lines'.
    """

    n_textons: Size = 32
    n_dims: Size = 54
    position: NonNegative = 1.0
    scales: Scales = (1.0, 2**-0.5, 0.5)
    cell: Annotated[int, Meta(ge=2, le=32)] = 5
    shading: Annotated[float, Meta(ge=0.5, le=64)] = 4.0
    max_points: Count = 1000
    n_samples: Count = 20_000

    encoder_: FisherVector = fitted()

    @property
    def learns(self) -> bool:
        return True

    @property
    def minimum_side(self) -> int:
        return int(np.ceil((2 * DenseSIFT(cell=self.cell).margin + 1) / max(self.scales)))

    @property
    def blocks(self) -> tuple[Block, ...]:
        return (Block("sift_fisher", self.encoder_.sizes["fisher"], SquaredEuclidean()),)

    def fit(self, images: Sequence[ImageSource], codes: Int64, seed: int = 0) -> Self:
        self.check_parameters()
        chosen = np.random.default_rng(seed).permutation(len(images))[:_SAMPLED_IMAGES].tolist()

        def sample(image: int) -> Float32:
            values = self._describe(open_picture(images[image]))
            order = np.random.default_rng([seed, image]).permutation(len(values))
            return values[order[: -(-self.n_samples // len(chosen))]]

        samples = np.concatenate(spread(sample, chosen))
        mixture = GaussianMixture(self.n_textons, n_dims=self.n_dims).fit(samples, seed=seed)
        self.encoder_ = FisherVector().fit(mixture, samples)
        return self

    def extract(self, picture: Picture) -> Features:
        return self.extract_each([self], picture)[0]

    @classmethod
    def extract_each(cls, fits: Sequence[Self], picture: Picture) -> list[Features]:
        values = fits[0]._describe(picture)
        encoders = [fit.encoder_ for fit in fits]
        return [[encoder.finish(encoder.accumulate(values))[0][None]] for encoder in encoders]

    def _describe(self, picture: Picture) -> Float32:
        picture.require_side(self.minimum_side)
        sift = DenseSIFT(cell=self.cell)
        whole = Region(without_shading(picture.grey, self.shading), picture.mask)
        found = []
        for scale in self.scales:
            view = scaled_view(whole, scale, sift.margin, None)
            if area := view[0].inner_area(sift.margin):
                pixels, mask = standardised(view)[0]
                stride = max(round((area / self.max_points) ** 0.5), 2)
                values, positions = sift.describe(pixels, stride)
                places = positions.astype(np.float32) / np.array(pixels.shape, np.float32) - 0.5
                values = np.hstack([values, self.position * places])
                found.append(values if mask is None else values[mask[tuple(positions.T)]])
        if not sum(map(len, found)):
            raise ImageError(f"{picture.name}: the picture or its mask is too thin to describe")
        return np.concatenate(found)


def without_shading(grey: Float32, sigma: float) -> Float32:
    """The picture less its Gaussian blur."""
    return np.asarray(grey - cv2.GaussianBlur(grey, (0, 0), sigma), np.float32)
