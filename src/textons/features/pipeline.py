"""The texton pipeline: descriptors, a dictionary and an encoder, over one or more scales."""

from collections.abc import Iterator, Sequence
from functools import partial
from math import ceil, prod
from typing import Annotated, Self

import numpy as np
from msgspec import Meta

from textons._backends import CPU, Backend, is_portable, operations, portable
from textons._core.blocks import Block, Features
from textons._core.errors import DataError, ImageError
from textons._core.parallel import spread
from textons._core.stage import Stage, fit_only, fitted
from textons._core.types import Count, Float32, Float64, Int64, NonNegative, Size
from textons.classifiers.base import group_rows
from textons.descriptors.base import Descriptor
from textons.dictionaries.base import Dictionary
from textons.encoders.base import Encoder
from textons.features.base import Extractor
from textons.features.codebook import Codebook
from textons.features.described_view import View
from textons.features.stacking import extract_in_stacks
from textons.features.views import Region, scaled_view, standardised
from textons.io.picture import ImageSource, Picture, open_picture

Scales = Annotated[tuple[Annotated[float, Meta(ge=1 / 64, le=4)], ...], Meta(min_length=1)]

# However many images and classes there are, these bound the work and memory of learning.
_MOST_SAMPLES = 500_000
_MOST_SAMPLED_IMAGES = 400


class Channel(Stage, tag="channel"):
    """One descriptor with its dictionary and encoder. The weights are those of its blocks."""

    name: str
    descriptor: Descriptor
    dictionary: Dictionary
    encoder: Encoder
    weight: NonNegative = 1.0
    raised_weights: tuple[NonNegative, ...] = ()


