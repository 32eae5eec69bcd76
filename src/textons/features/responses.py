"""Statistics of each filter's responses, which need no dictionary."""

from collections.abc import Iterator

import numpy as np

from textons._core.blocks import Block, Features
from textons._core.errors import ImageError
from textons._core.types import Count, Float32, Size
from textons.classifiers.distances import SquaredEuclidean
from textons.classifiers.standardised import Manhattan, Standardised
from textons.descriptors.banks import Gabor
from textons.descriptors.base import Descriptor
from textons.descriptors.mr8 import MR8
from textons.features.base import Extractor
from textons.features.views import Region, standardised, tiles
from textons.io.picture import Picture

_MR8_CHANNELS = ("edge1", "edge2", "edge4", "bar1", "bar2", "bar4", "gaussian", "laplacian")


class GaborMoments(Extractor):
    """The mean and deviation of each Gabor magnitude (Manjunath and Ma 1996)."""

    bank: Gabor
    pad: bool = True

    @property
    def minimum_side(self) -> int:
        return 1 if self.pad else 2 * self.bank.margin + 1

    @property
    def blocks(self) -> tuple[Block, ...]:
        columns = tuple(
            f"{moment}_scale{scale}_angle{angle}"
            for moment in ("mean", "deviation")
            for scale in range(self.bank.n_scales)
            for angle in range(self.bank.n_orientations)
        )
        return (Block("gabor", len(columns), Standardised(Manhattan()), columns=columns),)

    def extract(self, picture: Picture) -> Features:
        count, sums = 0, np.zeros((2, self.bank.n_scales * self.bank.n_orientations))
        for values in _responses(picture, self.bank, self.pad):
            count += len(values)
            sums += values.sum(axis=0), np.square(values).sum(axis=0)
        means, squares = sums / count
        return [np.array([[*means, *np.sqrt(np.maximum(squares - means**2, 0))]], np.float32)]


class ResponseQuantiles(Extractor):
    """For each MR8 channel, the means of `n_quantiles` equal runs of its sorted responses.

    Euclidean distance between them approximates the Mallows distance (Broadhurst 2005). Larger
    images are thinned evenly to about `max_points` responses.
    """

    responses: MR8
    n_quantiles: Size = 16
    pad: bool = True
    max_points: Count = 2_000_000

    @property
    def minimum_side(self) -> int:
        return 1 if self.pad else 2 * self.responses.margin + 1

    @property
    def blocks(self) -> tuple[Block, ...]:
        return tuple(Block(name, self.n_quantiles, SquaredEuclidean()) for name in _MR8_CHANNELS)

    def extract(self, picture: Picture) -> Features:
        step = -(-Region(picture.grey, picture.mask).inner_area(0) // self.max_points)
        parts = [tile[::step].T.copy() for tile in _responses(picture, self.responses, self.pad)]
        return list(quantile_means(np.hstack(parts), self.n_quantiles)[:, None])


def quantile_means(channels: Float32, count: int) -> Float32:
    """Each row's means over `count` equal runs of its sorted values, splitting those between."""
    ordered, length = np.sort(channels, axis=1), channels.shape[1]
    whole, part = np.divmod(np.arange(count + 1) * length, count)
    runs = np.add.reduceat(ordered, whole[:-1], axis=1, dtype=np.float64) * (np.diff(whole) > 0)
    split = ordered[:, np.minimum(whole, length - 1)] * (part / count)
    return np.asarray((runs + np.diff(split, axis=1)) * (count / length), np.float32)


def _responses(picture: Picture, descriptor: Descriptor, pad: bool) -> Iterator[Float32]:
    """The standardised picture's descriptors inside its mask, a tile at a time."""
    margin, whole = descriptor.margin, Region(picture.grey, picture.mask)
    picture.require_side(1 if pad else 2 * margin + 1)
    if not whole.inner_area(0 if pad else margin):
        raise ImageError(f"{picture.name}: the mask lies within {margin} pixels of the edge")
    (whole,) = standardised([whole])
    for tile in tiles(whole.padded(margin) if pad else whole, margin, 1, descriptor.tile_points):
        values, positions = descriptor.describe(tile.pixels)
        yield values if tile.mask is None else values[tile.mask[tuple(positions.T)]]
