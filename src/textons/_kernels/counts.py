"""Counts of small whole numbers: alone and in boxes."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from textons._core.jit import exact_kernel, inlined
from textons._core.types import Bools, Float32, Float64, Int64

#: The label of a pixel that belongs to no set.
UNLABELLED = 255
#: A map must be longer than the largest box.
SHORTEST_MAP = 4


@exact_kernel
def add_counts(counts: Int64, codes: NDArray[Any], inside: Bools | None) -> None:
    """Add one to `counts` for each code, or each one `inside`. Other values go to the ends."""
    last = len(counts) - 1
    for row in range(codes.shape[0]):
        for column in range(codes.shape[1]):
            value: int = np.int64(codes[row, column]).item()
            code = np.uint64(min(max(value, 0), last))
            if inside is None:
                counts[code] += 1
            else:
                counts[code] += inside[row, column]


@exact_kernel
def with_levels(codes: Float32, values: Float32, edges: Float32) -> Float32:
    """Each code with one more digit: how many of `edges` its value exceeds."""
    joint = np.empty(codes.shape, np.float32)
    for row in range(len(codes)):
        for at in range(codes.shape[1]):
            joint[row, at] = codes[row, at] * np.float32(len(edges) + 1)
        for edge in edges:
            for at in range(codes.shape[1]):
                joint[row, at] += np.float32(values[row, at] > edge)
    return joint


@exact_kernel
def column_counts(
    labels: NDArray[np.uint8], columns: Int64, base: int, inside: Bools | None
) -> Int64:
    """Joint histograms of `(maps, n)` labels below `base`: of the maps in each row of `columns`."""
    counts = np.zeros((len(columns), base ** columns.shape[1]), np.int64)
    codes = np.empty(labels.shape[1], np.uint16)
    for column in range(len(columns)):
        codes[:] = 0
        for index in columns[column]:
            for at in range(len(codes)):
                codes[at] = codes[at] * base + labels[index, at]
        for at in range(len(codes)):
            counts[column, codes[at]] += True if inside is None else inside[at]
    return counts


@exact_kernel
def box_dimensions(labels: NDArray[np.uint8], bins: int) -> Float64:
    """Σ wⱼ·ln max(Nⱼ, 1) / ln(M / j) for the pixels of each label below `bins`.

    Nⱼ counts the j×j boxes that hold the label, for j = 1, 2, 3 with w = 0.6, 0.3, 0.1, and M is
    the map's longer side.
    """
    length, dimensions = max(labels.shape[0], labels.shape[1], SHORTEST_MAP), np.zeros(bins)
    # Written out, so that each side is a constant and its loops are unrolled.
    counts = _occupied_boxes(labels, 1), _occupied_boxes(labels, 2), _occupied_boxes(labels, 3)
    for index, weight in enumerate((0.6, 0.3, 0.1)):
        for label in range(bins):
            boxes = max(counts[index][label], 1)
            dimensions[label] += weight * np.log(boxes) / np.log(length / (index + 1))
    return dimensions


@inlined
def _occupied_boxes(labels: NDArray[np.uint8], side: int) -> Int64:
    """For each of the 256 labels, how many squares of a grid of this `side` hold it."""
    rows, columns = labels.shape
    counts, last_box = np.zeros(256, np.int64), np.full(256, -1)
    box = 0
    for top in range(0, rows, side):
        for left in range(0, columns, side):
            for down in range(side):
                for right in range(side):
                    row, column = min(top + down, rows - 1), min(left + right, columns - 1)
                    label = labels[np.uint64(row), np.uint64(column)]
                    counts[label] += last_box[label] != box
                    last_box[label] = box
            box += 1
    return counts
