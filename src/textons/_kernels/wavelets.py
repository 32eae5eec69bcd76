"""The Daubechies wavelet transform with four taps, its leaders and their multifractal spectra."""

import numpy as np

from textons._core.jit import kernel
from textons._core.types import Bools, Float32, Float64
from textons._kernels.counts import UNLABELLED, box_dimensions

_LOW = (np.array([1, 3, 3, 1]) + 3**0.5 * np.array([1, 1, -1, -1])) / 32**0.5
_TAPS = np.array([_LOW, _LOW[::-1] * [1, -1, 1, -1]], np.float32)
# Filtering a constant leaves rounding noise below this share of it, which is not texture.
_NOISE = 2e-6
_FAINTEST, _OCTAVES = 2.0**-8, 9


@kernel
def wavelet_level(pixels: Float32) -> Float32:
    """The approximation and the horizontal, vertical and diagonal details, at half the size.

    The sides must be even. Edges are mirrored.
    """
    rows, columns = pixels.shape
    bands, line = np.empty((4, rows // 2, columns // 2), np.float32), np.empty(columns + 2, "f4")
    for row in range(rows // 2):
        first, second = pixels[max(2 * row - 1, 0)], pixels[2 * row]
        third, fourth = pixels[2 * row + 1], pixels[min(2 * row + 2, rows - 1)]
        for down in range(2):
            a, b, c, d = _TAPS[down]
            for at in range(columns):
                line[at + 1] = a * first[at] + b * second[at] + c * third[at] + d * fourth[at]
            line[0], line[columns + 1] = line[1], line[columns]
            for across in range(2):
                a, b, c, d = _TAPS[across]
                for column in range(columns // 2):
                    at = 2 * column
                    value = a * line[at] + b * line[at + 1] + c * line[at + 2] + d * line[at + 3]
                    bands[2 * across + down, row, column] = value
    return bands


@kernel
def wavelet_leaders(bands: Float32, finer: Float32) -> tuple[Float32, Float32]:
    """The largest detail at or beneath each place, and the largest of those in a 3×3 square.

    `finer` is the first result for the level before, or zeros.
    """
    rows, columns = bands.shape[1:]
    peaks, leaders = np.empty((rows, columns), "f4"), np.empty((rows, columns), "f4")
    for row in range(rows):
        upper, lower = finer[2 * row], finer[2 * row + 1]
        for at in range(columns):
            own = max(abs(bands[1, row, at]), abs(bands[2, row, at]), abs(bands[3, row, at]))
            left, right = 2 * at, 2 * at + 1
            peaks[row, at] = max(own, upper[left], upper[right], lower[left], lower[right])
    line = np.zeros(columns + 2, np.float32)
    for row in range(rows):
        upper, lower = peaks[max(row - 1, 0)], peaks[min(row + 1, rows - 1)]
        for at in range(columns):
            line[at + 1] = max(upper[at], peaks[row, at], lower[at])
        for at in range(columns):
            leaders[row, at] = max(line[at], line[at + 1], line[at + 2])
    return peaks, leaders


@kernel
def wavelet_spectra(square: Float32, mask: Bools, levels: int, bins: int, by_peak: bool) -> Float64:
    """`bins` box dimensions for the approximation, each level's three details, and its leaders."""
    maps, leaders = [square], []
    peaks = np.zeros(square.shape, np.float32)
    for _ in range(levels):
        bands = wavelet_level(maps[0])
        maps[0] = bands[0]
        for band in range(1, 4):
            maps.append(bands[band])
        peaks, leader = wavelet_leaders(bands, peaks)
        leaders.append(leader)
    noise = 1e-30
    for value in maps[0].flat:
        noise = max(noise, _NOISE * float(abs(value)))
    spectra = np.empty((4 * levels + 1, bins))
    for index in range(len(spectra)):
        values = maps[index] if index < len(maps) else leaders[index - len(maps)]
        dimensions = _spectrum(values, mask, bins, by_peak, noise)
        for label in range(bins):
            spectra[index, label] = dimensions[label]
    return spectra


@kernel
def _spectrum(values: Float32, mask: Bools, bins: int, by_peak: bool, noise: float) -> Float64:
    side, step = len(values), len(mask) // len(values)
    inside, peak = mask[step // 2 :: step, step // 2 :: step], np.float32(0)
    for row in range(side if by_peak else 0):
        for at in range(side):
            peak = max(peak, abs(values[row, at]) * inside[row, at])
    flat, labels = values.reshape(side * side), np.zeros(side * side, np.uint8)
    for label in range(1, bins if peak > noise or not by_peak else 1):
        # The step undoes the transform's gain of 2 a level.
        share = label / bins
        edge = np.float32(peak * share if by_peak else step * _FAINTEST * 2 ** (_OCTAVES * share))
        for at in range(len(flat)):
            labels[at] += np.uint8(abs(flat[at]) >= edge)
    for row in range(side):
        for at in range(side):
            if not inside[row, at]:
                labels[row * side + at] = UNLABELLED
    return box_dimensions(labels.reshape(side, side), bins)
