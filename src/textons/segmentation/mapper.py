"""What is learned from an image's sample, applied to any window of the image."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from textons._core.parallel import parallel_map, parallel_stream, run_with
from textons._core.types import Float32, Int64, Window
from textons._io.images.picture import Picture, PictureReader
from textons._io.images.windows import widened
from textons.segmentation.labeller import Labeller
from textons.segmentation.partition import Partitioner
from textons.segmentation.planes import square_maxima
from textons.segmentation.sample import Piece, Seeds, Squares, choose_windows, thinned
from textons.segmentation.texton_maps import CELL, TextonMaps, counted_cells

#: The widths, in pixels, over which texture can be pooled.
POOL_WIDTHS = (8, 16, 32, 64, 128)
_USUAL_WIDTH = 32
_SQUARES_PER_POOL = 4
# The squares that each class needs. With few, any partition looks well separated, so a width
# that would displace the usual one needs more.
_SQUARES_PER_CLASS, _SQUARES_PER_CLASS_IF_WIDER = 100, 400
# The separation at which no other width is tried, and the handicap for each halving or doubling.
_CLEAR, _HANDICAP = 1.8, 0.1
_CLEAR_GAP = 35.0
# A pool wider than the marked regions cannot follow their marks.
_OVERRULING_COST = 5.0


class _Trial(NamedTuple):
    merit: float
    is_clear: bool
    squares: Squares
    labels: Int64


class Mapper:
    """Finds `goal` textures in an image, or the classes of its seeds. Raises `ImageError`."""

    def __init__(
        self, reader: PictureReader, goal: int | Seeds, width: int | None, seed: int
    ) -> None:
        self._reader, self._seed = reader, seed
        self._seeds = None if isinstance(goal, int) else goal
        self._count = goal if isinstance(goal, int) else len(goal.names)
        windows = choose_windows(reader, self._seeds, seed)
        pictures = parallel_map(reader.read, windows)
        greys = np.concatenate([picture.grey[::3, ::3].ravel() for picture in pictures])
        black, white = np.percentile(greys, [0.5, 99.5]).tolist()
        self.black_and_white: tuple[float, float] = black, white
        self._maps = TextonMaps(pictures, seed)
        pieces = parallel_map(
            lambda pair: self._piece(*pair), list(zip(pictures, windows, strict=True))
        )
        # A small image is its own sample, and need not be described again.
        self._described = (windows[0], pieces[0]) if len(pieces) == 1 else None
        squares, labels = self._best_partition(pieces, width)
        self.pool_width = squares.side * CELL * _SQUARES_PER_POOL
        self.labeller = Labeller(squares, labels, self._maps.layers, seed)

    def label(self, window: Window, keep_seeds: bool) -> tuple[NDArray[np.int16], NDArray[Any]]:
        """Each pixel's class from 1, or 0 if it takes no part, and its 8-bit confidence."""
        wide, inner = widened(window, self.labeller.halo, self._reader.shape)
        picture = self._reader.read(wide)
        if picture.mask is not None and not picture.mask[inner].any():
            shape = picture.mask[inner].shape
            return np.zeros(shape, np.int16), np.zeros(shape, np.uint8)
        known = self._described
        piece = known[1] if known and known[0] == wide else self._piece(picture, wide)
        labels, confidence = _winners(*self.labeller(piece), inner)
        if keep_seeds and self._seeds is not None:
            seeds = self._seeds.read(window)
            np.copyto(labels, seeds, where=seeds > 0)
            confidence[seeds > 0] = 255
        if picture.mask is not None:
            labels *= picture.mask[inner]
            confidence *= picture.mask[inner]
        return labels, confidence

    def _piece(self, picture: Picture, window: Window) -> Piece:
        inside = counted_cells(picture)
        if self._seeds is None:
            return Piece(self._maps(picture), inside, np.zeros(inside.shape, np.int16))
        seeds = self._seeds.read(window)
        seeds = seeds if picture.mask is None else seeds * picture.mask
        return Piece(self._maps(picture), inside, square_maxima(seeds, CELL))

    def _best_partition(self, pieces: Sequence[Piece], given: int | None) -> tuple[Squares, Int64]:
        """Partition at the given pool width, or else at the one that best separates the classes."""
        area = sum(int(piece.inside.sum()) for piece in pieces) * CELL**2
        widths = [given] if given else _widths_to_try(area / self._count)
        first = min(widths, key=lambda width: abs(width - _USUAL_WIDTH))
        if area < self._count * first**2:
            self._reader.refuse(
                f"too few pixels take part to find {self._count} textures with a window of {first}"
            )
        best = self._partition(pieces, first)
        if not best.is_clear:
            others = [width for width in widths if width != first]
            # One at a time, since each is as large as the whole budget for learning.
            with run_with(jobs=1):
                for trial in parallel_stream(
                    partial(self._partition, pieces), others, "Trying windows"
                ):
                    best = max(best, trial, key=lambda tried: tried.merit)
        squares, labels = best.squares, best.labels
        if self._seeds is not None and len(absent := np.setdiff1d(range(self._count), labels)):
            self._reader.refuse(
                f"the marks of class {self._seeds.names[absent[0]]} are too small, "
                "or too close to those of another; make them larger"
            )
        return squares, labels

    def _partition(self, pieces: Sequence[Piece], width: int) -> _Trial:
        side = width // _SQUARES_PER_POOL // CELL
        weights = np.array([layer.weight_in(width) for layer in self._maps.layers])
        squares = Squares(thinned(pieces, side, self._seed), side, np.flatnonzero(weights).tolist())
        partitioner = Partitioner(squares, weights[squares.layers].tolist(), self._seed)
        merit = -_HANDICAP * abs(np.log2(width / _USUAL_WIDTH))
        if self._seeds is None:
            labels = partitioner.cluster(self._count)
        else:
            labels = partitioner.grow(squares.seeds - 1)
            merit -= _OVERRULING_COST * partitioner.overruled(labels, squares.seeds - 1)
        if len(np.unique(labels)) < self._count:
            return _Trial(-np.inf, False, squares, labels)
        merit += partitioner.separation(labels)
        # Small regions lower the covariance little, however distinct they are.
        is_distinct = self._seeds is None and partitioner.closest_gap(labels) >= _CLEAR_GAP
        return _Trial(merit, merit >= _CLEAR or is_distinct, squares, labels)


def _widths_to_try(pixels_per_class: float) -> list[int]:
    def fits(width: int) -> bool:
        needed = _SQUARES_PER_CLASS_IF_WIDER if width > _USUAL_WIDTH else _SQUARES_PER_CLASS
        return pixels_per_class >= needed * (width / _SQUARES_PER_POOL) ** 2

    return [POOL_WIDTHS[0], *filter(fits, POOL_WIDTHS[1:])]


def _winners(
    shares: Float32, support: Float32, inner: Window
) -> tuple[NDArray[np.int16], NDArray[np.uint8]]:
    """Enlarge cells to the pixels of `inner`, and give each its best class and its confidence."""
    best = cv2.pyrUp(shares[0])[inner]
    labels = np.ones(best.shape, np.int16)
    for label, plane in enumerate(shares[1:], 2):
        share = cv2.pyrUp(plane)[inner]
        labels[share > best] = label
        np.maximum(best, share, out=best)
    confidence = np.einsum("kij,kij->ij", shares, support)
    return labels, np.asarray(
        cv2.convertScaleAbs(cv2.pyrUp(confidence)[inner], alpha=255), np.uint8
    )
