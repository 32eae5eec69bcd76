"""Sorted neighbourhoods, driven by tables. Each lane holds one point."""

from functools import cache, cached_property
from typing import TypeAlias

import numpy as np

from textons._core.jit import kernel
from textons._core.types import Float32, Int32
from textons._kernels.blocks import scratch
from textons._kernels.simd import LANES, item, load, maximum, minimum, prefetch, row_sorter, store

Offset: TypeAlias = tuple[float, float]
#: The sample at one row and column offset, less another or less nothing.
Value: TypeAlias = tuple[Offset, Offset | None]

_REGISTER_LENGTHS = 8, 16, 24, 32, 40, 48


class RingPlan:
    """How to sample the values of some groups, bilinearly, and sort each group.

    Sample s is the sum of `weights[s]` times the pixels at the four offsets `corners[s]`, and one
    further sample is zero. Value v is the difference of the two samples `differences[v]`. Then each
    (start, length) in `runs` is sorted, and the pairs in `exchanges` are ordered.
    """

    def __init__(self, groups: list[list[Value]], margin: int) -> None:
        values = [value for group in groups for value in group]
        offsets = sorted({offset for value in values for offset in value if offset is not None})
        numbers = {offset: number for number, offset in enumerate([*offsets, None])}
        self.margin, self.lengths = margin, [len(group) for group in groups]
        self.differences = np.array([[numbers[end] for end in value] for value in values], np.int32)
        #: 1 for each value that is a grey level, and 0 for each difference.
        self.levels = np.array([minus is None for _, minus in values], np.float32)
        centres, upper = np.array(offsets)[:, None], np.array([[0, 0], [0, 1], [1, 0], [1, 1]])
        self.corners = np.where(upper, np.ceil(centres), np.floor(centres)).astype(np.int32)
        self.weights = np.where(upper, centres % 1, 1 - centres % 1).prod(2).astype(np.float32)
        runs = np.column_stack([np.cumsum(self.lengths) - self.lengths, self.lengths])
        usual = np.isin(self.lengths, _REGISTER_LENGTHS)
        pairs = [pair + at for at, size in runs[~usual].tolist() for pair in sorting_network(size)]
        self.runs = runs[usual].astype(np.int32)
        self.exchanges = np.array(pairs, np.int32).reshape(-1, 2)

    @cached_property
    def matrix(self) -> Float32:
        """The values before sorting, as `(dims, pixels)` weights of the square patch."""
        side = 2 * self.margin + 1
        samples = np.zeros((len(self.weights) + 1, side, side), np.float32)
        rows, columns = np.moveaxis(self.corners + self.margin, 2, 0)
        np.add.at(samples, (np.arange(len(rows))[:, None], rows, columns), self.weights)
        plus, minus = samples.reshape(len(samples), -1)[self.differences.T]
        return np.asarray(plus - minus)


@cache
def sorting_network(length: int) -> Int32:
    """The pairs to order, in turn, to sort any `length` values: Batcher's merge exchange."""
    pairs = []
    top = 1 << max((length - 1).bit_length() - 1, 0)
    part = top
    while part:
        limit, phase, gap = top, 0, part
        while gap:
            pairs += [(i, i + gap) for i in range(length - gap) if i & part == phase]
            gap, limit, phase = limit - part, limit // 2, part
        part //= 2
    return np.array(pairs, np.int32).reshape(-1, 2)


_sort_in_registers = row_sorter(sorting_network)


@kernel
def _sort_run(values: Float32, start: int, length: int) -> None:
    """Sort one of `_REGISTER_LENGTHS` rows, without touching memory in between."""
    if length == 8:
        _sort_in_registers(values, start, 8)
    elif length == 16:
        _sort_in_registers(values, start, 16)
    elif length == 24:
        _sort_in_registers(values, start, 24)
    elif length == 32:
        _sort_in_registers(values, start, 32)
    elif length == 40:
        _sort_in_registers(values, start, 40)
    else:
        _sort_in_registers(values, start, 48)


@kernel
def sorted_differences(
    tile: Float32,
    margin: int,
    stride: int,
    corners: Int32,
    weights: Float32,
    differences: Int32,
    runs: Int32,
    exchanges: Int32,
    planes: Float32,
) -> None:
    """Fill the `(dims, points)` planes of the grid inside `margin`, by a `RingPlan`'s tables."""
    pixels, pitch = _regrouped(tile, stride)
    taps = np.empty(weights.shape, np.int32)
    for s in range(len(taps)):
        for tap in range(4):
            down, right = corners[s, tap, 0] + margin, corners[s, tap, 1] + margin
            taps[s, tap] = (down * stride + right % stride) * pitch + right // stride
    dims, n_columns = len(differences), -((2 * margin - tile.shape[1]) // stride)
    samples, values = scratch(len(taps) + 1, LANES), scratch(dims, LANES)
    for row in range(planes.shape[1] // n_columns):
        for step in range(0, n_columns, LANES):
            # A row's last block overlaps the one before, so that it too is written whole.
            column = max(min(step, n_columns - LANES), 0)
            at = row * stride * stride * pitch + column
            for s in range(len(taps)):
                sample = load(pixels, at + taps[s, 0], LANES) * weights[s, 0]
                if taps[s, 0] != taps[s, 3]:
                    sample += load(pixels, at + taps[s, 1], LANES) * weights[s, 1]
                    sample += load(pixels, at + taps[s, 2], LANES) * weights[s, 2]
                    sample += load(pixels, at + taps[s, 3], LANES) * weights[s, 3]
                store(samples, (s, 0), sample)
            for dim in range(dims):
                plus = load(samples, (differences[dim, 0], 0), LANES)
                store(values, (dim, 0), plus - load(samples, (differences[dim, 1], 0), LANES))
            for run in range(len(runs)):
                _sort_run(values, runs[run, 0], runs[run, 1])
            for pair in range(len(exchanges)):
                low, high = (exchanges[pair, 0], 0), (exchanges[pair, 1], 0)
                a, b = load(values, low, LANES), load(values, high, LANES)
                store(values, low, minimum(a, b))
                store(values, high, maximum(a, b))
            first = row * n_columns + column
            if n_columns >= LANES:
                for dim in range(dims):
                    store(planes, (dim, first), load(values, (dim, 0), LANES))
                    prefetch(planes, (dim, first + 2 * LANES))
            else:
                for dim in range(dims):
                    for lane in range(n_columns):
                        planes[dim, first + lane] = values[dim, lane]


@kernel
def _regrouped(tile: Float32, stride: int) -> tuple[Float32, int]:
    """Each row as `stride` runs of columns with one remainder, so grid neighbours are adjacent."""
    run = -(-tile.shape[1] // stride)
    pixels = np.zeros(len(tile) * stride * run + LANES, np.float32)
    for row in range(len(tile)):
        for phase in range(stride):
            target = pixels[(row * stride + phase) * run :]
            for step in range(-((phase - tile.shape[1]) // stride)):
                target[step] = item(tile, (row, step * stride + phase))
    return pixels, run
