"""Histograms of the intensities and gradients of normalised patches."""

import numpy as np

from textons._core.jit import inlined, kernel
from textons._core.types import Float32, Int32
from textons._kernels.blocks import scratch
from textons._kernels.simd import LANES, full, item, load, store

# A patch of a standardised image whose range is below this is flat.
_FLAT = 1e-4


@kernel
def spin_images(
    patches: Float32, pixels: Int32, ends: Int32, by_radius: Float32, by_intensity: Float32
) -> Float32:
    """Soft histograms `(n, radius bins, 16)` of flattened patches.

    `pixels` lists the disc circle by circle, and `ends` says where each circle stops. A pixel adds
    its circle's row of `by_radius` times the row of `by_intensity` for its rescaled value.
    """
    histograms = np.zeros((len(patches), by_radius.shape[1], LANES), np.float32)
    values, levels = np.empty(len(pixels), np.float32), np.empty(len(pixels), np.uint32)
    circles = scratch(len(ends), LANES)
    for patch in range(len(patches)):
        low = high = item(patches, (patch, pixels[0]))
        for at in range(len(pixels)):
            value = item(patches, (patch, pixels[at]))
            values[at], low, high = value, min(low, value), max(high, value)
        gain = np.float32((len(by_intensity) - 1) / (high - low) if high - low > _FLAT else 0)
        for at in range(len(pixels)):
            level = np.uint32((values[at] - low) * gain + np.float32(0.5))
            levels[at] = min(level, np.uint32(len(by_intensity) - 1))
        start = 0
        for circle in range(len(ends)):
            sums = full(0, LANES)
            for at in range(start, ends[circle]):
                sums += load(by_intensity, (item(levels, at), 0), LANES)
            store(circles, (circle, 0), sums)
            start = ends[circle]
        for radius in range(by_radius.shape[1]):
            sums = full(0, LANES)
            for circle in range(len(ends)):
                sums += load(circles, (circle, 0), LANES) * by_radius[circle, radius]
            store(histograms, (patch, radius, 0), sums)
    return histograms


@kernel
def gradient_histograms(
    patches: Float32, zeros: Float32, pixels: Int32, ends: Int32, weights: Float32, bins: int
) -> Float32:
    """Histograms `(n, cells, bins)` of gradient angle, by magnitude and linearly interpolated.

    Angles run from the column axis towards the row axis, and start at each pixel's entry in
    `zeros`, in turns. `pixels` and `weights` list each cell's members in the flattened patch, and
    `ends` says where each cell stops. No member may be in the first or last row or column.
    """
    count, width = patches.shape[:2]
    flat = patches.reshape(count, width * width)
    histograms = np.empty((count, len(ends), bins), np.float32)
    lower, upper = np.zeros((2, width * width), np.float32)
    slots = np.zeros(width * width, np.int32)
    sums = np.empty((bins, 2), np.float32)
    for patch in range(count):
        for step in range(width * (width - 2)):
            at = np.uint64(step + width)
            down = item(flat, (patch, step + 2 * width)) - item(flat, (patch, step))
            right = item(flat, (patch, step + width + 1)) - item(flat, (patch, step + width - 1))
            turns = _turns(down, right) - zeros[at]
            position = (turns - np.floor(turns)) * np.float32(bins)
            slot = max(min(np.int32(position), np.int32(bins - 1)), np.int32(0))
            magnitude = np.sqrt(down * down + right * right)
            share = magnitude * (position - np.float32(slot))
            slots[at], lower[at], upper[at] = slot, magnitude - share, share
        start = 0
        for cell in range(len(ends)):
            sums[:] = 0
            for member in range(start, ends[cell]):
                pixel, weight = item(pixels, member), item(weights, member)
                chosen = np.uint32(item(slots, pixel))
                sums[chosen, 0] += weight * item(lower, pixel)
                sums[chosen, 1] += weight * item(upper, pixel)
            for k in range(bins):
                histograms[patch, cell, k] = sums[k, 0] + sums[k - 1 if k else bins - 1, 1]
            start = ends[cell]
    return histograms


@inlined
def _turns(y: np.float32, x: np.float32) -> np.float32:
    """atan2(y, x) / 2π within 2·10⁻⁶, in a form that vectorises (Abramowitz and Stegun 4.4.47)."""
    ratio = min(abs(x), abs(y)) / max(abs(x), abs(y), np.float32(1e-30))
    square = ratio * ratio
    series = np.float32(-0.0851330) + square * np.float32(0.0208351)
    series = np.float32(-0.3302995) + square * (np.float32(0.1801410) + square * series)
    turns = ratio * (np.float32(0.9998660) + square * series) * np.float32(0.5 / np.pi)
    turns = np.float32(0.25) - turns if abs(y) > abs(x) else turns
    turns = np.float32(0.5) - turns if x < 0 else turns
    return -turns if y < 0 else turns
