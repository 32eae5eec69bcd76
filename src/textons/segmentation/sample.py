"""The bounded part of an image that everything is learned from."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from textons._core.parallel import parallel_map
from textons._core.types import Bools, Float32, Int64, Window
from textons._io.images.picture import PictureReader
from textons._io.images.windows import cut_into_tiles
from textons.segmentation.model_seeds import ModelSeeds
from textons.segmentation.planes import Pool, square_maxima
from textons.segmentation.scribbles import Scribbles
from textons.segmentation.texton_maps import N_TEXTONS

#: Pixels whose class is known.
Seeds: TypeAlias = Scribbles | ModelSeeds

_MOST_TILES, _TILE_PIXELS, _TILE_SQUARES = 32, 256, 32
# Squares left empty between two pieces, so that no pool reaches from one to the other.
_GAP = 4


class Piece(NamedTuple):
    """The cells of a window: their textons in each layer, whether each counts, and their seeds."""

    maps: NDArray[np.uint8]
    inside: Bools
    seeds: NDArray[np.int16]


def choose_windows(reader: PictureReader, seeds: Seeds | None, seed: int) -> list[Window]:
    """Choose the whole image if it is small, or else tiles spread over it. Raises `ImageError`.

    Without seeds, flat tiles have a fixed share, so that neither a blank slide nor the tissue
    on it is left out.
    """
    tiles = cut_into_tiles(reader.shape, _TILE_PIXELS)
    count = 0 if seeds is None else len(seeds.names)

    def survey(window: Window) -> tuple[int, bytes | None, Int64]:
        """How many pixels count, the value of a flat tile, and each class's seeds."""
        samples = reader.counted_samples(window)
        seeded = np.zeros(count, np.int64)
        if seeds is not None and (marks := seeds.read(window)).any():
            seeded = _seed_counts(marks * reader.mask(window), count)
        is_flat = len(samples) and (samples == samples[0]).all()
        return len(samples), samples[0].tobytes() if is_flat else None, seeded

    areas, tones, seeded = zip(*parallel_map(survey, tiles, "Surveying"), strict=True)
    found = {tone for area, tone in zip(areas, tones, strict=True) if area}
    if not found:
        reader.refuse_as_empty()
    if len(found) == 1 and None not in found:
        reader.refuse("it is flat, so there are no textures to tell apart")
    if seeds is not None and (missing := np.flatnonzero(np.sum(seeded, axis=0) == 0)).size:
        reader.refuse(f"every mark of class {seeds.names[missing[0]]} is masked")
    if reader.shape[0] * reader.shape[1] <= _MOST_TILES * _TILE_PIXELS**2:
        return [(slice(0, reader.shape[0]), slice(0, reader.shape[1]))]
    if seeds is None:
        flat = np.array([tone is not None for tone in tones])
        chosen = _drawn([~flat * areas, flat * areas], seed, [_MOST_TILES - 2, 2])
    else:
        chosen = _drawn(list(np.transpose(seeded)), seed)
    return [tiles[index] for index in chosen]


def thinned(pieces: Sequence[Piece], side: int, seed: int) -> Sequence[Piece]:
    """Keep the pieces, or only some tiles of them if they hold too many squares of `side` cells."""
    width = _TILE_SQUARES * side
    if sum(piece.inside.size for piece in pieces) <= _MOST_TILES * width**2:
        return pieces
    parts = [
        Piece(piece.maps[:, *window], piece.inside[window], piece.seeds[window])
        for piece in pieces
        for window in cut_into_tiles(piece.inside.shape, width)
    ]
    if count := max(int(piece.seeds.max()) for piece in pieces):
        strata = np.transpose([_seed_counts(part.seeds, count) for part in parts])
    else:
        strata = np.array([[part.inside.sum() for part in parts]])
    return [parts[index] for index in _drawn(list(strata), seed)]


def _seed_counts(seeds: NDArray[np.int16], count: int) -> Int64:
    return np.bincount(seeds[seeds > 0], minlength=count + 1)[1:]


