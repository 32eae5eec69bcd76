"""Textons learned on the image itself, and maps of the nearest one at every second pixel."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from textons._core.parallel import parallel_map
from textons._core.types import Bools, Float32, Int32
from textons._io.images.picture import Picture
from textons.descriptors.base import Descriptor
from textons.descriptors.patches import Patches
from textons.descriptors.rings import SortedRings
from textons.descriptors.tone import Tone
from textons.dictionaries.kmeans import KMeans
from textons.encoders.nearest import NearestTexton
from textons.features.codebook import Codebook, describe_strips
from textons.features.views import Swatch
from textons.segmentation.planes import square_maxima

#: The pixels between neighbours in a map, which are called cells.
CELL = 2
#: A window that starts at a multiple of this shares the whole image's pyramid.
ALIGNMENT = 16
#: The furthest pixel that has any effect on a cell's textons.
REACH = 76
N_TEXTONS = 64

_LEVELS = 3
_SAMPLES = 4000


class _TonePart(Tone):
    """Some of the six values of `Tone`."""

    columns: tuple[int, ...] = ()

    def on_grid(self, tile: Float32, grid: Int32, stride: int) -> Float32:
        return super().on_grid(tile, grid, stride)[:, self.columns]


class Layer(NamedTuple):
    """A descriptor of the image halved `level` times, and its weight."""

    descriptor: Descriptor
    level: int
    weight: float = 1.0
    n_textons: int = N_TEXTONS

    def weight_in(self, window: int) -> float:
        """Nothing if it sees further than the window. Narrow windows rely on tone instead."""
        if window < 8 << self.level:
            return 0.0
        return self.weight * (max(32 / window, 1) ** 0.5 if self.descriptor.takes_colour else 1)


# Patches tell directions apart, and rings hold together a texture whose direction varies.
_GREY_LAYERS = (
    *(Layer(Patches(5), level) for level in range(_LEVELS)),
    *(Layer(SortedRings(width=7, max_samples=8), level) for level in range(_LEVELS)),
    Layer(Patches(3), 0, weight=0.5),
    # Brightness counts for less, since lighting changes it within one texture.
    Layer(_TonePart(columns=(0, 3)), 0, weight=0.5, n_textons=32),
)
_HUE = Layer(_TonePart(columns=(1, 2, 4, 5)), 0, n_textons=32)


def counted_cells(picture: Picture) -> Bools:
    """The cells with a pixel that counts."""
    if picture.mask is None:
        return np.ones(picture.pixels[::CELL, ::CELL].shape[:2], bool)
    return square_maxima(picture.mask, CELL)


class TextonMaps:
    """One dictionary for each layer, learned from some windows of an image."""

    def __init__(self, pictures: Sequence[Picture], seed: int) -> None:
        is_colour = any(picture.pixels.ndim == 3 for picture in pictures)
        self.layers = (*_GREY_LAYERS, _HUE) if is_colour else _GREY_LAYERS
        greys = [Swatch(picture.grey, picture.mask) for picture in pictures]
        values = np.concatenate(
            [grey[... if mask is None else mask].ravel() for grey, mask in greys]
        )
        self._mean = np.float32(values.mean(dtype=np.float64))
        self._deviation = np.float32(values.std(dtype=np.float64) or 1)
        # An odd step does not fall in with the pixel grid's own patterns.
        step = max(int((len(values) / _SAMPLES) ** 0.5 / 8), 1) * 2 - 1
        pyramids = parallel_map(self._pyramid, pictures)

        def learn(index: int) -> Codebook:
            layer, rng = self.layers[index], np.random.default_rng([seed, index])
            samples = np.concatenate(
                [
                    self._sample(picture, pyramid, layer, step)
                    for picture, pyramid in zip(pictures, pyramids, strict=True)
                ]
            )
            samples = samples[rng.permutation(len(samples))[:_SAMPLES]]
            dictionary = KMeans(layer.n_textons, max_iterations=8).fit(samples, seed=seed)
            return Codebook("layer", layer.descriptor, NearestTexton().fit(dictionary, samples))

        self._codebooks = parallel_map(learn, range(len(self.layers)), "Learning textons")

    def __call__(self, picture: Picture) -> NDArray[np.uint8]:
        """Each cell's texton, `(layers, rows, columns)`."""
        pyramid = self._pyramid(picture)
        rows, columns = picture.pixels[::CELL, ::CELL].shape[:2]
        maps = np.empty((len(self.layers), rows, columns), np.uint8)
        for layer, book, out in zip(self.layers, self._codebooks, maps, strict=True):
            pixels, stride = self._source(picture, pyramid, layer), max(CELL >> layer.level, 1)
            grid = book.maps(pixels, stride).astype(np.uint8)
            repeats = (stride << layer.level) // CELL
            if repeats > 1:
                grid = grid.repeat(repeats, axis=0).repeat(repeats, axis=1)
            out[:] = grid[:rows, :columns]
        return maps

    def _pyramid(self, picture: Picture) -> list[Float32]:
        """Each level less its blur from two levels up, which takes out uneven lighting."""
        levels: list[Float32] = [(picture.grey - self._mean) / self._deviation]
        for _ in range(_LEVELS + 1):
            levels.append(np.asarray(cv2.pyrDown(levels[-1]), np.float32))
        for level, coarse in zip(levels, levels[2:], strict=False):
            level -= cv2.pyrUp(cv2.pyrUp(coarse))[: level.shape[0], : level.shape[1]]
        return levels[:_LEVELS]

    def _source(self, picture: Picture, pyramid: list[Float32], layer: Layer) -> Float32:
        if not layer.descriptor.takes_colour:
            return pyramid[layer.level]
        return (picture.pixels - self._mean) / self._deviation

    def _sample(self, picture: Picture, pyramid: list[Float32], layer: Layer, step: int) -> Float32:
        """The descriptors at every `step`-th cell that counts."""
        pixels, stride = self._source(picture, pyramid, layer), max(step * CELL >> layer.level, 1)
        values = np.concatenate(list(describe_strips(layer.descriptor, pixels, stride)))
        if picture.mask is None:
            return values
        inside = picture.mask[:: stride << layer.level, :: stride << layer.level].ravel()
        # A thin mask can lie between the rows of the grid; the pixels there are filled from it.
        return values[inside] if inside.any() else values[:1]
