"""What a descriptor is, and the arithmetic that several share."""

from collections.abc import Hashable
from functools import lru_cache
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from textons._backends import is_portable, operations
from textons._core.errors import ImageError
from textons._core.stage import Stage
from textons._core.types import Float32, Int32, Window


class Points(NamedTuple):
    """Descriptors `(n, dims)`, in either memory order, and their `(row, column)` in the tile."""

    values: Float32
    positions: Int32


class Descriptor(Stage):
    """Describes the neighbourhoods of a standardised grey image. It never learns from data.

    A subclass gives `margin` and `on_grid`, or overrides `describe` to choose its own points.
    """

    #: The most points to describe at once; None if an image cannot be cut into tiles.
    tile_points: ClassVar[int | None] = 8192
    #: Whether it takes the picture's own RGB values in place of standardised grey.
    takes_colour: ClassVar[bool] = False

    @property
    def margin(self) -> int:
        """The pixels lost on each side of a tile."""
        raise NotImplementedError

    def fit(self, seed: int = 0) -> Self:
        """Draw whatever is random."""
        return self

    def describe(self, tile: Float32, stride: int = 1) -> Points:
        """Describe every `stride`-th pixel that is at least `margin` from the edge."""
        if tile.ndim != (3 if self.takes_colour else 2):
            raise ImageError(f"{type(self).__name__} cannot describe an array of {tile.shape}")
        if min(tile.shape[:2]) <= 2 * self.margin:
            side = 2 * self.margin + 1
            raise ImageError(f"{type(self).__name__} needs at least {side}x{side} pixels")
        grid = grid_inside(tile.shape, self.margin, stride).copy()
        return Points(self.on_grid(operations.contiguous(tile), grid, stride), grid.reshape(-1, 2))

    def describe_window(
        self, image: Float32, window: Window, stride: int, shared: dict[Hashable, Any]
    ) -> Points:
        """`describe` a tile of an image. Work on the image can be left in `shared` for others."""
        tile = image[window]
        if not is_portable(self):
            return self.describe(tile, stride)
        # Built-in descriptors leave the grid as it is, and so need no copy.
        grid = grid_inside(tile.shape, self.margin, stride)
        return Points(self.on_grid(operations.contiguous(tile), grid, stride), grid.reshape(-1, 2))

    def on_grid(self, tile: Float32, grid: Int32, stride: int) -> Float32:
        """The `(n, dims)` values at the `(rows, columns, 2)` positions of `grid`, row by row."""
        raise NotImplementedError


def grid_inside(
    shape: tuple[int, ...], margin: int, stride: int, top: int = 0, left: int = 0
) -> Int32:
    """The `(rows, columns, 2)` positions of every `stride`-th pixel inside `margin`; not a copy."""
    rows = range(top + margin, top + shape[0] - margin, stride)
    columns = range(left + margin, left + shape[1] - margin, stride)
    # Small grids recur from picture to picture, and each NumPy call contends for the GIL.
    return (_grid if len(rows) * len(columns) <= 4096 else _grid.__wrapped__)(rows, columns)


@lru_cache(256)
def _grid(rows: range, columns: range) -> Int32:
    grid = np.empty((len(rows), len(columns), 2), np.int32)
    grid[..., 0], grid[..., 1] = np.array(rows)[:, None], columns
    return grid


def weber(values: Float32) -> Float32:
    """Rescale each row v, in place, to the length ln(1 + ‖v‖ / 0.03)."""
    return operations.weber(values)