@portable
class TextonPipeline(Extractor, tag="texton-pipeline"):
    """Encodes each channel's descriptors, tile by tile, in one view for each of `scales`.

    Descriptors lie `stride` pixels apart, or further if a view would have more than about
    `max_points`. A view above `max_pixels` is sampled in squares. One too small for the
    descriptors is dropped, as is a reduced one with room for fewer than `min_points`.
    With `pad`, edges are mirrored so that every pixel is described.
    Each dictionary learns from `n_samples` descriptors, a class if it is per class.
    """

    channels: tuple[Channel, ...] = fit_only()
    scales: Scales = (1.0,)
    stride: Size = 1
    max_points: Count | None = None
    min_points: Count = 1
    max_pixels: Count | None = None
    pad: bool = False
    n_samples: Count = 50_000

    codebooks_: list[Codebook] = fitted()

    @property
    def descriptors_(self) -> list[Descriptor]:
        return [codebook.descriptor for codebook in self.codebooks_]

    @property
    def encoders_(self) -> list[Encoder]:
        return [codebook.encoder for codebook in self.codebooks_]

    @property
    def learns(self) -> bool:
        return True

    @property
    def minimum_side(self) -> int:
        return 1 if self.pad else ceil((2 * self._margin + 1) / max(self.scales))

    @property
    def blocks(self) -> tuple[Block, ...]:
        return tuple(block for codebook in self.codebooks_ for block in codebook.blocks)

    def fit(self, images: Sequence[ImageSource], codes: Int64, seed: int = 0) -> Self:
        self.check_parameters()
        seeds = np.random.default_rng(seed).integers(2**32, size=len(self.channels)).tolist()
        descriptors = [
            channel.descriptor.fresh().fit(seeds[i]) for i, channel in enumerate(self.channels)
        ]
        quotas = self._quotas(codes, np.random.default_rng(seed))

        def sample(image: int) -> list[Float32]:
            rng = np.random.default_rng([seed, image])
            return self._sample(open_picture(images[image]), descriptors, quotas[image], rng)

        drawn = spread(sample, list(quotas), "Sampling descriptors")

        def learn(index: int) -> Codebook:
            channel, parts = self.channels[index], [image[index] for image in drawn]
            classes = np.repeat(codes[list(quotas)], [len(part) for part in parts])
            samples = np.concatenate(parts)
            if not len(samples):
                raise DataError(f"no {channel.name} descriptors were found in the training images")
            dictionary = channel.dictionary.fresh().fit(samples, classes, seeds[index])
            encoder = channel.encoder.fresh().fit(dictionary, samples)
            weights = channel.weight, channel.raised_weights
            return Codebook(channel.name, descriptors[index], encoder, *weights)

        # Per-class dictionaries spread their own work over the cores.
        indices = range(len(self.channels))
        self.codebooks_ = (
            list(map(learn, indices)) if self._per_class else spread(learn, indices, "Learning")
        )
        return self

    def extract(self, picture: Picture) -> Features:
        return self.extract_each([self], picture)[0]

    @classmethod
    def extract_each(cls, fits: Sequence[Self], picture: Picture) -> list[Features]:
        first = fits[0]
        # For each channel, each view's sums under each fit.
        sums: list[list[list[Float64]]] = [[] for _ in first.codebooks_]
        encoders = list(zip(*(fit.encoders_ for fit in fits), strict=True))
        for view in first._views(picture, first.descriptors_):
            stride = first._stride(view.area)
            for views, descriptor, each in zip(sums, first.descriptors_, encoders, strict=True):
                views.append(_pooled(view, descriptor, stride, each))
        found: list[Features] = []
        for number, fit in enumerate(fits):
            blocks: list[Float32] = []
            for encoder, views in zip(fit.encoders_, sums, strict=True):
                blocks += encoder.finish_views([view[number] for view in views])
            found.append(blocks)
        return found

    @classmethod
    def _extract_on_device(
        cls, fits: Sequence[Self], pictures: Sequence[Picture], backend: Backend
    ) -> list[list[Features] | ImageError]:
        if not all(map(is_portable, [*fits[0].descriptors_, *fits[0].encoders_])):
            return cls.extract_batch(fits, pictures, CPU)
        return extract_in_stacks(fits, pictures, backend, fits[0]._working_bytes)

    def check_state(self) -> None:
        if not self.codebooks_:
            raise ValueError("a pipeline has no codebooks")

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
        whole = Region(picture.pixels, picture.mask)
        kinds = {descriptor.takes_colour for descriptor in descriptors}
        sources = {colour: whole if colour else whole.converted(colour) for colour in kinds}
        for scale in self.scales:
            regions = {kind: self._regions(sources[kind], scale, margin, kind) for kind in kinds}
            view = View(regions, margin, self.pad)
            if view.area >= (1 if scale >= 1 else self.min_points):
                found = True
                yield view
        if not found:
            raise ImageError(
                f"{picture.name}: the mask is too thin, or lies within {margin} pixels of "
                "the edge, where this method describes nothing"
            )

    def _regions(self, whole: Region, scale: float, margin: int, colour: bool) -> list[Region]:
        regions = scaled_view(whole, scale, margin, self.max_pixels)
        regions = [region for region in regions if region.inner_area(0 if self.pad else margin)]
        if colour:
            regions = [region.converted(colour) for region in regions]
        elif regions:
            regions = standardised(regions)
        return [region.padded(margin) for region in regions] if self.pad else regions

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
        """How many descriptors to draw from which images, equally for every class."""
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
        # Each view, with what its descriptors share, is let go when it is done.
        while views:
            view = views.pop(0)
            stride = self._stride(view.area, 4 * share)
            chance = share * stride**2 / view.area
            for parts, descriptor in zip(drawn, descriptors, strict=True):
                for values in view.describe(descriptor, stride, lambda values: values):
                    # Descriptors that choose their own points have few enough.
                    count = np.ceil(chance * len(values)) if descriptor.tile_points else share + 1
                    parts.append(values[np.sort(rng.permutation(len(values))[: int(count)])])
        return [np.concatenate(parts) for parts in drawn]


def _pooled(
    view: View, descriptor: Descriptor, stride: int, encoders: Sequence[Encoder]
) -> list[Float64]:
    """Each encoder's sums over a view's tiles."""
    tiles = view.describe(descriptor, stride, partial(_accumulated, encoders))
    totals = next(tiles)
    for sums in tiles:
        totals = [total + part for total, part in zip(totals, sums, strict=True)]
    return totals


def _accumulated(encoders: Sequence[Encoder], values: Float32) -> list[Float64]:
    return [operations.as_sums(encoder.accumulate(values)) for encoder in encoders]
