"""The steps that find regions in a scale space and adapt their shapes."""

import numpy as np

from textons._core.jit import exact_kernel, inlined, kernel
from textons._core.types import Bools, Float32, Float64, Int64

# In a standardised image, a Laplacian below this is rounding noise.
_FAINTEST = 1e-3
_ISOTROPIC = 0.95
_LARGEST_AXIS_RATIO = 6.0
# Keeps the matrix of a flat patch or a straight edge invertible.
_FLOOR = 1e-10


@exact_kernel
def gradient_products(pixels: Float32, gain: float) -> Float32:
    """`(rows, columns, 3)`: down², down·right and right² for `gain` times central differences."""
    rows, columns = pixels.shape
    products, half = np.empty((rows, columns, 3), np.float32), np.float32(gain / 2)
    for row in range(rows):
        for at in range(columns):
            down = right = np.float32(0)
            if 0 < row < rows - 1:
                down = (pixels[row + 1, at] - pixels[row - 1, at]) * half
            if 0 < at < columns - 1:
                right = (pixels[row, at + 1] - pixels[row, at - 1]) * half
            products[row, at, 0], products[row, at, 2] = down * down, right * right
            products[row, at, 1] = down * right
    return products


@exact_kernel
def cornerness(moments: Float32) -> Float32:
    """det M − 0.04·trace² M, for smoothed `gradient_products`."""
    strength = np.empty(moments.shape[:2], np.float32)
    for row in range(len(moments)):
        for at in range(moments.shape[1]):
            a, b, c = moments[row, at, 0], moments[row, at, 1], moments[row, at, 2]
            strength[row, at] = a * c - b * b - np.float32(0.04) * ((a + c) * (a + c))
    return strength


@exact_kernel
def scale_peaks(
    strength: Float32, finer: Float32, own: Float32, coarser: Float32, border: int, reach: int
) -> Float64:
    """The row, column, step in scale and height of each positive 3×3 maximum of `strength`.

    The Laplacian `own` must be at least the `finer` and `coarser` ones within `reach` samples.
    Places are interpolated by parabolas, and `border` is at least 1.
    """
    peaks, count = np.empty((strength.size, 4)), 0
    for row in range(border, len(strength) - border):
        for at in range(border, strength.shape[1] - border):
            peak, laplacian = strength[row, at], own[row, at]
            if peak <= 0 or laplacian <= _FAINTEST or peak < _largest(strength, row, at, 1):
                continue
            if laplacian < max(_largest(finer, row, at, reach), _largest(coarser, row, at, reach)):
                continue
            peaks[count, 0] = row + _vertex(strength[row - 1, at], peak, strength[row + 1, at])
            peaks[count, 1] = at + _vertex(strength[row, at - 1], peak, strength[row, at + 1])
            peaks[count, 2] = _vertex(finer[row, at], laplacian, coarser[row, at])
            peaks[count, 3] = peak
            count += 1
    return peaks[:count]


@exact_kernel
def circular_peaks(histograms: Float32) -> Float64:
    """Where each circular histogram peaks, in bins, by a parabola through its highest three."""
    places, bins = np.empty(len(histograms)), histograms.shape[1]
    for row, counts in enumerate(histograms):
        best = counts.argmax()
        places[row] = best + _vertex(counts[best - 1], counts[best], counts[(best + 1) % bins])
    return places


@kernel
def adapt_once(gradients: Float32, shapes: Float64, active: Int64, kept: Bools) -> Int64:
    """One step of adaptation for the `active` shapes; returns those that need another.

    `gradients` is `(2, active, points)`: down and right in each frame, times the root of a window.
    A shape that gets too long is no longer `kept`.
    """
    unsettled, count = np.empty(len(active), np.int64), 0
    for index, region in enumerate(active):
        downs = cross = rights = np.float32(0)
        for at in range(gradients.shape[2]):
            down, right = gradients[0, index, at], gradients[1, index, at]
            downs, cross, rights = downs + down * down, cross + down * right, rights + right * right
        floor = _FLOOR + 1e-5 * (np.float64(downs) + rights)
        a, b, c = downs + floor, np.float64(cross), rights + floor
        root = np.sqrt(a * c - b * b)
        a, b, c = a / root, b / root, c / root
        # With determinant 1, the eigenvalue ratio r satisfies trace = √r + 1/√r.
        if a + c <= _ISOTROPIC**0.5 + _ISOTROPIC**-0.5:
            continue
        root, stretch = np.sqrt(a + c + 2), 0.0
        for row in shapes[region]:
            y, x = row[0], row[1]
            row[0], row[1] = (y * (c + 1) - x * b) / root, (x * (a + 1) - y * b) / root
            stretch += row[0] ** 2 + row[1] ** 2
        kept[region] = stretch <= _LARGEST_AXIS_RATIO + 1 / _LARGEST_AXIS_RATIO
        unsettled[count] = region
        count += kept[region]
    return unsettled[:count]


@inlined
def _largest(plane: Float32, row: int, column: int, reach: int) -> np.float32:
    best: np.float32 = plane[row, column]
    for near in range(row - reach, row + reach + 1):
        for at in range(column - reach, column + reach + 1):
            best = max(best, plane[np.uint64(near), np.uint64(at)])
    return best


@inlined
def _vertex(before: np.float32, peak: np.float32, after: np.float32) -> np.float64:
    """Where the parabola through three samples peaks, within half a step of the middle one."""
    return np.float64(after - before) / (
        2 * max(np.float64((peak - before) + (peak - after)), 1e-30)
    )
