"""Leung and Malik's three-dimensional textons: several views of one surface, pixel by pixel."""

from collections.abc import Iterator, Sequence
from typing import Annotated, Self

import cv2
import numpy as np
from msgspec import Meta

from textons._core.blocks import Features
from textons._core.errors import ImageError
from textons._core.stage import fit_only
from textons._core.types import Count, Float32, Int64, Size
from textons._io.images.picture import ImageSource, Picture
from textons.descriptors.base import Descriptor
from textons.dictionaries.base import Dictionary
from textons.encoders.nearest import NearestTexton
from textons.features.codebook import Channel, TextonExtractor
from textons.features.sampling import sample_images
from textons.features.views import Swatch, standardised, tiles

Shift = Annotated[int, Meta(ge=0, le=256)]

# Stacked descriptors are long, so these bound the memory of a tile and of the whole sample.
_TILE_POINTS = 128**2
_MOST_SAMPLES = 100_000


def register(views: Sequence[Float32], max_shift: int) -> list[Float32]:
    """Crop each view by `max_shift` a side, where it differs least from the centre of the first."""
    rows, columns = (side - 2 * max_shift for side in views[0].shape)
    crops = [views[0][max_shift : max_shift + rows, max_shift : max_shift + columns]]
    for view in views[1:]:
        left, top = cv2.minMaxLoc(cv2.matchTemplate(view, crops[0], cv2.TM_SQDIFF))[2]
        crops.append(view[top : top + rows, left : left + columns])
    return crops


class RegisteredViews(TextonExtractor, tag="registered-views"):
    """A histogram of three-dimensional textons, from several photographs of one surface.

    A picture holds the photographs side by side, equally wide and always in the same order. Each is
    standardised and shifted to match the first, whose part of a mask applies to all. Their
    descriptors are stacked at each pixel.

    Parameters
    ----------
    descriptor : Descriptor
        Describes each photograph.
    dictionary : Dictionary
        Learns textons from the stacks.
    n_views : int
        The number of photographs in a picture.
    max_shift : int
        The largest shift, in pixels.
    stride : int
        The distance between points, in pixels.
    pad : bool
        Whether to mirror the edges, so that every pixel is described.
    n_samples : int
        The most stacks that the dictionary learns from, for each class.

    Attributes
    ----------
    codebooks_ : list of Codebook
        The one set of learned textons.

    References
    ----------
    Leung and Malik (2001). Representing and recognizing the visual appearance of materials using
    three-dimensional textons. <https://doi.org/10.1023/A:1011126920638>

    Examples
    --------
    >>> from textons import TextureFeatures
    >>> from textons.descriptors import Patches
    >>> from textons.dictionaries import KMeans
    >>> image = np.random.default_rng(0).random((64, 64))
    >>> stacked = RegisteredViews(Patches(3), KMeans(4), n_views=2, max_shift=2)
    >>> TextureFeatures(stacked).fit_transform([np.hstack([image, image**2])]).shape
    (1, 4)
    """

    descriptor: Descriptor = fit_only()
    dictionary: Dictionary = fit_only()
    n_views: Size = 20
    max_shift: Shift = 8
    stride: Size = 1
    pad: bool = True
    n_samples: Count = 10_000

    @property
    def minimum_side(self) -> int:
        return 2 * (self.max_shift + self._lost) + 1

    def fit(self, images: Sequence[ImageSource], codes: Int64, seed: int = 0) -> Self:
        self.check_parameters()
        descriptor, sizes = self.descriptor.fresh().fit(seed), np.bincount(codes)
        per_class = min(self.n_samples, _MOST_SAMPLES / len(sizes))

        def draw(picture: Picture, number: int, rng: np.random.Generator) -> list[Float32]:
            views = self._views(picture)
            chance = per_class / sizes[codes[number]] / views[0].inner_area(self._margin)
            parts = [
                stacks[rng.permutation(len(stacks))[: int(np.ceil(chance * len(stacks)))]]
                for stacks in self._stacks(descriptor, views, 1)
            ]
            return [np.concatenate(parts)]

        (sample,) = sample_images(draw, images, range(len(images)), codes, seed)
        channel = Channel("stacked", descriptor, self.dictionary, NearestTexton())
        self.codebooks_ = [channel.learn(descriptor, sample, seed)]
        return self

    def extract(self, picture: Picture) -> Features:
        book = self.codebooks_[0]
        # A thin mask can lie between the rows of a coarser grid.
        stride = self.stride if picture.mask is None else 1
        stacks = self._stacks(book.descriptor, self._views(picture), stride)
        return book.encoder.finish_views([np.sum(list(map(book.encoder.accumulate, stacks)), 0)])

    @property
    def _margin(self) -> int:
        return (self.descriptor or self.codebooks_[0].descriptor).margin

    @property
    def _lost(self) -> int:
        return 0 if self.pad else self._margin

    def _views(self, picture: Picture) -> list[Swatch]:
        picture.require_side(self.minimum_side)
        width, spare = divmod(picture.grey.shape[1], self.n_views)
        if spare or width < self.minimum_side:
            raise ImageError(
                f"a width of {picture.grey.shape[1]} pixels cannot hold "
                f"{self.n_views} equal views side by side, each at least {self.minimum_side} wide",
                picture.name,
            )
        panels = [Swatch(panel, None) for panel in np.hsplit(picture.grey, self.n_views)]
        crops = register([standardised([panel])[0].pixels for panel in panels], self.max_shift)
        inside = tuple(slice(self.max_shift, self.max_shift + side) for side in crops[0].shape)
        views = [Swatch(c, None if picture.mask is None else picture.mask[inside]) for c in crops]
        if not views[0].inner_area(self._lost):
            raise ImageError("the mask leaves nothing inside the first view", picture.name)
        return [view.padded(self._margin) for view in views] if self.pad else views

    def _stacks(
        self, descriptor: Descriptor, views: list[Swatch], stride: int
    ) -> Iterator[Float32]:
        tiled = (tiles(view, self._margin, stride, _TILE_POINTS) for view in views)
        for same_place in zip(*tiled, strict=True):
            points = [descriptor.describe(tile.pixels, stride) for tile in same_place]
            stacks, mask = np.hstack([found.values for found in points]), same_place[0].mask
            yield stacks if mask is None else stacks[mask[tuple(points[0].positions.T)]]
