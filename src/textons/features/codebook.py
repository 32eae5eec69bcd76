"""Textons before and after they are learned: a `Channel` and its `Codebook`."""

from collections.abc import Iterator
from functools import reduce
from operator import add

import numpy as np

from textons._backends import operations
from textons._core.blocks import Block
from textons._core.errors import DataError
from textons._core.stage import Stage, fitted
from textons._core.types import Float32, Float64, Int32, NonNegative
from textons.classifiers.distances import ChiSquare, SquaredEuclidean
from textons.descriptors.base import Descriptor
from textons.dictionaries.base import Dictionary
from textons.encoders.base import Encoder
from textons.features.base import Extractor
from textons.features.described_view import View
from textons.features.sampling import Sample
from textons.features.views import Swatch


class Codebook(Stage, tag="codebook"):
    """Learned textons: a fitted descriptor and encoder.

    `sums` describes a whole view, for classifying and matching. `maps` gives the texton of every
    point, for segmenting and explaining.

    Parameters
    ----------
    name : str
        The start of its blocks' names.
    descriptor : Descriptor
        Describes each point.
    encoder : Encoder
        Holds the textons, and pools descriptors against them.
    weight : float
        How much each of its blocks counts in a classifier.
    raised_weights : tuple of float
        Weights that a classifier may use instead, if the training set shows a clear gain.

    Examples
    --------
    >>> from textons.descriptors import Patches
    >>> from textons.dictionaries import KMeans
    >>> from textons.encoders import NearestTexton
    >>> tile = np.random.default_rng(0).standard_normal((64, 64), np.float32)
    >>> samples = Patches(3).describe(tile).values
    >>> encoder = NearestTexton().fit(KMeans(4).fit(samples), samples)
    >>> Codebook("patches", Patches(3), encoder).maps(tile, stride=2).shape
    (32, 32)
    """

    name: str
    descriptor: Descriptor
    encoder: Encoder
    weight: NonNegative = 1.0
    raised_weights: tuple[NonNegative, ...] = ()

    @property
    def blocks(self) -> list[Block]:
        """The blocks of features that the encoder gives."""
        distance = SquaredEuclidean() if self.encoder.signed else ChiSquare()
        return [
            Block(f"{self.name}_{name}", size, distance, self.weight, self.raised_weights)
            for name, size in self.encoder.sizes.items()
        ]

    def sums(self, view: View, stride: int) -> Float64:
        """The encoder's sums over every `stride`-th point of a view, added tile by tile."""
        return reduce(add, view.describe(self.descriptor, stride, self._accumulate))

    def features(self, values: Float32) -> list[Float32]:
        """A `(1, size)` array for each block, from `(n, dims)` descriptors."""
        return self.encoder.finish_views([self._accumulate(values)])

    def maps(self, pixels: Float32, stride: int) -> Int32:
        """The texton of every `stride`-th pixel, `(rows, columns)`. The edges are mirrored."""
        strips = describe_strips(self.descriptor, pixels, stride)
        textons = np.concatenate([self.encoder.assign(values) for values in strips])
        return textons.reshape(pixels[::stride, ::stride].shape[:2])

    def check_state(self) -> None:
        self.descriptor.require_state()
        self.encoder.require_state()

    def _accumulate(self, values: Float32) -> Float64:
        return operations.as_sums(self.encoder.accumulate(values))


class Channel(Stage, tag="channel"):
    """A recipe for a `Codebook`: a descriptor, a dictionary and an encoder, not yet fitted.

    Parameters
    ----------
    name : str
        The start of its blocks' names.
    descriptor : Descriptor
        Describes each point.
    dictionary : Dictionary
        Learns textons from a sample of the descriptors.
    encoder : Encoder
        Pools a view's descriptors against the textons.
    weight : float
        How much each of its blocks counts in a classifier.
    raised_weights : tuple of float
        Weights that a classifier may use instead, if the training set shows a clear gain.

    Examples
    --------
    >>> from textons import TextureFeatures
    >>> from textons.descriptors import Patches
    >>> from textons.dictionaries import KMeans
    >>> from textons.encoders import NearestTexton
    >>> from textons.features import TextonPipeline
    >>> image = np.random.default_rng(0).random((64, 64))
    >>> channel = Channel("patch", Patches(3), KMeans(2), NearestTexton())
    >>> TextureFeatures(TextonPipeline((channel,))).fit([image]).get_feature_names_out().tolist()
    ['patch_texton_0', 'patch_texton_1']
    """

    name: str
    descriptor: Descriptor
    dictionary: Dictionary
    encoder: Encoder
    weight: NonNegative = 1.0
    raised_weights: tuple[NonNegative, ...] = ()

    def learn(self, descriptor: Descriptor, sample: Sample, seed: int) -> Codebook:
        """Learn a codebook from `sample`, which the fitted `descriptor` has produced."""
        if not len(sample.values):
            raise DataError(f"no {self.name} descriptors were found in the training images")
        dictionary = self.dictionary.fresh().fit(sample.values, sample.codes, seed)
        encoder = self.encoder.fresh().fit(dictionary, sample.values)
        return Codebook(self.name, descriptor, encoder, self.weight, self.raised_weights)


class TextonExtractor(Extractor):
    """An extractor whose features are those of its codebooks, in order."""

    codebooks_: list[Codebook] = fitted()

    @property
    def learns(self) -> bool:
        return True

    @property
    def blocks(self) -> tuple[Block, ...]:
        return tuple(block for codebook in self.codebooks_ for block in codebook.blocks)

    def check_state(self) -> None:
        if not self.codebooks_:
            raise ValueError("it has no codebooks")


def describe_strips(descriptor: Descriptor, pixels: Float32, stride: int) -> Iterator[Float32]:
    """The descriptors of every `stride`-th pixel, in strips of rows that stay in the cache."""
    margin = descriptor.margin
    padded = Swatch(pixels, None).padded(margin)
    height = stride * max((descriptor.tile_points or 0) * stride // pixels.shape[1], 8)
    for top in range(0, len(pixels), height):
        strip = padded.crop(slice(top, top + height + 2 * margin), slice(None))
        yield descriptor.describe(strip.converted(descriptor.takes_colour).pixels, stride).values
