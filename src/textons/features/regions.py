"""Histograms and signatures of the descriptors of a picture's interest regions."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from itertools import product
from typing import Annotated, Self

import numpy as np
from msgspec import Meta

from textons._core.blocks import Block, Features
from textons._core.errors import ParameterError
from textons._core.parallel import parallel_map
from textons._core.types import Count, Float32, Int64, Size
from textons._io.images.picture import ImageSource, Picture, open_picture
from textons._kernels.nearest import nearest_atoms
from textons.classifiers.base import group_rows
from textons.classifiers.earth_movers import EarthMovers
from textons.descriptors.detectors import Detector
from textons.descriptors.regions import AtRegions, RegionDescriptor, unit_rows
from textons.descriptors.scale_space import ScaleSpace
from textons.dictionaries.kmeans import KMeans
from textons.encoders.nearest import NearestTexton
from textons.features.codebook import Codebook, TextonExtractor
from textons.features.views import Swatch, scaled_view, standardised

CentreCount = Annotated[int, Meta(ge=1, le=200)]

# How far beyond a mask's rectangle the picture is kept, for the regions near its edge.
_CONTEXT = 32
_MINIMUM_SIDE = 8
_SIGNATURE_ITERATIONS = 10


class RegionHistograms(TextonExtractor, tag="region-histograms"):
    """Histograms of the textons of interest regions, for every pair of detector and descriptor.

    Interest regions are detected once for all descriptors, whose values are centred and scaled to
    length 1. Each is counted under its nearest texton.

    Parameters
    ----------
    detectors : tuple of Detector
        They find the interest regions.
    descriptors : tuple of RegionDescriptor
        They describe them.
    n_textons : int
        How many k-means textons each class gives for each pair.
    n_images : int
        How many training images the textons are learned from, shared equally among the classes.
    max_pixels : int
        A larger picture is sampled in squares, which share each detector's `max_regions`.

    Attributes
    ----------
    codebooks_ : list of Codebook
        The learned textons of each pair.

    References
    ----------
    Zhang, Marszałek, Lazebnik and Schmid (2007). Local features and kernels for classification of
    texture and object categories.

    Examples
    --------
    >>> from textons import TextureFeatures
    >>> from textons.descriptors import LaplacianBlobs, RIFT, SPIN
    >>> image = np.random.default_rng(0).random((64, 64))
    >>> histograms = RegionHistograms((LaplacianBlobs(),), (RIFT(), SPIN()), n_textons=4)
    >>> TextureFeatures(histograms).fit_transform([image]).shape
    (1, 8)
    """

    detectors: tuple[Detector, ...]
    descriptors: tuple[RegionDescriptor, ...]
    n_textons: Size = 10
    n_images: Count = 100
    max_pixels: Count = 1_000_000

    @property
    def minimum_side(self) -> int:
        return _MINIMUM_SIDE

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

        learned = parallel_map(
            learn, [rng.permutation(own)[:share] for own in members], "Learning textons"
        )
        self.codebooks_ = []
        for (name, at), atoms in zip(self._channels, zip(*learned, strict=True), strict=True):
            encoder = NearestTexton()
            encoder.atoms_ = np.concatenate(atoms)
            self.codebooks_.append(Codebook(name, at, encoder))
        return self

    def describe(self, picture: Picture) -> list[Float32]:
        """`(regions, dims)` values for each detector and, within it, each descriptor."""
        picture.require_side(self.minimum_side)
        view = scaled_view(Swatch(picture.grey, picture.mask), 1, _CONTEXT, self.max_pixels)
        found = [self._describe_part(part, len(view)) for part in standardised(view)]
        joined = (np.concatenate(parts) for parts in zip(*found, strict=True))
        return [unit_rows(values - values.mean(axis=1, keepdims=True)) for values in joined]

    def extract(self, picture: Picture) -> Features:
        described = zip(self.codebooks_, self.describe(picture), strict=True)
        return [
            rows for book, values in described for rows in book.features(np.asfortranarray(values))
        ]

    def check_state(self) -> None:
        if not self._channels or len(self._channels) != len(self.codebooks_):
            raise ValueError("the textons do not match the detectors and descriptors")

    @property
    def _channels(self) -> list[tuple[str, AtRegions]]:
        pairs = product(self.detectors, self.descriptors)
        return [
            (f"{detector.name}_{kind.name}", AtRegions(detector, kind)) for detector, kind in pairs
        ]

    def _describe_part(self, part: Swatch, parts: int) -> list[Float32]:
        space, values = ScaleSpace(part.pixels), []
        for detector in self.detectors:
            limit = -(-detector.max_regions // parts)
            regions = replace(detector, max_regions=limit).detect(space, part.mask)
            values += [descriptor.describe(space, regions) for descriptor in self.descriptors]
        return values


class RegionSignatures(RegionHistograms, tag="region-signatures"):
    """Clusters of a picture's own interest regions, for every pair of detector and descriptor.

    These signatures are compared by the earth mover's distance, and depend on no training image.
    Their columns mean nothing alone, so exported features are those of `RegionHistograms`. The
    textons serve only that.

    Parameters
    ----------
    detectors, descriptors, n_textons, n_images, max_pixels
        As for `RegionHistograms`.
    n_centres : int
        The number of clusters in a signature, each a weight and a centre.
    squared : bool
        Whether ground distances are squared.

    References
    ----------
    Lazebnik, Schmid and Ponce (2005). A sparse texture representation using local affine regions.
    <https://doi.org/10.1109/TPAMI.2005.151>

    Examples
    --------
    >>> from textons.descriptors import LaplacianBlobs, RIFT
    >>> signatures = RegionSignatures((LaplacianBlobs(),), (RIFT(),), n_centres=4)
    >>> [(block.name, block.size) for block in signatures.blocks]
    [('laplacian_rift_signature', 132)]
    """

    n_images: Count = 30
    n_centres: CentreCount = 40
    squared: bool = False

    @property
    def blocks(self) -> tuple[Block, ...]:
        return tuple(
            Block(
                f"{name}_signature",
                self.n_centres * (1 + at.descriptor.dims),
                EarthMovers(at.descriptor.dims, self.squared),
            )
            for name, at in self._channels
        )

    def extract(self, picture: Picture) -> Features:
        return [signature(values, self.n_centres)[None] for values in self.describe(picture)]

    @cached_property
    def exported(self) -> RegionHistograms:
        histograms = RegionHistograms(self.detectors, self.descriptors, max_pixels=self.max_pixels)
        histograms.codebooks_ = self.codebooks_
        return histograms


def signature(values: Float32, n_centres: int = 40) -> Float32:
    """Summarise descriptors as k-means clusters, which `EarthMovers` can compare.

    Parameters
    ----------
    values : float32 array of shape (n, dims)
        The descriptors.
    n_centres : int
        The number of clusters. With too few distinct descriptors, the spare ones have a weight of
        0.

    Returns
    -------
    float32 array of shape (n_centres * (1 + dims),)
        For each cluster, its fraction of the descriptors and then its centre.

    Examples
    --------
    >>> sorted(signature(np.float32([[0], [1], [2], [10]]), 2).reshape(2, 2).tolist())
    [[0.25, 10.0], [0.75, 1.0]]
    """
    centres = KMeans(n_centres, max_iterations=_SIGNATURE_ITERATIONS).fit(values).atoms_
    shares = np.bincount(nearest_atoms(values, centres), minlength=n_centres) / len(values)
    return np.column_stack([shares, centres]).astype(np.float32).ravel()
