"""Dense SIFT from orientation maps. One vector holds a pixel's sixteen orientations."""

import numpy as np

from textons._core.jit import inlined, kernel
from textons._core.types import Float32, Int32
from textons._kernels.blocks import scratch
from textons._kernels.simd import (
    LANES,
    full,
    if_less,
    item,
    largest,
    load,
    maximum,
    prefetch,
    sqrt,
    store,
    total,
)

ORIENTATIONS = 16
#: A patch turns in steps of a quarter of the gap between two orientations.
STEPS = 4
ANGLES = STEPS * ORIENTATIONS
#: Each orientation answers to gradients within 45 degrees, as with eight interpolated bins.
LOBE = float(np.cos(np.pi / 4))
#: Added to the L1 norm, so that a flat patch gives zeros and not amplified noise.
FLOOR = 1e-4

# A descriptor reads every other orientation, so the even ones come first and the odd ones after.
_BINS = 8
_ORDER = np.arange(ORIENTATIONS, dtype=np.float32).reshape(_BINS, 2).T.ravel()
_COSINES, _SINES = (wave(_ORDER * (2 * np.pi / ORIENTATIONS)) for wave in (np.cos, np.sin))
_NUMBERS = np.arange(_BINS, dtype=np.float32)
# Maps are smoothed four pixels at a time, in strips that fit the first-level cache.
_FOUR = 4 * LANES
_STRIP = 92


@kernel
def orientation_maps(tile: Float32, triangle: Float32) -> Float32:
    """Gradient strength `(rows, columns, 16)` by orientation, smoothed both ways by `triangle`.

    A gradient g adds max(0, g·u − `LOBE`·‖g‖) to the map of direction u. Only pixels at least a
    cell from the edge are filled.
    """
    (rows, columns), span = tile.shape, len(triangle)
    cell = (span + 1) // 2
    memory = np.empty((tile.size + 1) * LANES, np.float32)
    skip = -(np.int64(memory.ctypes.data) // 4) % LANES
    maps = memory[skip : skip + tile.size * LANES].reshape(rows, columns, LANES)
    cosines, sines = load(_COSINES, 0, LANES), load(_SINES, 0, LANES)
    gradients, raw = scratch(3, _STRIP + span), scratch(_STRIP + span, LANES)
    # The last `span` rows, smoothed along the row; row r is kept in slot r % span.
    recent, slot_weights = scratch(span, _STRIP * LANES), np.empty(span, np.float32)
    for left in range(0, columns - 2 * cell, _STRIP):
        width = min(_STRIP, columns - 2 * cell - left)
        for row in range(1, rows - 1):
            for at in range(width + span - 1):
                right = item(tile, (row, left + at + 2)) - item(tile, (row, left + at))
                down = item(tile, (row + 1, left + at + 1)) - item(tile, (row - 1, left + at + 1))
                gradients[0, at], gradients[1, at] = right, down
                gradients[2, at] = np.float32(LOBE) * np.sqrt(right * right + down * down)
            for at in range(width + span - 1):
                along = cosines * gradients[0, at] - gradients[2, at] + sines * gradients[1, at]
                store(raw, (at, 0), maximum(along, 0))
                prefetch(maps, (row + 2 - cell, left + at + cell, 0))
            slot = row % span
            for at in range(0, width, 4):
                smooth = full(0, _FOUR)
                for tap in range(span):
                    smooth += load(raw, (at + tap, 0), _FOUR) * triangle[tap]
                store(recent, (slot, at * LANES), smooth)
            if row < span:
                continue
            for tap in range(span):
                slot_weights[tap] = item(triangle, tap - slot - 1 + (span if tap <= slot else 0))
            # The last four pixels may spill onto the edge, which is never read.
            for at in range(0, width, 4):
                smooth = full(0, _FOUR)
                for tap in range(span):
                    smooth += load(recent, (tap, at * LANES), _FOUR) * slot_weights[tap]
                store(maps, (row + 1 - cell, left + at + cell, 0), smooth)
    return maps


@kernel
def sift_descriptors(
    maps: Float32, positions: Int32, cells: Int32, window: Int32, weights: Float32
) -> Float32:
    """Square-rooted, L1-normalised descriptors `(n, 128)`; `cells[angle]` holds 16 offsets.

    With several angles, a point's is where the maps' weighted sum over `window` peaks.
    """
    angles = np.zeros(len(positions), np.int32)
    if len(cells) > 1:
        _find_angles(maps, positions, window, weights, angles)
    values = np.empty((len(positions), 16 * _BINS), np.float32)
    for point in range(len(positions)):
        angle = angles[point]
        first, blend = angle // STEPS, np.float32(angle % STEPS / STEPS)
        for cell in range(16):
            row = positions[point, 0] + item(cells, (angle, cell, 0))
            column = positions[point, 1] + item(cells, (angle, cell, 1))
            if len(cells) > 1:
                bins = _bins(maps, row, column, first) * (np.float32(1) - blend)
                bins += _bins(maps, row, column, (first + 1) % ORIENTATIONS) * blend
            else:
                bins = load(maps, (row, column, 0), _BINS)
            store(values, (point, cell * _BINS), bins)
    for point in range(len(positions)):
        sums = full(0, LANES)
        for at in range(0, 16 * _BINS, LANES):
            sums += load(values, (point, at), LANES)
        scale = 1 / (total(sums) + FLOOR)
        for at in range(0, 16 * _BINS, LANES):
            store(values, (point, at), sqrt(load(values, (point, at), LANES) * scale))
    return values


@inlined
def _lane(orientation: int) -> int:
    return (orientation & 1) * _BINS + (orientation >> 1 & _BINS - 1)


@inlined
def _bins(maps: Float32, row: int, column: int, first: int) -> Float32:
    """A pixel's orientations `first`, `first` + 2 and so on, around the circle."""
    ahead = load(maps, (row, column, _lane(first)), _BINS)
    wrapped = load(maps, (row, column, _lane(first) - _BINS), _BINS)
    bins: Float32 = if_less(load(_NUMBERS, 0, _BINS), _BINS - (first >> 1), ahead, wrapped)
    return bins


@kernel
def _find_angles(
    maps: Float32, positions: Int32, window: Int32, weights: Float32, angles: Int32
) -> None:
    sums = scratch(len(positions), LANES)
    for point in range(len(positions)):
        row, column = positions[point, 0], positions[point, 1]
        pooled = full(0, LANES)
        for tap in range(len(window)):
            pooled += (
                load(maps, (row + window[tap, 0], column + window[tap, 1], 0), LANES) * weights[tap]
            )
        store(sums, (point, 0), pooled)
    for point in range(len(positions)):
        pooled = load(sums, (point, 0), LANES)
        peak = largest(pooled)
        best = int(largest(if_less(pooled, peak, 0, load(_ORDER, 0, LANES))))
        before, after = item(sums, (point, _lane(best - 1))), item(sums, (point, _lane(best + 1)))
        vertex = best + (after - before) / (2 * (2 * peak - before - after) + 1e-20)
        angles[point] = round(STEPS * vertex) % ANGLES
