"""Labelling any window of the image, once the sample has been divided into classes.

A linear classifier of pooled histograms is a score for each texton, so a cell is scored by
look-ups and a pool by blurring them. Smoothing is a fixed number of mean-field steps of a Potts
model: a pixel's label depends on nothing beyond `Labeller.halo`, and tiles leave no seams.
"""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from textons._core.types import Float32, Int64
from textons.segmentation import texton_maps
from textons.segmentation.partition import squared_gaps
from textons.segmentation.planes import (
    Pool,
    enlarged,
    one_hot,
    reach,
    softmax,
    square_maxima,
    square_means,
)
from textons.segmentation.sample import Piece, Squares
from textons.segmentation.texton_maps import CELL, N_TEXTONS, Layer

_MOST_SQUARES_PER_CLASS = 1500
# The log-odds, against its nearest rival, of a class's typical pool.
_GAIN = 4.0
# Squares settle which classes are where. Widths are in squares.
_POOL_SIGMA, _COARSE_SIGMA, _COARSE_WEIGHT, _COARSE_STEPS = 1.0, 2.0, 6.0, 3
# Cells then place the boundaries. Widths are in squares too.
_EVIDENCE_SIGMA, _FINE_SIGMA, _FINE_WEIGHT, _FINE_STEPS = 0.3, 0.75, 10.0, 4


class ScoreTable:
    """Fisher's linear discriminant on the pooled histograms of some layers."""

    def __init__(self, pooled: dict[int, Float32], labels: Int64, count: int) -> None:
        """`pooled` holds `(textons, examples)` histograms, keyed by layer."""
        self._layers = layers = list(pooled)
        points = np.concatenate(list(pooled.values()))
        members = one_hot(labels, count)
        means = points @ members.T / members.sum(axis=1)
        points -= means[:, labels]
        within = (points @ points.T).astype(np.float64) / len(labels)
        variances = np.diag(within)
        within += np.diag(variances + 0.3 * variances.mean() + 1e-7)
        centre = means.mean(axis=1, keepdims=True, dtype=np.float64)
        directions = np.linalg.solve(within, means - centre)
        offsets = -((means + centre) * directions).sum(axis=0) / 2
        gaps = squared_gaps((means - centre).T @ directions)
        unit = max(np.median(np.sort(gaps)[:, min(1, count - 1)]) / 2, 1e-12)
        scores = (directions + offsets / len(layers)) * _GAIN / unit
        self._table = np.zeros((count, len(layers), 256), np.float32)
        self._table[..., :N_TEXTONS] = scores.T.reshape(count, len(layers), N_TEXTONS)

    def __call__(self, maps: NDArray[np.uint8]) -> Float32:
        """Each cell's score for each class, `(classes, rows, columns)`."""
        scores = np.zeros((len(self._table), *maps.shape[1:]), np.float32)
        for plane, tables in zip(scores, self._table, strict=True):
            for layer, table in zip(self._layers, tables, strict=True):
                plane += cv2.LUT(maps[layer], table)
        return scores


class Labeller:
    """Learns from the interiors of the classes that `labels` gives the squares, from 0."""

    def __init__(self, squares: Squares, labels: Int64, layers: Sequence[Layer], seed: int) -> None:
        self.count, self._side = int(labels.max()) + 1, squares.side
        chosen = _interiors(squares, labels, np.random.default_rng(seed))
        pooled = {
            index: squares.pooled(histograms, _POOL_SIGMA)[:, chosen]
            for index, histograms in zip(squares.layers, squares.histograms, strict=True)
        }
        sharp = {index: found for index, found in pooled.items() if layers[index].level == 0}
        self._wide = ScoreTable(pooled, labels[chosen], self.count)
        self._sharp = ScoreTable(sharp, labels[chosen], self.count)

    @property
    def alignment(self) -> int:
        """Tiles start at multiples of this many pixels."""
        return max(texton_maps.ALIGNMENT, CELL * self._side)

    @property
    def halo(self) -> int:
        """The pixels around a tile that its labels depend on."""
        squares = 2 * reach(_POOL_SIGMA) + _COARSE_STEPS * reach(_COARSE_SIGMA) + 1
        cells = squares * self._side + _FINE_STEPS * reach(_FINE_SIGMA * self._side) + 2
        return -(-(CELL * cells + texton_maps.REACH) // self.alignment) * self.alignment

    def __call__(self, piece: Piece) -> tuple[Float32, Float32]:
        """Each cell's shares of the classes, and those that its textons alone would give."""
        prior = self._coarse_shares(piece)
        evidence = Pool(piece.inside, _EVIDENCE_SIGMA * self._side)(self._sharp(piece.maps))
        # A class that is absent from the surroundings cannot win a strip between two others.
        evidence -= np.float32(1e4) * (prior < 0.01)
        _limit(evidence, 3 * _GAIN)
        scores = evidence + np.log(prior + np.float32(1e-6))
        pool = Pool(piece.inside, _FINE_SIGMA * self._side)
        shares = _mean_field(scores, prior, pool, _FINE_WEIGHT, _FINE_STEPS)
        return shares, pool(softmax(scores))

    def _coarse_shares(self, piece: Piece) -> Float32:
        inside = square_maxima(piece.inside, self._side)
        blur = Pool(inside, _POOL_SIGMA)
        scores = blur(square_means(self._wide(piece.maps), piece.inside, self._side))
        _limit(scores, _GAIN)
        if piece.seeds.any():
            seeds = square_maxima(piece.seeds, self._side) - 1
            scores += (_GAIN + _COARSE_WEIGHT) * one_hot(seeds, self.count)
        pool = Pool(inside, _COARSE_SIGMA)
        shares = _mean_field(scores, softmax(scores.copy()), pool, _COARSE_WEIGHT, _COARSE_STEPS)
        return enlarged(blur(shares), self._side, piece.inside.shape)


def _limit(scores: Float32, most: float) -> None:
    """Bound how far any class trails the best, so that neighbours can outvote a blemish."""
    scores -= scores.max(axis=0)
    np.maximum(scores, -most, out=scores)


def _mean_field(scores: Float32, shares: Float32, pool: Pool, weight: float, steps: int) -> Float32:
    for _ in range(steps):
        shares = pool(shares)
        shares *= weight
        shares += scores
        softmax(shares)
    return shares


def _interiors(squares: Squares, labels: Int64, rng: np.random.Generator) -> Int64:
    """Choose squares whose pool lies in their own class, or the purest that a thin class has."""
    chosen = []
    purities = squares.pooled(one_hot(labels, labels.max() + 1), _POOL_SIGMA)
    for label, purity in enumerate(purities):
        members = np.flatnonzero(labels == label)
        pure = members[purity[members] >= min(0.9, np.median(purity[members]))]
        chosen.append(rng.permutation(pure)[:_MOST_SQUARES_PER_CLASS])
    return np.concatenate(chosen)
