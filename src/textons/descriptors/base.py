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
    """The descriptors of a tile, and where they lie.

    Attributes
    ----------
    values : float32 array of shape (n, dims)
        One descriptor a row, in either memory order.
    positions : int32 array of shape (n, 2)
        The row and column of each in the tile.

    Examples
    --------
    >>> from textons.descriptors import Patches
    >>> values, positions = Patches(3).describe(np.ones((3, 4), np.float32))
    >>> values.shape, positions.tolist()
    ((2, 9), [[1, 1], [1, 2]])
    """

    values: Float32
    positions: Int32


class Descriptor(Stage):
    """The base of descriptors, which turn the neighbourhood of each point into a vector.

    It takes a standardised grey picture, and never learns from data. A subclass gives `margin` and
    `on_grid`, or overrides `describe` to choose its own points.

    Attributes
    ----------
    tile_points : int or None
        The most points to describe at once; None if a picture cannot be cut into tiles.
    takes_colour : bool
        Whether it takes the picture's own RGB values in place of standardised grey.

    Examples
    --------
    >>> class Brightness(Descriptor, tag="example-brightness"):
    ...     margin = 0
    ...
    ...     def on_grid(self, tile, grid, stride):
    ...         return tile[::stride, ::stride].reshape(-1, 1)
    >>> Brightness().describe(np.ones((4, 4), np.float32), stride=2).values.shape
    (4, 1)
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
        """Draw any random values that the descriptor needs, and return it."""
        return self

    def describe(self, tile: Float32, stride: int = 1) -> Points:
        """Describe every `stride`-th pixel that is at least `margin` from the edge.

        Parameters
        ----------
        tile : float32 array of shape (rows, columns)
            Standardised grey values, or `(rows, columns, 3)` RGB values if `takes_colour`.
        stride : int
            The distance between points, in pixels.

        Returns
        -------
        Points
            The `(n, dims)` descriptors and their `(n, 2)` positions.
        """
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
        """Describe one window of a picture, as `describe` does a tile.

        `shared` is a cache in which descriptors keep work on the whole picture for later calls.
        """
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
    """Compress the contrast of descriptors by Weber's law.

    Each row v is rescaled, in place, to the length ln(1 + ‖v‖ / 0.03).

    Parameters
    ----------
    values : float32 array of shape (n, dims)
        One descriptor a row.

    Returns
    -------
    float32 array of shape (n, dims)
        The rescaled rows.

    References
    ----------
    Varma and Zisserman (2005). A statistical approach to texture classification from single images.
    <https://doi.org/10.1007/s11263-005-4635-4>

    Examples
    --------
    >>> round(float(np.linalg.norm(weber(np.array([[3, 4]], np.float32)))), 2)
    5.12
    """
    return operations.weber(values)
