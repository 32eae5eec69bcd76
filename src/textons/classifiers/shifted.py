"""A distance between stacks of histograms that allows for a change of scale."""

from typing import Annotated, ClassVar, TypeAlias

import numpy as np
from msgspec import Meta

from textons._core.blocks import Distance
from textons._core.errors import DataError
from textons._core.types import Float32

Scale: TypeAlias = Annotated[float, Meta(ge=0.25, le=64)]
Shift: TypeAlias = Annotated[int, Meta(ge=0, le=32)]


class ShiftedBhattacharyya(Distance):
    """The least, over shifts s, of the weighted mean of 1 − Σ√(aₖ·bₖ₊ₛ) (Crosier and Griffin 2010).

    A row holds one histogram for each of `scales`. A pair's weight is 1 / (σₖ² + σₖ₊ₛ²), and s runs
    from −`max_shift` to `max_shift`, as far as the stacks overlap.
    """

    scales: Annotated[tuple[Scale, ...], Meta(min_length=1)]
    max_shift: Shift = 4

    histogram: ClassVar[bool] = True

    def pairwise(self, queries: Float32, references: Float32) -> Float32:
        count, squares = len(self.scales), np.square(self.scales)
        bins, rest = divmod(queries.shape[1], count)
        if rest or queries.shape[1] != references.shape[1]:
            raise DataError(f"these rows are not stacks of {count} equally long histograms")
        a, b = np.sqrt(queries), np.sqrt(references)
        best = np.zeros((len(a), len(b)), np.float32)
        reach = min(self.max_shift, count - 1)
        for shift in range(-reach, reach + 1):
            start, stop = max(-shift, 0), count - max(shift, 0)
            weights = 1 / (squares[start:stop] + squares[start + shift : stop + shift])
            weights = np.repeat(weights / weights.sum(), bins).astype(np.float32)
            shifted = b[:, (start + shift) * bins : (stop + shift) * bins]
            np.maximum(best, (a[:, start * bins : stop * bins] * weights) @ shifted.T, out=best)
        return np.maximum(1 - best, 0)
