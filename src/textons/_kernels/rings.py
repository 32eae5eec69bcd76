"""Sorted neighbourhoods, driven by tables. Each lane holds one point."""

from functools import cache

import numpy as np

from textons._core.jit import kernel
from textons._core.types import Float32, Int32
from textons._kernels.blocks import scratch
from textons._kernels.simd import LANES, load, maximum, minimum, prefetch, row_sorter, store

REGISTER_LENGTHS = 8, 16, 24, 32, 40, 48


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
    """Sort one of `REGISTER_LENGTHS` rows, without touching memory in between."""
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
    pixels: Float32,
    row_starts: Int32,
    n_columns: int,
    taps: Int32,
    weights: Float32,
    differences: Int32,
    runs: Int32,
    exchanges: Int32,
) -> Float32:
    """The `(dims, rows * n_columns)` planes of a grid whose rows are runs of flat `pixels`.

    Sample s is the sum of `weights[s]` times the pixels at the four offsets `taps[s]`, and one
    further sample is zero. Value v is the difference of the two samples `differences[v]`. Then each
    (start, length) in `runs` is sorted, and the pairs in `exchanges` are ordered. `pixels` needs
    `LANES` spare values at its end.
    """
    dims = len(differences)
    planes = np.empty((dims, len(row_starts) * n_columns), np.float32)
    samples, values = scratch(len(taps) + 1, LANES), scratch(dims, LANES)
    for row in range(len(row_starts)):
        for step in range(0, n_columns, LANES):
            # A row's last block overlaps the one before, so that it too is written whole.
            column = max(min(step, n_columns - LANES), 0)
            at = row_starts[row] + column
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
    return planes