def _drawn(strata: list[Int64], seed: int, quotas: list[int] | None = None) -> list[int]:
    """Draw tiles from each stratum in proportion to its weights, by default equally many each."""
    rng, chosen = np.random.default_rng(seed), set()
    for index, weights in enumerate(strata):
        count = quotas[index] if quotas else max(_MOST_TILES // len(strata), 1)
        if np.count_nonzero(weights) <= count:
            chosen.update(np.flatnonzero(weights).tolist())
        else:
            draws = (np.arange(count) + rng.random(count)) / count * weights.sum()
            chosen.update(np.searchsorted(weights.cumsum(), draws, "right").tolist())
    return sorted(chosen)


class Squares:
    """The texton histograms of squares of `side` cells. The pieces lie one below another.

    Only `layers` are counted. `histograms` is `(layers, textons, squares)` and `seeds` is
    `(squares,)`, for the squares `inside`.
    """

    def __init__(self, pieces: Sequence[Piece], side: int, layers: list[int]) -> None:
        self.side, self.layers = side, layers
        grids = [square_maxima(piece.inside, side) for piece in pieces]
        width = max(grid.shape[1] for grid in grids)
        padded = [np.pad(grid, ((0, _GAP), (0, width - grid.shape[1]))) for grid in grids]
        self.inside: Bools = np.concatenate(padded)[:-_GAP]
        parts = [_count(*pair, side, layers) for pair in zip(pieces, grids, strict=True)]
        self.histograms: Float32 = np.concatenate([part[0] for part in parts], axis=2)
        self.seeds: Int64 = np.concatenate([part[1] for part in parts])
        self._pools: dict[float, Pool] = {}

    def __len__(self) -> int:
        return len(self.seeds)

    def pooled(self, values: Float32, sigma: float) -> Float32:
        """Gaussian means of `(planes, squares)` values, with `sigma` in squares."""
        if sigma not in self._pools:
            self._pools[sigma] = Pool(self.inside, sigma)
        if len(self) == self.inside.size:
            return self._pools[sigma](values.reshape(-1, *self.inside.shape)).reshape(values.shape)
        planes = np.zeros((len(values), self.inside.size), np.float32)
        for plane, row in zip(planes, values, strict=True):
            plane[self._positions] = row
        means = self._pools[sigma](planes.reshape(-1, *self.inside.shape))
        return means.reshape(planes.shape).take(self._positions, axis=1)

    def pairs(self, distance: int) -> Int64:
        """`(2, pairs)`: the squares that lie so far apart in a row or column."""
        numbers = np.full(self.inside.shape, -1)
        numbers[self.inside] = np.arange(len(self))
        both = np.hstack(
            [[grid[distance:].ravel(), grid[:-distance].ravel()] for grid in (numbers, numbers.T)]
        )
        return np.asarray(both[:, both.min(axis=0) >= 0])

    @cached_property
    def neighbours(self) -> Int64:
        """The pairs that share an edge."""
        return self.pairs(1)

    @cached_property
    def _positions(self) -> Int64:
        return np.flatnonzero(self.inside)


def _count(piece: Piece, grid: Bools, side: int, layers: list[int]) -> tuple[Float32, Int64]:
    """The histograms of a piece's squares, and the commonest seed in each."""
    count = np.count_nonzero(grid)
    numbers = (grid.cumsum() - 1).reshape(grid.shape).repeat(side, axis=0).repeat(side, axis=1)
    owners = numbers[: piece.inside.shape[0], : piece.inside.shape[1]][piece.inside]

    def tally(values: NDArray[Any], kinds: int) -> Int64:
        bins = values[piece.inside].astype(np.int64) * count + owners
        return np.bincount(bins, minlength=kinds * count).reshape(kinds, count)

    histograms = np.empty((len(layers), N_TEXTONS, count), np.float32)
    for textons, out in zip(piece.maps[layers], histograms, strict=True):
        out[:] = tally(textons, N_TEXTONS)
    histograms /= histograms[0].sum(axis=0)
    votes = tally(piece.seeds, int(piece.seeds.max()) + 1)
    votes[0] = 0
    return histograms, votes.argmax(axis=0)
