"""Dense SIFT."""

from collections.abc import Hashable
from functools import cached_property
from typing import Annotated, Any

import numpy as np
from msgspec import Meta

from textons._backends import is_portable, operations, portable
from textons._core.types import Float32, Int32, Window
from textons._kernels.sift import ANGLES
from textons.descriptors.base import Descriptor, Points, grid_inside

# Maps take 64 bytes a pixel, so those of a larger image are made tile by tile.
_MOST_SHARED_PIXELS = 2**20


@portable
class DenseSIFT(Descriptor, tag="dense-sift"):
    """SIFT on a regular grid: gradient histograms in 4x4 cells of 8 orientations, or 128 values.

    Cells are read from orientation maps that are smoothed once with a triangle filter, then
    L1-normalised and square-rooted.

    Parameters
    ----------
    oriented : bool
        Whether the cells and orientations turn, in 64ths of a circle, to the strongest gradient
        direction under a Gaussian about one cell wide.
    cell : int
        The side of a cell, in pixels.

    References
    ----------
    Lowe (2004). Distinctive image features from scale-invariant keypoints.
    <https://doi.org/10.1023/B:VISI.0000029664.99615.94>

    Examples
    --------
    >>> tile = np.random.default_rng(0).standard_normal((64, 64), np.float32)
    >>> DenseSIFT().describe(tile, stride=4).values.shape
    (121, 128)
    """

    oriented: bool = False
    cell: Annotated[int, Meta(ge=2, le=32)] = 4

    @cached_property
    def margin(self) -> int:
        return int(np.abs(self._cells).max()) + self.cell

    def on_grid(self, tile: Float32, grid: Int32, stride: int) -> Float32:
        return self._read(self._maps(tile), grid.reshape(-1, 2))

    def describe_window(
        self, image: Float32, window: Window, stride: int, shared: dict[Hashable, Any]
    ) -> Points:
        if not is_portable(self) or image.shape[0] * image.shape[1] > _MOST_SHARED_PIXELS:
            return super().describe_window(image, window, stride, shared)
        # Oriented and upright descriptors with one cell size read the same maps.
        if (key := (DenseSIFT, self.cell)) not in shared:
            shared[key] = self._maps(operations.contiguous(image))
        rows, columns = window
        layout = (rows.stop - rows.start, columns.stop - columns.start), self.margin, stride
        in_image = grid_inside(*layout, rows.start, columns.start).reshape(-1, 2)
        return Points(self._read(shared[key], in_image), grid_inside(*layout).reshape(-1, 2))

    def _maps(self, tile: Float32) -> Float32:
        return operations.orientation_maps(tile, self._triangle)

    def _read(self, maps: Float32, positions: Int32) -> Float32:
        return operations.sift_descriptors(maps, positions, self._cells, *self._window)

    @cached_property
    def _triangle(self) -> Float32:
        heights = self.cell - np.abs(np.arange(1 - self.cell, self.cell))
        return np.asarray(heights / self.cell**2, np.float32)

    @cached_property
    def _cells(self) -> Int32:
        """The cells' row and column offsets at each angle, `(angles, 16, 2)`."""
        steps = (np.arange(4) - 1.5) * self.cell
        turns = np.exp(2j * np.pi * np.arange(ANGLES if self.oriented else 1) / ANGLES)
        centres = np.outer(turns, (steps + 1j * steps[:, None]).ravel())
        return np.rint(np.stack([centres.imag, centres.real], axis=-1).round(9)).astype(np.int32)

    @cached_property
    def _window(self) -> tuple[Int32, Float32]:
        """A Gaussian sampled once a cell, which is enough for maps that are already smooth."""
        steps = np.mgrid[-2:3, -2:3].reshape(2, -1).T
        squares = (steps**2).sum(axis=1)
        offsets = np.ascontiguousarray(steps[squares <= 5] * self.cell, np.int32)
        return offsets, np.exp(-squares[squares <= 5] / 1.7).astype(np.float32)
