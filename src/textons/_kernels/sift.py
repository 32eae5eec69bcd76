"""Dense SIFT from orientation maps. One vector holds a pixel's sixteen orientations."""

import numpy as np

from textons._core.jit import kernel
from textons._core.types import Float32, Int32
from textons._kernels.blocks import scratch
from textons._kernels.simd import LANES, full, item, largest, load, maximum, sqrt, store, total

ORIENTATIONS = 16
# A patch turns in steps of a quarter of the gap between two orientations.
_STEPS = 4
ANGLES = _STEPS * ORIENTATIONS
_BINS = 8


@kernel
def orientation_maps(tile: Float32, cell: int, lobe: float) -> Float32:
    """Gradient strength `(rows, columns, 16)` by orientation, under a triangle of radius `cell`.

    A gradient g adds max(0, g·u − lobe·‖g‖) to the map of direction u. Only pixels at least `cell`
    from the edge are filled.
    """
    rows, columns = tile.shape
    span = 2 * cell - 1
    directions = scratch(2, LANES)
    for k in range(ORIENTATIONS):
        directions[0, k] = np.cos(2 * np.pi * k / ORIENTATIONS)
        directions[1, k] = np.sin(2 * np.pi * k / ORIENTATIONS)
    cosines, sines = load(directions, (0, 0), LANES), load(directions, (1, 0), LANES)
    triangle = np.empty(span, np.float32)
    for tap in range(span):
        triangle[tap] = (cell - abs(tap + 1 - cell)) / cell**2
    maps = np.empty((rows, columns, ORIENTATIONS), np.float32)
    gradients, raw = scratch(3, columns), scratch(columns, LANES)
    # The last `span` rows, smoothed along the row; row r is kept in slot r % span.
    recent = scratch(span * columns, LANES).reshape(span, columns, LANES)
    slot_weights = np.empty(span, np.float32)
    for row in range(1, rows - 1):
        for at in range(columns - 2):
            right = item(tile, (row, at + 2)) - item(tile, (row, at))
            down = item(tile, (row + 1, at + 1)) - item(tile, (row - 1, at + 1))
            gradients[0, at], gradients[1, at] = right, down
            gradients[2, at] = np.float32(lobe) * np.sqrt(right * right + down * down)
        for at in range(columns - 2):
            along = cosines * gradients[0, at] - gradients[2, at] + sines * gradients[1, at]
            store(raw, (at, 0), maximum(along, 0))
        slot = row % span
        for at in range(columns - 2 * cell):
            smooth = full(0, LANES)
            for tap in range(span):
                smooth += load(raw, (at + tap, 0), LANES) * triangle[tap]
            store(recent, (slot, at, 0), smooth)
        if row >= span:
            for tap in range(span):
                slot_weights[(row + 1 + tap) % span] = triangle[tap]
            for at in range(columns - 2 * cell):
                smooth = full(0, LANES)
                for slot in range(span):
                    smooth += load(recent, (slot, at, 0), LANES) * slot_weights[slot]
                store(maps, (row + 1 - cell, at + cell, 0), smooth)
    return maps


@kernel
def dominant_orientations(
    maps: Float32, positions: Int32, offsets: Int32, weights: Float32
) -> Int32:
    """At each position, the one of `ANGLES` where the maps' weighted sum over `offsets` peaks."""
    angles = np.zeros(len(positions), np.int32)
    sums = scratch(1, LANES)
    for point in range(len(positions)):
        row, column = positions[point, 0], positions[point, 1]
        pooled = full(0, LANES)
        for tap in range(len(offsets)):
            at = (row + offsets[tap, 0], column + offsets[tap, 1], 0)
            pooled += load(maps, at, LANES) * weights[tap]
        store(sums, (0, 0), pooled)
        peak, angle = largest(pooled), 0
        for k in range(ORIENTATIONS):
            angle = max(angle, k if sums[0, k] == peak else 0)
        before, after = sums[0, angle - 1], sums[0, (angle + 1) % ORIENTATIONS]
        vertex = angle + (after - before) / (2 * (2 * peak - before - after) + 1e-20)
        angles[point] = round(_STEPS * vertex) % ANGLES
    return angles


@kernel
def gather_cells(
    maps: Float32, positions: Int32, angles: Int32, cells: Int32, floor: float
) -> Float32:
    """Square-rooted, L1-normalised descriptors `(n, 128)`; `cells[angle]` holds 16 offsets.

    `floor` is added to the L1 norm, so that a flat patch gives zeros and not amplified noise.
    """
    values = np.empty((len(positions), 16 * _BINS), np.float32)
    for point in range(len(positions)):
        angle = angles[point]
        first, blend = angle // _STEPS, np.float32(angle % _STEPS / _STEPS)
        for cell in range(16):
            row = positions[point, 0] + item(cells, (angle, cell, 0))
            column = positions[point, 1] + item(cells, (angle, cell, 1))
            for k in range(_BINS):
                value = item(maps, (row, column, (first + 2 * k) & (ORIENTATIONS - 1)))
                if blend:
                    following = item(maps, (row, column, (first + 2 * k + 1) & (ORIENTATIONS - 1)))
                    value = (np.float32(1) - blend) * value + blend * following
                values[point, cell * _BINS + k] = value
    for point in range(len(positions)):
        sums = full(0, LANES)
        for at in range(0, 16 * _BINS, LANES):
            sums += load(values, (point, at), LANES)
        scale = 1 / (total(sums) + floor)
        for at in range(0, 16 * _BINS, LANES):
            store(values, (point, at), sqrt(load(values, (point, at), LANES) * scale))
    return values
