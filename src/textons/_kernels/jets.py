"""Gaussian derivatives up to the second order, and the basic image features they define."""

import numpy as np
from numpy.typing import NDArray

from textons._core.jit import exact_kernel, inlined
from textons._core.types import Float32
from textons._kernels.simd import LANES, full, item, load, store


@inlined
def _mirrored(index: int, length: int) -> int:
    index %= 2 * length
    return min(index, 2 * length - 1 - index)


@exact_kernel
def gaussian_jet(pixels: Float32, columns: int, top: int, bottom: int, taps: Float32) -> Float32:
    """The planes s, s_x, s_y, s_xx, s_xy, s_yy for the rows `top` to `bottom`, edges mirrored.

    `taps[k]` weighs the pixel k steps on for the orders 0, 1 and 2; centre weights are implied by
    the sums 1, 0 and 0. Only differences are summed, so a flat patch gives exact zeros. `pixels`
    is at least `LANES` wide, and its first `columns` columns are the image.
    """
    rows, width = pixels.shape
    reach = len(taps) - 1
    jet = np.empty((6, bottom - top, width), np.float32)
    lines = np.zeros((3, width + 2 * reach), np.float32)
    source_rows = np.array([_mirrored(row, rows) for row in range(top - reach, bottom + reach)])
    source_columns = np.array([_mirrored(at, columns) for at in range(-reach, columns + reach)])
    for row in range(bottom - top):
        for step in range(0, width, LANES):
            # A row's last block overlaps the one before, so that it too is written whole.
            at = min(step, width - LANES)
            centre = load(pixels, (top + row, at), LANES)
            smooth = first = second = full(0, LANES)
            for k in range(1, reach + 1):
                above = load(pixels, (item(source_rows, row + reach - k), at), LANES) - centre
                below = load(pixels, (item(source_rows, row + reach + k), at), LANES) - centre
                smooth += (above + below) * item(taps, (k, 0))
                first += (above - below) * item(taps, (k, 1))
                second += (above + below) * item(taps, (k, 2))
            store(lines, (0, reach + at), centre + smooth)
            store(lines, (1, reach + at), first)
            store(lines, (2, reach + at), second)
        for line in lines:
            for k in range(reach):
                line[k] = line[reach + source_columns[k]]
                line[reach + columns + k] = line[reach + source_columns[reach + columns + k]]
        for step in range(0, width, LANES):
            at = min(step, width - LANES)
            for order in range(3):
                centre = load(lines, (order, reach + at), LANES)
                smooth = first = second = full(0, LANES)
                for k in range(1, reach + 1):
                    right = load(lines, (order, reach + at + k), LANES) - centre
                    left = load(lines, (order, reach + at - k), LANES) - centre
                    smooth += (right + left) * item(taps, (k, 0))
                    if order < 2:
                        first += (right - left) * item(taps, (k, 1))
                        second += (right + left) * item(taps, (k, 2))
                store(jet, ((0, 2, 5)[order], row, at), centre + smooth)
                if order < 2:
                    store(jet, ((1, 4)[order], row, at), first)
                if order == 0:
                    store(jet, (3, row, at), second)
    return jet


@exact_kernel
def basic_features(jet: Float32, flatness: float) -> NDArray[np.uint8]:
    """Each pixel's largest score: slope, dark and light blob, dark and light line, saddle, flat.

    Ties go to the first, and flat is possible only if `flatness` is above zero.
    """
    labels = np.empty(jet.shape[1:], np.uint8)
    root_half, two, weight = np.float32(0.5**0.5), np.float32(2), np.float32(flatness)
    for row in range(jet.shape[1]):
        for at in range(jet.shape[2]):
            s, x, y = jet[0, row, at], jet[1, row, at], jet[2, row, at]
            xx, xy, yy = jet[3, row, at], jet[4, row, at], jet[5, row, at]
            blob, saddle = xx + yy, np.sqrt((xx - yy) * (xx - yy) + (two * xy) * (two * xy))
            line = (saddle + abs(blob)) * root_half
            best, label = two * np.sqrt(x * x + y * y), 0
            label = 1 + (blob < 0) if abs(blob) > best else label
            best = max(best, abs(blob))
            label = 3 + (blob < 0) if line > best else label
            best = max(best, line)
            label = 5 if saddle > best else label
            labels[row, at] = 6 if (weight > 0) & (weight * s >= max(best, saddle)) else label
    return labels
