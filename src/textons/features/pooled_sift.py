"""One Fisher vector of dense SIFT and its positions, pooled over scales."""

from collections.abc import Sequence
from typing import Annotated, Self

import cv2
import numpy as np
from msgspec import Meta

from textons._core.blocks import Features
from textons._core.errors import ImageError
from textons._core.types import Count, Float32, Int64, NonNegative, Size
from textons._io.images.picture import ImageSource, Picture
from textons.descriptors import DenseSIFT
from textons.dictionaries import GaussianMixture
from textons.encoders import FisherVector
from textons.features.codebook import Channel, TextonExtractor
from textons.features.pipeline import Scales
from textons.features.sampling import sample_images
from textons.features.views import Swatch, scaled_view, standardised

_SAMPLED_IMAGES = 100


class PooledSIFT(TextonExtractor, tag="pooled-sift"):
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

    @property
    def minimum_side(self) -> int:
        return int(np.ceil((2 * DenseSIFT(cell=self.cell).margin + 1) / max(self.scales)))

    def fit(self, images: Sequence[ImageSource], codes: Int64, seed: int = 0) -> Self:
        self.check_parameters()
        chosen = np.random.default_rng(seed).permutation(len(images))[:_SAMPLED_IMAGES].tolist()

        def draw(picture: Picture, _: int, rng: np.random.Generator) -> list[Float32]:
            values = self._describe(picture)
            return [values[rng.permutation(len(values))[: -(-self.n_samples // len(chosen))]]]

        (sample,) = sample_images(draw, images, chosen, codes, seed)
        mixture = GaussianMixture(self.n_textons, per_class=False, n_dims=self.n_dims)
        channel = Channel("sift", DenseSIFT(cell=self.cell), mixture, FisherVector())
        self.codebooks_ = [channel.learn(channel.descriptor, sample, seed)]
        return self

    def extract(self, picture: Picture) -> Features:
        return self.codebooks_[0].features(self._describe(picture))

    def _describe(self, picture: Picture) -> Float32:
        picture.require_side(self.minimum_side)
        sift = DenseSIFT(cell=self.cell)
        whole = Swatch(without_shading(picture.grey, self.shading), picture.mask)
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
            raise ImageError("the picture or its mask is too thin to describe", picture.name)
        return np.concatenate(found)


def without_shading(grey: Float32, sigma: float) -> Float32:
    """The picture less its Gaussian blur."""
    return np.asarray(grey - cv2.GaussianBlur(grey, (0, 0), sigma), np.float32)
