"""Images as the descriptors of their detected regions: histograms, or signatures."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from typing import Annotated, Self

import numpy as np
from msgspec import Meta

from textons._core.blocks import Block, Features
from textons._core.errors import ParameterError
from textons._core.parallel import spread
from textons._core.stage import fitted
from textons._core.types import Count, Float32, Int64, Size
from textons._kernels.nearest import nearest_atoms
from textons.classifiers.base import group_rows
from textons.classifiers.distances import ChiSquare
from textons.classifiers.earth_movers import EarthMovers
from textons.descriptors.detectors import Detector
from textons.descriptors.regions import RegionDescriptor, unit_rows
from textons.descriptors.scale_space import ScaleSpace
from textons.dictionaries.kmeans import KMeans
from textons.encoders.nearest import NearestTexton
from textons.features.base import Extractor
from textons.features.views import Region, scaled_view, standardised
from textons.io.picture import ImageSource, Picture, open_picture

CentreCount = Annotated[int, Meta(ge=1, le=200)]

# How far beyond a mask's rectangle the picture is kept, for the regions near its edge.
_CONTEXT = 32
_MINIMUM_SIDE = 8
_SIGNATURE_ITERATIONS = 10


class RegionHistograms(Extractor, tag="region-histograms"):
    """A histogram of nearest textons for every pair of a detector and a descriptor.

    Regions are detected once for all descriptors, whose values are centred and scaled to length 1.
    Each class gives `n_textons` for each pair, by k-means on its share of `n_images` training
    images. A picture above `max_pixels` is sampled in squares, which share each detector's limit.
    """

    detectors: tuple[Detector, ...]
    descriptors: tuple[RegionDescriptor, ...]
    n_textons: Size = 10
    n_images: Count = 100
    max_pixels: Count = 1_000_000

    encoders_: list[NearestTexton] = fitted()

    @property
    def learns(self) -> bool:
        return True

    @property
    def minimum_side(self) -> int:
        return _MINIMUM_SIDE

    @property
    def blocks(self) -> tuple[Block, ...]:
        return self._histogram_blocks()

    def fit(self, images: Sequence[ImageSource], codes: Int64, seed: int = 0) -> Self:
        self.check_parameters()
        if not self._channels:
            raise ParameterError("at least one detector and one descriptor are needed")
        rng, members = np.random.default_rng(seed), group_rows(codes)
        share = max(self.n_images // len(members), 1)

        def learn(chosen: Int64) -> list[Float32]:
            described = [self.describe(open_picture(images[image])) for image in chosen]
            return [
                KMeans(self.n_textons).fit(np.concatenate(parts), seed=seed).atoms_
                for parts in zip(*described, strict=True)
            ]

        learned = spread(
            learn, [rng.permutation(own)[:share] for own in members], "Learning textons"
        )
        self.encoders_ = [NearestTexton() for _ in self._channels]
        for encoder, atoms in zip(self.encoders_, zip(*learned, strict=True), strict=True):
            encoder.atoms_ = np.concatenate(atoms)
        return self

    def describe(self, picture: Picture) -> list[Float32]:
        """`(regions, dims)` values for each detector and, within it, each descriptor."""
        picture.require_side(self.minimum_side)
        view = scaled_view(Region(picture.grey, picture.mask), 1, _CONTEXT, self.max_pixels)
        found = [self._describe_part(part, len(view)) for part in standardised(view)]
        joined = (np.concatenate(parts) for parts in zip(*found, strict=True))
        return [unit_rows(values - values.mean(axis=1, keepdims=True)) for values in joined]

    def extract(self, picture: Picture) -> Features:
        return self.extract_each([self], picture)[0]

    @classmethod
    def extract_each(cls, fits: Sequence[Self], picture: Picture) -> list[Features]:
        described = [np.asfortranarray(values) for values in fits[0].describe(picture)]
        return [fit._histograms(described) for fit in fits]

    def check_state(self) -> None:
        dims = [descriptor.dims for _, descriptor in self._channels]
        if not dims or dims != [encoder.atoms_.shape[1] for encoder in self.encoders_]:
            raise ValueError("the textons do not match the detectors and descriptors")

    @property
    def _channels(self) -> list[tuple[str, RegionDescriptor]]:
        pairs = product(self.detectors, self.descriptors)
        return [
            (f"{detector.name}_{descriptor.name}", descriptor) for detector, descriptor in pairs
        ]

    def _describe_part(self, part: Region, parts: int) -> list[Float32]:
        space, values = ScaleSpace(part.pixels), []
        for detector in self.detectors:
            limit = -(-detector.max_regions // parts)
            regions = replace(detector, max_regions=limit).detect(space, part.mask)
            values += [descriptor.describe(space, regions) for descriptor in self.descriptors]
        return values

    def _histogram_blocks(self) -> tuple[Block, ...]:
        return tuple(
            Block(f"{name}_texton", len(encoder.atoms_), ChiSquare())
            for (name, _), encoder in zip(self._channels, self.encoders_, strict=True)
        )

    def _histograms(self, described: list[Float32]) -> list[Float32]:
        return [
            np.array(encoder.finish(encoder.accumulate(values)))
            for encoder, values in zip(self.encoders_, described, strict=True)
        ]


class RegionSignatures(RegionHistograms, tag="region-signatures"):
    """A signature of `n_centres` clusters for every pair of a detector and a descriptor.

    Signatures are compared by the earth mover's distance, on squared ground distances if
    `squared`, and depend on no training image. Their columns mean nothing alone, so `vector` gives
    histograms instead: the textons serve only that.
    """

    n_images: Count = 30
    n_centres: CentreCount = 40
    squared: bool = False

    @property
    def blocks(self) -> tuple[Block, ...]:
        return tuple(
            Block(
                f"{name}_signature",
                self.n_centres * (1 + descriptor.dims),
                EarthMovers(descriptor.dims, self.squared),
            )
            for name, descriptor in self._channels
        )

    @classmethod
    def extract_each(cls, fits: Sequence[Self], picture: Picture) -> list[Features]:
        first = fits[0]
        rows = [signature(values, first.n_centres)[None] for values in first.describe(picture)]
        return [rows] * len(fits)

    def vector(self, picture: Picture) -> Float32:
        return np.concatenate(self._histograms(self.describe(picture)), axis=None)

    def column_names(self) -> list[str]:
        return [name for block in self._histogram_blocks() for name in block.column_names()]


def signature(values: Float32, n_centres: int = 40) -> Float32:
    """`(n, dims)` descriptors as one flat row of k-means clusters, each a share and its centre.

    With too few distinct descriptors, the spare clusters have a share of 0.
    """
    centres = KMeans(n_centres, max_iterations=_SIGNATURE_ITERATIONS).fit(values).atoms_
    shares = np.bincount(nearest_atoms(values, centres), minlength=n_centres) / len(values)
    return np.column_stack([shares, centres]).astype(np.float32).ravel()
