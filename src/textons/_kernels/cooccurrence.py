"""Grey-level co-occurrence matrices and Haralick's statistics of them."""

import numpy as np
from numpy.typing import NDArray

from textons._core.jit import exact_kernel, kernel
from textons._core.types import Bools, Float32, Float64, Int32


@exact_kernel
def quantise(
    pixels: Float32, inside: Bools | None, low: float, gain: float, levels: int
) -> NDArray[np.uint16]:
    """⌊(pixel − low)·gain⌋ within 0…`levels` − 1, and `levels` for a pixel that is not inside."""
    quantised = np.empty(pixels.shape, np.uint16)
    for row in range(pixels.shape[0]):
        for column in range(pixels.shape[1]):
            level = np.int32(min(max((pixels[row, column] - low) * gain, 0.0), levels - 1.0))
            if inside is None:
                quantised[row, column] = level
            else:
                quantised[row, column] = level if inside[row, column] else levels
    return quantised


@exact_kernel
def count_pairs(quantised: NDArray[np.uint16], levels: int, distance: int) -> Int32:
    """Symmetric `(4, levels, levels)` counts at the offsets (0, d), (d, d), (d, 0) and (d, −d).

    No value may exceed `levels`, and a pair with that value is left out.
    """
    rows, columns = quantised.shape
    width = np.uint64(levels + 1)
    counts = np.zeros((4, (levels + 1) ** 2), np.int32)
    for direction, (down, across) in enumerate(((0, 1), (1, 1), (1, 0), (1, -1))):
        cells = counts[direction]
        start, shift = distance * (across < 0), distance * across
        stop = columns - distance * (across > 0)
        for row in range(rows - down * distance):
            first = quantised[row, start:stop]
            second = quantised[row + down * distance, start + shift : stop + shift]
            for at in range(len(first)):
                cells[first[at] * width + second[at]] += 1
    symmetric = np.empty((4, levels, levels), np.int32)
    for direction in range(4):
        table = counts[direction].reshape(levels + 1, levels + 1)
        for i in range(levels):
            for j in range(levels):
                symmetric[direction, i, j] = table[i, j] + table[j, i]
    return symmetric


@kernel
def _summary(shares: Float64) -> tuple[float, float, float]:
    """The mean, variance and base-2 entropy of a distribution over 0, 1, 2…"""
    mean = variance = entropy = 0.0
    for value, share in enumerate(shares):
        mean += value * share
        if share > 0:
            entropy -= share * np.log2(share)
    for value, share in enumerate(shares):
        variance += (value - mean) ** 2 * share
    return mean, variance, entropy


@kernel
def haralick(counts: Int32) -> Float64:
    """The 13 statistics of each symmetric matrix. None may be empty."""
    levels = counts.shape[1]
    statistics = np.empty((len(counts), 13))
    for direction, table in enumerate(counts):
        total = table.sum()
        marginal, sums, gaps = np.zeros(levels), np.zeros(2 * levels - 1), np.zeros(levels)
        energy = entropy = 0.0
        for i in range(levels):
            for j in range(i + 1):
                if table[i, j]:
                    share, cells = table[i, j] / total, 1 + (i != j)
                    marginal[i] += share
                    marginal[j] += share * (i != j)
                    sums[i + j] += cells * share
                    gaps[i - j] += cells * share
                    energy += cells * share * share
                    entropy -= cells * share * np.log2(share)
        contrast = homogeneity = 0.0
        for gap in range(levels):
            contrast += gap * gap * gaps[gap]
            homogeneity += gaps[gap] / (1 + gap * gap)
        _, variance, marginal_entropy = _summary(marginal)
        information = max(2 * marginal_entropy - entropy, 0.0)
        flat = variance < 1e-14
        row = statistics[direction]
        row[0], row[1], row[3], row[4], row[8] = energy, contrast, variance, homogeneity, entropy
        row[2] = 1.0 if flat else 1 - contrast / (2 * variance)
        row[5], row[6], row[7] = _summary(sums)
        _, row[9], row[10] = _summary(gaps)
        row[11] = 0.0 if flat else -information / marginal_entropy
        row[12] = 0.0 if flat else np.sqrt(1 - np.exp(-2 * information))
    return statistics
