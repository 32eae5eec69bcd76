"""Counts of small whole numbers: alone, in pairs and in boxes."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from textons._core.jit import exact_kernel
from textons._core.types import Bools, Int64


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
def occupied_boxes(labels: NDArray[np.uint8], side: int) -> Int64:
    """For each of the 256 labels, how many squares of a grid of this `side` hold it."""
    rows, columns = labels.shape
    counts, last_box = np.zeros(256, np.int64), np.full(256, -1)
    box = 0
    for top in range(0, rows, side):
        for left in range(0, columns, side):
            for row in range(top, min(top + side, rows)):
                for column in range(left, min(left + side, columns)):
                    label = labels[np.uint64(row), np.uint64(column)]
                    counts[label] += last_box[label] != box
                    last_box[label] = box
            box += 1
    return counts
