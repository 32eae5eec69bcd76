"""Statistics of each filter's responses, which need no dictionary."""

from collections.abc import Callable, Iterator
from typing import TypeVar

import numpy as np

from textons._core.blocks import Block, Features
from textons._core.errors import ImageError
from textons._core.parallel import parallel_stream
from textons._core.types import Count, Float32, Float64, Size
from textons._io.images.picture import Picture
from textons.classifiers.distances import SquaredEuclidean
from textons.classifiers.standardised import Manhattan, Standardised
from textons.descriptors.banks import Gabor
from textons.descriptors.base import Descriptor
from textons.descriptors.mr8 import MR8
from textons.features.base import Extractor
from textons.features.views import Swatch, standardised, tiles

Summary = TypeVar("Summary")

_MR8_CHANNELS = ("edge1", "edge2", "edge4", "bar1", "bar2", "bar4", "gaussian", "laplacian")


class GaborMoments(Extractor, tag="gabor-moments"):
    """The mean and deviation of the magnitude of each Gabor filter's response.

    Parameters
    ----------
    bank : Gabor
        The filters.
    pad : bool
        Whether to mirror the edges, so that every pixel is described.

    References
    ----------
    Manjunath and Ma (1996). Texture features for browsing and retrieval of image data.
    <https://doi.org/10.1109/34.531803>

    Examples
    --------
    >>> from textons import TextureFeatures
    >>> from textons.descriptors import Gabor
    >>> image = np.random.default_rng(0).random((64, 64))
    >>> TextureFeatures(GaborMoments(Gabor(n_scales=2))).fit_transform([image]).shape
    (1, 24)
    """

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
        def moments(planes: Float32) -> Float64:
            counts = np.full(len(planes), planes.shape[1])
            return np.array([counts, planes.sum(axis=1), np.vecdot(planes, planes)], np.float64)

        sums = np.sum(list(_by_tile(moments, picture, self.bank, self.pad)), axis=0)
        means, squares = sums[1:] / sums[0]
        return [np.array([[*means, *np.sqrt(np.maximum(squares - means**2, 0))]], np.float32)]


class ResponseQuantiles(Extractor, tag="response-quantiles"):
    """The distribution of each MR8 response, as the means of equal runs of its sorted values.

    Each of the eight responses is a block. Euclidean distance between them approximates the Mallows
    distance.

    Parameters
    ----------
    responses : MR8
        The filters.
    n_quantiles : int
        The number of runs.
    pad : bool
        Whether to mirror the edges, so that every pixel is described.
    max_points : int
        A larger picture is thinned evenly to about this many points.

    References
    ----------
    Broadhurst (2005), on classifying distributions of filter responses.

    Examples
    --------
    >>> from textons import TextureFeatures
    >>> from textons.descriptors import MR8
    >>> image = np.random.default_rng(0).random((64, 64))
    >>> TextureFeatures(ResponseQuantiles(MR8(), n_quantiles=4)).fit_transform([image]).shape
    (1, 32)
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
        step = -(-Swatch(picture.grey, picture.mask).inner_area(0) // self.max_points)
        parts = _by_tile(lambda planes: planes[:, ::step].copy(), picture, self.responses, self.pad)
        return list(quantile_means(np.hstack(list(parts)), self.n_quantiles)[:, None])


def quantile_means(channels: Float32, count: int) -> Float32:
    """Sort each row, cut it into `count` equal runs, and return each run's mean.

    A value on the boundary of two runs is shared between them in proportion.
    """
    ordered, length = np.sort(channels, axis=1), channels.shape[1]
    whole, part = np.divmod(np.arange(count + 1) * length, count)
    runs = np.add.reduceat(ordered, whole[:-1], axis=1, dtype=np.float64) * (np.diff(whole) > 0)
    split = ordered[:, np.minimum(whole, length - 1)] * (part / count)
    return np.asarray((runs + np.diff(split, axis=1)) * (count / length), np.float32)


def _by_tile(
    summarise: Callable[[Float32], Summary], picture: Picture, descriptor: Descriptor, pad: bool
) -> Iterator[Summary]:
    """Summaries of the standardised picture's `(dims, n)` descriptors inside its mask."""
    margin, whole = descriptor.margin, Swatch(picture.grey, picture.mask)
    picture.require_side(1 if pad else 2 * margin + 1)
    if not whole.inner_area(0 if pad else margin):
        raise ImageError(f"the mask lies within {margin} pixels of the edge", picture.name)
    (whole,) = standardised([whole])
    whole = whole.padded(margin) if pad else whole

    def describe(tile: Swatch) -> Summary:
        values, positions = descriptor.describe(tile.pixels)
        return summarise(values.T if tile.mask is None else values.T[:, tile.mask[*positions.T]])

    return parallel_stream(describe, list(tiles(whole, margin, 1, descriptor.tile_points)))
