"""A picture at one scale, described tile by tile."""

from collections.abc import Callable, Hashable, Iterator
from typing import Any, TypeVar

import numpy as np

from textons._core.parallel import parallel_stream
from textons._core.types import Float32, Window
from textons.descriptors.base import Descriptor
from textons.features.views import Swatch, windows

Result = TypeVar("Result")

# With fewer points than this, starting threads costs more time than it saves.
_LEAST_SPREAD_POINTS = 2**16


class View:
    """A picture at one scale, ready for descriptors whose margin is at most `margin`.

    `swatches` holds its pixels: in colour under the key True, and in standardised grey under False.
    If `padded`, they have a mirrored border of `margin` pixels.
    """

    def __init__(self, swatches: dict[bool, list[Swatch]], margin: int, padded: bool) -> None:
        self._regions, self._margin, self._padded = swatches, margin, padded
        self._shared: dict[int, dict[Hashable, Any]] = {}
        #: How many pixels every descriptor could describe.
        self.area = sum(swatch.inner_area(margin) for swatch in next(iter(swatches.values())))

    def describe(
        self, descriptor: Descriptor, stride: int, use: Callable[[Float32], Result]
    ) -> Iterator[Result]:
        """Yield what `use` makes of each tile's descriptors that are centred inside the mask."""
        margin = descriptor.margin
        border = self._margin - margin if self._padded else 0
        tiles = [
            (swatch, window)
            for swatch in self._regions[descriptor.takes_colour]
            for window in windows(swatch, margin, stride, descriptor.tile_points, border)
        ]

        def describe_tile(tile: tuple[Swatch, Window]) -> tuple[int, Result]:
            swatch, window = tile
            shared = self._shared.setdefault(id(swatch), {})
            values, positions = descriptor.describe_window(swatch.pixels, window, stride, shared)
            if swatch.mask is not None:
                values = values[np.flatnonzero(swatch.mask[window][tuple(positions.T)])]
            return len(values), use(values)

        found = 0
        # The tiles of a large picture share the cores, unless other pictures already do.
        many = self.area > _LEAST_SPREAD_POINTS * stride**2
        for count, result in (parallel_stream if many else map)(describe_tile, tiles):
            found += count
            yield result
        if not found and stride > 1:
            # A thin mask can lie between the rows of the grid.
            yield from self.describe(descriptor, 1, use)
