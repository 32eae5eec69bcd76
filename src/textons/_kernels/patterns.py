"""What a ring of samples says about the pixel at its centre. Each lane holds one pixel."""

from typing import Any

import numpy as np

from textons._core.jit import exact_kernel, inlined
from textons._core.types import Float32, Int32
from textons._kernels.simd import LANES, full, if_less, item, load, store

SIGNS, MAGNITUDES, BITS, CONTRAST, VARIANCE = range(5)

#: Values closer than this share of their size differ only by float32 rounding, and are a tie.
TIE = 2.0**-22


@inlined
def _difference(
    pixels: Float32, at: int, centre: Any, taps: Int32, weights: Float32, point: int
) -> tuple[Any, Any]:
    """A sample less the centre, which is exactly zero on a flat patch, and its rounding error."""
    difference, size = full(0, LANES), abs(centre)
    for corner in range(4):
        step = load(pixels, at + item(taps, (point, corner)), LANES) - centre
        step *= item(weights, (point, corner))
        difference += step
        size += abs(step)
    return difference, size * TIE


@exact_kernel
def ring_map(
    tile: Float32, margin: int, offsets: Int32, weights: Float32, kind: int, threshold: float
) -> Float32:
    """One value for each pixel that is at least `margin` from the edge.

    Sample p is the sum of `weights[p]` times the pixels at the four `offsets[:, p]`, down and
    right. With d the samples less the centre, `kind` chooses the uniform code of d ≥ 0 (`SIGNS`)
    or of |d| ≥ `threshold` (`MAGNITUDES`), the bits d ≥ 0 as a number (`BITS`, up to 24), the mean
    of |d| (`CONTRAST`) or the `VARIANCE` of d.
    """
    rows, width = tile.shape
    taps = np.empty(weights.shape, np.int32)
    for point, corner in np.ndindex(taps.shape):
        taps[point, corner] = offsets[0, point, corner] * width + offsets[1, point, corner]
    pixels, first = np.zeros(tile.size + LANES, np.float32), margin * (width + 1)
    for at, value in enumerate(tile.flat):
        pixels[np.uint64(at)] = value
    # Vectors run on through the ends of the rows, whose values are then cut away.
    values = _flat_values(pixels, first, taps, weights, kind, threshold)
    inner = np.empty((rows - 2 * margin, width - 2 * margin), np.float32)
    for row in range(len(inner)):
        for column in range(inner.shape[1]):
            inner[row, column] = item(values, first + row * width + column)
    return inner


@inlined
def _flat_values(
    pixels: Float32, first: int, taps: Int32, weights: Float32, kind: int, threshold: float
) -> Float32:
    points = len(taps)
    values = np.empty_like(pixels)
    for at in range(first, len(pixels) - first - LANES, LANES):
        centre = load(pixels, at, LANES)
        total = other = full(0, LANES)
        if kind in (SIGNS, MAGNITUDES):
            before = total
            for point in range(points):
                difference, slack = _difference(pixels, at, centre, taps, weights, point)
                if kind == MAGNITUDES:
                    difference = abs(difference) - threshold
                bit = if_less(difference + slack, 0, 0, 1)
                total += bit
                if point:
                    other += abs(bit - before)
                before = bit
            # Changes around a circle are even in number, so the closing one need not be counted.
            total = if_less(other, 3, total, points + 1)
        elif kind == BITS:
            for point in range(points - 1, -1, -1):
                difference, slack = _difference(pixels, at, centre, taps, weights, point)
                total = total * 2 + if_less(difference + slack, 0, 0, 1)
        elif kind == CONTRAST:
            for point in range(points):
                total += abs(_difference(pixels, at, centre, taps, weights, point)[0])
            total /= points
        else:
            # Welford's recurrence, with `other` the running mean.
            for point in range(points):
                difference = _difference(pixels, at, centre, taps, weights, point)[0]
                gap = difference - other
                other += gap * (1 / (point + 1))
                total += gap * (difference - other)
            total /= points
        store(values, at, total)
    return values


@exact_kernel
def least_rotations(codes: Int32, points: int) -> Int32:
    """The smallest number that each of the `(rows, columns)` codes becomes as its bits rotate."""
    least = codes.copy()
    every_bit = (1 << points) - 1
    for row in range(len(codes)):
        source, target = codes[row], least[row]
        for turn in range(1, points):
            for column in range(len(source)):
                code = source[column]
                turned = np.int32((code >> turn | code << (points - turn)) & every_bit)
                target[column] = min(target[column], turned)
    return least
