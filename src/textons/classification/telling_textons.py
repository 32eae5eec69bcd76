"""The textons that set each class apart, with a patch of a training image for each."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, Self

import numpy as np

from textons._core.parallel import parallel_map
from textons._core.stage import Stage, fitted
from textons._core.types import Float32, Float64, Fraction, Int32, Int64
from textons._io.images.display import Bytes, as_rgb_bytes, shown_range
from textons._io.images.picture import ImageSource, open_picture
from textons.classifiers.base import group_rows
from textons.encoders.base import AtomEncoder
from textons.encoders.fisher import FisherVector
from textons.features.base import Combined, Extractor
from textons.features.codebook import Codebook
from textons.features.pipeline import TextonPipeline
from textons.features.views import Swatch, scaled_view, standardised

PATCH_SIDE = 33
_TEXTONS_PER_CLASS = 6
# These keep the search a small part of training.
_IMAGES_PER_CLASS, _PIXELS_PER_IMAGE, _POINTS_PER_IMAGE = 3, 160**2, 600
# Added to the misfit of a point whose patch would cross the edge.
_LAST = 1e6


class TellingTextons(Stage, tag="telling-textons"):
    """Up to six textons a class, best first. There are none for a method without textons.

    A texton that takes a share p of a class's points, and q of the other classes' on average,
    ranks by p·ln(p/q) times its channel's weight. Its patch is centred on the class's point that
    fits it best. Both come from a sample of the training images.
    """

    codes_: list[int] = fitted()
    names_: list[str] = fitted()
    shares_: list[tuple[Fraction, Fraction]] = fitted()
    patches_: Bytes | None = fitted(f"textons {PATCH_SIDE} {PATCH_SIDE} 3")

    def fit(self, extractor: Extractor, images: Sequence[ImageSource], codes: Int64) -> Self:
        """Survey the training images of a fitted extractor."""
        self.codes_, self.names_, self.shares_, self.patches_ = [], [], [], None
        if not (channels := list(_channels(extractor))):
            return self
        samples = [rows[:: -(-len(rows) // _IMAGES_PER_CLASS)] for rows in group_rows(codes)]
        surveys = parallel_map(
            lambda rows: _Survey(channels, [images[row] for row in rows]), samples
        )
        counts = [np.array([s.counts(index) for s in surveys]) for index in range(len(channels))]
        own = np.hstack([n / np.maximum(n.sum(axis=1, keepdims=True), 1) for n in counts])
        others = np.maximum(own.sum(axis=0) - own, 0) / (len(own) - 1)
        textons = [(i, t) for i, channel in enumerate(channels) for t in range(channel.size)]
        weights = np.array([channels[index].book.weight for index, _ in textons])
        rare = 1 / _POINTS_PER_IMAGE
        merits = weights * own * np.log((own + rare) / (others + rare))
        patches = []
        for code, survey in enumerate(surveys):
            best = np.argsort(-merits[code], kind="stable")[:_TEXTONS_PER_CLASS]
            for column in best[merits[code, best] > 0]:
                index, texton = textons[column]
                self.codes_.append(code)
                self.names_.append(f"{channels[index].book.name} {texton}")
                self.shares_.append((float(own[code, column]), min(float(others[code, column]), 1)))
                patches.append(survey.patch(index, texton))
        self.patches_ = np.array(patches) if patches else None
        return self

    def check_state(self) -> None:
        count = 0 if self.patches_ is None else len(self.patches_)
        if not count == len(self.codes_) == len(self.names_) == len(self.shares_):
            raise ValueError("the patches do not match their textons")


class _Channel(NamedTuple):
    """A codebook of `size` textons, and how its pipeline prepares a picture."""

    book: Codebook
    size: int
    scale: float
    pad: bool


def _channels(extractor: Extractor) -> Iterator[_Channel]:
    """The codebooks that match a grid of local descriptors to textons."""
    if isinstance(extractor, Combined):
        for part in extractor.parts_:
            yield from _channels(part)
    elif isinstance(extractor, TextonPipeline):
        for book in extractor.codebooks_:
            if (
                isinstance(encoder := book.encoder, AtomEncoder | FisherVector)
                and book.descriptor.tile_points
            ):
                size = len(encoder.atoms_ if isinstance(encoder, AtomEncoder) else encoder.means_)
                yield _Channel(book, size, extractor.scales[0], extractor.pad)


class _Matches(NamedTuple):
    """The sampled points of one part of a picture, each with its texton and how badly that fits."""

    shown: Bytes
    positions: Int32
    textons: Int32
    misfits: Float32


class _Survey:
    """The texton at a sample of the points of one class's images, in each channel."""

    def __init__(self, channels: list[_Channel], images: list[ImageSource]) -> None:
        self._channels = channels
        self._matches: list[list[_Matches]] = [[] for _ in channels]
        for picture in map(open_picture, images):
            whole, levels = Swatch(picture.pixels, picture.mask), shown_range(picture.pixels)
            for channel, matches in zip(channels, self._matches, strict=True):
                matches += _matched(whole, levels, channel)

    def counts(self, index: int) -> Int64:
        size = self._channels[index].size
        textons = [part.textons for part in self._matches[index]]
        return np.bincount(np.concatenate([np.zeros(0, int), *textons]), minlength=size)

    def patch(self, index: int, texton: int) -> Bytes:
        def misfits(part: _Matches) -> Float64:
            room = np.minimum(part.positions, np.subtract(part.shown.shape[:2], part.positions + 1))
            cut_off = room.min(axis=1) < PATCH_SIDE // 2
            return np.where(part.textons == texton, part.misfits + _LAST * cut_off, np.inf)

        part = min(self._matches[index], key=lambda part: float(misfits(part).min()))
        row, column = part.positions[misfits(part).argmin()]
        reach = PATCH_SIDE // 2
        padded = np.pad(part.shown, ((reach, reach), (reach, reach), (0, 0)), "symmetric")
        return padded[row : row + PATCH_SIDE, column : column + PATCH_SIDE]


def _matched(whole: Swatch, levels: tuple[float, float], channel: _Channel) -> Iterator[_Matches]:
    descriptor = channel.book.descriptor
    swatches = scaled_view(whole, channel.scale, max(descriptor.margin, 20), _PIXELS_PER_IMAGE)
    # Mirrored borders make patterns that no image shows, so they are a last resort.
    roomy = any(swatch.inner_area(descriptor.margin + 8) for swatch in swatches)
    border = descriptor.margin if channel.pad and not roomy else 0
    swatches = [swatch for swatch in swatches if swatch.inner_area(descriptor.margin - border)]
    if not swatches:
        return
    area = sum(swatch.inner_area(descriptor.margin - border) for swatch in swatches)
    stride = max(round((area / _POINTS_PER_IMAGE) ** 0.5), 1)
    inputs = [swatch.converted(descriptor.takes_colour) for swatch in swatches]
    for swatch, source in zip(
        swatches, inputs if descriptor.takes_colour else standardised(inputs), strict=True
    ):
        values, positions = descriptor.describe(source.padded(border).pixels, stride)
        positions = positions - border
        if swatch.mask is not None:
            inside = swatch.mask[positions[:, 0], positions[:, 1]]
            values, positions = values[inside], positions[inside]
        if len(values):
            shown = as_rgb_bytes(swatch.pixels, levels)
            yield _Matches(shown, positions, *channel.book.encoder.match(values))
