"""The texton pipeline: descriptors, a dictionary and an encoder, over one or more scales."""

from collections.abc import Iterator, Sequence
from math import ceil, prod
from typing import Annotated, Self

import numpy as np
from msgspec import Meta

from textons._backends import CPU, Backend, is_portable, portable
from textons._core.blocks import Features
from textons._core.errors import ImageError
from textons._core.parallel import parallel_map
from textons._core.stage import fit_only
from textons._core.types import Count, Float32, Int64, Size
from textons._io.images.picture import ImageSource, Picture
from textons.classifiers.base import group_rows
from textons.descriptors.base import Descriptor
from textons.features.codebook import Channel, Codebook, TextonExtractor
from textons.features.described_view import View
from textons.features.sampling import sample_images
from textons.features.stacking import extract_in_stacks
from textons.features.views import Swatch, scaled_view, standardised

Scales = Annotated[tuple[Annotated[float, Meta(ge=1 / 64, le=4)], ...], Meta(min_length=1)]

# However many images and classes there are, these bound the work and memory of learning.
_MOST_SAMPLES = 500_000
_MOST_SAMPLED_IMAGES = 400


@portable
class TextonPipeline(TextonExtractor, tag="texton-pipeline"):
    """Describes, encodes and pools a picture's points, for each channel and at each scale.

    Each scale gives one view, which is encoded tile by tile. A view that is too small for the
    descriptors is dropped.

    Parameters
    ----------
    channels : tuple of Channel
        The descriptors, each with its dictionary and encoder.
    scales : tuple of float
        The factors by which the picture is resized.
    stride : int
        The least distance between points, in pixels.
    max_points : int, optional
        The stride grows so that a view has about this many points at most.
    min_points : int
        A reduced view with room for fewer points is dropped.
    max_pixels : int, optional
        A larger view is sampled in squares.
    pad : bool
        Whether to mirror the edges, so that every pixel is described.
    n_samples : int
        How many descriptors each dictionary learns from; for each class, if it is per class.

    Attributes
    ----------
    codebooks_ : list of Codebook
        The learned textons of each channel.

    Examples
    --------
    >>> from textons import TextureFeatures
    >>> from textons.descriptors import Patches
    >>> from textons.dictionaries import KMeans
    >>> from textons.encoders import NearestTexton
    >>> from textons.features import Channel
    >>> image = np.random.default_rng(0).random((64, 64))
    >>> channel = Channel("patch", Patches(3), KMeans(8), NearestTexton())
    >>> TextureFeatures(TextonPipeline((channel,), scales=(1, 0.5))).fit_transform([image]).shape
    (1, 8)
    """

    channels: tuple[Channel, ...] = fit_only()
    scales: Scales = (1.0,)
    stride: Size = 1
    max_points: Count | None = None
    min_points: Count = 1
    max_pixels: Count | None = None
    pad: bool = False
    n_samples: Count = 50_000

    @property
    def minimum_side(self) -> int:
        return 1 if self.pad else ceil((2 * self._margin + 1) / max(self.scales))

    def fit(self, images: Sequence[ImageSource], codes: Int64, seed: int = 0) -> Self:
        self.check_parameters()
        seeds = np.random.default_rng(seed).integers(2**32, size=len(self.channels)).tolist()
        descriptors = [
            channel.descriptor.fresh().fit(seeds[i]) for i, channel in enumerate(self.channels)
        ]
        quotas = self._quotas(codes, np.random.default_rng(seed))

        def draw(picture: Picture, number: int, rng: np.random.Generator) -> list[Float32]:
            return self._sample(picture, descriptors, quotas[number], rng)

        samples = sample_images(draw, images, list(quotas), codes, seed)

        def learn(index: int) -> Codebook:
            return self.channels[index].learn(descriptors[index], samples[index], seeds[index])

        # Per-class dictionaries spread their own work over the cores.
        indices = range(len(self.channels))
        self.codebooks_ = (
            list(map(learn, indices))
            if self._per_class
            else parallel_map(learn, indices, "Learning")
        )
        return self

    def extract(self, picture: Picture) -> Features:
        books, sums = self.codebooks_, []
        for view in self._views(picture, [book.descriptor for book in books]):
            sums.append([book.sums(view, self._stride(view.area)) for book in books])
        by_book = zip(books, zip(*sums, strict=True), strict=True)
        return [rows for book, views in by_book for rows in book.encoder.finish_views(views)]

    def _extract_on_device(
        self, pictures: Sequence[Picture], backend: Backend
    ) -> list[Features | ImageError]:
        if all(is_portable(b.descriptor) and is_portable(b.encoder) for b in self.codebooks_):
            return extract_in_stacks(self, pictures, backend, self._working_bytes)
        return self.extract_batch(pictures, CPU)

    @property
    def _margin(self) -> int:
        return max(each.descriptor.margin for each in self.channels or self.codebooks_)

    @property
    def _per_class(self) -> bool:
        return any(channel.dictionary.per_class for channel in self.channels)

    def _views(self, picture: Picture, descriptors: Sequence[Descriptor]) -> Iterator[View]:
        """The picture at each usable scale."""
        picture.require_side(self.minimum_side)
        margin, found = self._margin, False
        whole = Swatch(picture.pixels, picture.mask)
        kinds = {descriptor.takes_colour for descriptor in descriptors}
        sources = {colour: whole if colour else whole.converted(colour) for colour in kinds}
        for scale in self.scales:
            swatches = {kind: self._regions(sources[kind], scale, margin, kind) for kind in kinds}
            view = View(swatches, margin, self.pad)
            if view.area >= (1 if scale >= 1 else self.min_points):
                found = True
                yield view
        if not found:
            raise ImageError(
                f"the mask is too thin, or lies within {margin} pixels of "
                "the edge, where this method describes nothing",
                picture.name,
            )

    def _regions(self, whole: Swatch, scale: float, margin: int, colour: bool) -> list[Swatch]:
        swatches = scaled_view(whole, scale, margin, self.max_pixels)
        swatches = [swatch for swatch in swatches if swatch.inner_area(0 if self.pad else margin)]
        if colour:
            swatches = [swatch.converted(colour) for swatch in swatches]
        elif swatches:
            swatches = standardised(swatches)
        return [swatch.padded(margin) for swatch in swatches] if self.pad else swatches

    def _stride(self, area: float, points: float | None = None) -> int:
        points = points or self.max_points
        return max(self.stride, round((area / points) ** 0.5)) if points else self.stride

    def _working_bytes(self, picture: Picture) -> int:
        """A generous guess at the device memory that one picture of this size takes."""
        scale, patch = max(self.scales), 2 * self._margin + 1
        area = prod(side * scale + patch for side in picture.pixels.shape[:2])
        area = min(area, self.max_pixels or area)
        points = min(area / self._stride(area) ** 2, Descriptor.tile_points or area)
        # The picture; a view's orientation maps or filter responses; a tile's patches.
        return int(2 * picture.pixels.nbytes + 256 * area + 16 * points * patch**2)

    def _quotas(self, codes: Int64, rng: np.random.Generator) -> dict[int, float]:
        """Choose images to sample, and how many descriptors each gives. Classes give equally."""
        members = group_rows(codes)
        total = self.n_samples * (len(members) if self._per_class else 1)
        per_class = min(total, max(_MOST_SAMPLES, self.n_samples)) / len(members)
        most_images = min(total // 400, _MOST_SAMPLED_IMAGES)
        quotas: dict[int, float] = {}
        for images in members:
            chosen = np.sort(rng.permutation(images)[: max(most_images // len(members), 2)])
            quotas |= dict.fromkeys(chosen.tolist(), per_class / len(chosen))
        return quotas

    def _sample(
        self,
        picture: Picture,
        descriptors: Sequence[Descriptor],
        quota: float,
        rng: np.random.Generator,
    ) -> list[Float32]:
        """About `quota` descriptors for each channel, equally from every view."""
        views = list(self._views(picture, descriptors))
        share = quota / len(views)
        drawn: list[list[Float32]] = [[] for _ in self.channels]
        # Views are popped, so that each one's cached maps are freed as soon as it is sampled.
        while views:
            view = views.pop(0)
            stride = self._stride(view.area, 4 * share)
            chance = share * stride**2 / view.area
            for parts, descriptor in zip(drawn, descriptors, strict=True):
                for values in view.describe(descriptor, stride, lambda values: values):
                    # A descriptor that chooses its own points finds few, so the whole quota is
                    # taken.
                    count = np.ceil(chance * len(values)) if descriptor.tile_points else share + 1
                    parts.append(values[np.sort(rng.permutation(len(values))[: int(count)])])
        return [np.concatenate(parts) for parts in drawn]
