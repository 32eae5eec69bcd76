"""Dense SIFT."""

from functools import cached_property
from typing import Annotated

import numpy as np
from msgspec import Meta

from textons._core.types import Float32, Int32
from textons._kernels.sift import (
    ANGLES,
    dominant_orientations,
    gather_cells,
    orientation_maps,
)
from textons.descriptors.base import Descriptor

# Each orientation answers to gradients within 45 degrees, as with eight interpolated bins.
LOBE = float(np.cos(np.pi / 4))
FLOOR = 1e-4


class DenseSIFT(Descriptor):
    """Gradient histograms in 4x4 cells of `cell` pixels and 8 orientations: 128 values.

    Cells are read from orientation maps that are smoothed once with a triangle filter, then
    L1-normalised and square-rooted. If `oriented`, the cells and orientations turn, in 64ths of a
    circle, to the strongest gradient direction under a Gaussian about one cell wide.
    """

    oriented: bool = False
    cell: Annotated[int, Meta(ge=2, le=32)] = 4

    @property
    def margin(self) -> int:
        return int(np.abs(self._cells).max()) + self.cell

    def on_grid(self, tile: Float32, grid: Int32, stride: int) -> Float32:
        positions = grid.reshape(-1, 2)
        maps = orientation_maps(tile, self.cell, LOBE)
        if self.oriented:
            angles = dominant_orientations(maps, positions, *self._window)
        else:
            angles = np.zeros(len(positions), np.int32)
        return gather_cells(maps, positions, angles, self._cells, FLOOR)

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
