"""A distance between stacks of histograms that allows for a change of scale."""

from functools import cached_property
from typing import Annotated, ClassVar, TypeAlias

import numpy as np
from msgspec import Meta

from textons._core.blocks import Distance
from textons._core.errors import DataError
from textons._core.types import Float32

Scale: TypeAlias = Annotated[float, Meta(ge=0.25, le=64)]
Shift: TypeAlias = Annotated[int, Meta(ge=0, le=32)]

_REFERENCES_AT_ONCE = 256


class ShiftedBhattacharyya(Distance, tag="shifted-bhattacharyya"):
    """A distance between stacks of histograms that allows for a change of scale.

    It is the least, over shifts s, of the weighted mean of 1 − Σ√(aₖ·bₖ₊ₛ). A pair's weight is 1 /
    (σₖ² + σₖ₊ₛ²).

    Parameters
    ----------
    scales : tuple of float
        The scales σₖ. A row holds one histogram for each.
    max_shift : int
        s runs from −`max_shift` to `max_shift`, as far as the stacks overlap.

    References
    ----------
    Crosier and Griffin (2010). Using basic image features for texture classification.
    <https://doi.org/10.1007/s11263-009-0315-0>

    Examples
    --------
    >>> a, b = np.float32([[1, 0, 0, 1]]), np.float32([[0, 1, 1, 0]])
    >>> [round(ShiftedBhattacharyya((1, 2), s).pairwise(a, b).item(), 3) for s in (0, 1)]
    [1.0, 0.0]
    """

    scales: Annotated[tuple[Scale, ...], Meta(min_length=1)]
    max_shift: Shift = 4

    histogram: ClassVar[bool] = True

    def pairwise(self, queries: Float32, references: Float32) -> Float32:
        count = len(self.scales)
        bins, rest = divmod(queries.shape[1], count)
        if rest or queries.shape[1] != references.shape[1]:
            raise DataError(f"these rows are not stacks of {count} equally long histograms")
        roots = np.sqrt(queries).reshape(-1, bins)
        best = np.empty((len(references), len(queries)), np.float32)
        for start in range(0, len(references), _REFERENCES_AT_ONCE):
            chunk = slice(start, start + _REFERENCES_AT_ONCE)
            overlaps = np.sqrt(references[chunk]).reshape(-1, bins) @ roots.T
            by_scales = overlaps.reshape(-1, count, len(queries), count)
            best[chunk] = np.tensordot(self._weights, by_scales, ((1, 2), (1, 3))).max(axis=0)
        return np.maximum(1 - best.T, 0)

    @cached_property
    def _weights(self) -> Float32:
        """`(shifts, scales, scales)`: how much each pair of histograms counts at each shift."""
        count, squares = len(self.scales), np.square(self.scales)
        reach = min(self.max_shift, count - 1)
        pairs = np.array([np.eye(count, k=shift) for shift in range(-reach, reach + 1)])
        weights = pairs / np.add.outer(squares, squares)
        return np.asarray(weights / weights.sum(axis=(1, 2), keepdims=True), np.float32)
