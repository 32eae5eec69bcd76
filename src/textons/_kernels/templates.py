"""Comparisons of compact templates: shifted bit planes, and signed bytes."""

from typing import Any

import numpy as np
from numba.extending import intrinsic
from numpy.typing import NDArray

from textons._core.jit import kernel
from textons._core.types import Float32

#: A plane of 32x32 bits, two rows to a word.
WORDS = 16
_ROWS_IN_CACHE = 64


def _population_count(_: Any, word: Any) -> Any:
    return word(word), lambda context, builder, signature, values: builder.ctpop(values[0])


ones = intrinsic(_population_count)


@kernel
def packed_directions(codes: Float32) -> NDArray[np.uint32]:
    """`(n, 4, 32)` rows of bits for `(n, 32, 32)` directions from 0 to 5, or −1 where masked.

    The Hamming distance over the first three planes is the angular one. The last marks valid cells.
    """
    planes = np.empty((len(codes), 4, 32), np.uint32)
    for image in range(len(codes)):
        for plane, (low, high) in enumerate(((3, np.inf), (2, 5.0), (1, 4.0), (0, np.inf))):
            for row in range(32):
                bits = np.uint32(0)
                for cell in range(codes.shape[2]):
                    code = codes[image, row, cell]
                    inside = (code >= np.float32(low)) & (code < np.float32(high))
                    bits = np.uint32(bits | np.uint32(inside) << np.uint32(cell))
                planes[image, plane, row] = bits
    return planes


@kernel
def shifted_planes(planes: NDArray[np.uint32], reach: int) -> NDArray[np.uint32]:
    """One code's `(4, 32)` planes at every shift. Cells that move in from outside are not valid."""
    span = 2 * reach + 1
    shifted = np.zeros((span * span, 4, 32), np.uint32)
    for shift in range(len(shifted)):
        down, across = shift // span - reach, shift % span - reach
        for plane in range(4):
            for row in range(max(-down, 0), 32 - max(down, 0)):
                bits = planes[plane, row + down]
                shifted[shift, plane, row] = bits << across if across > 0 else bits >> -across
    return shifted


@kernel
def shifted_hamming(shifted: NDArray[np.uint64], references: NDArray[np.uint64]) -> Float32:
    """Each reference's least share of differing bits over one probe's `shifted` copies.

    A row holds three planes of bits and then the plane of valid cells. The share is 1 where no
    cell is valid in both.
    """
    distances = np.empty(len(references), np.float32)
    for row in range(len(references)):
        reference, least = references[row], np.float32(1)
        for shift in range(len(shifted)):
            probe, counts = shifted[shift], np.uint64(0)
            for at in range(len(probe) // 4):
                valid = probe[3 * WORDS + at] & reference[3 * WORDS + at]
                # Both counts share one word, so that one sum across the vector gives both.
                counts += ones(valid) << np.uint64(32)
                for plane in range(3):
                    word = plane * WORDS + at
                    counts += ones((probe[word] ^ reference[word]) & valid)
            cells = np.int32(counts >> np.uint64(32))
            if cells:
                least = min(least, np.float32(np.int32(counts)) / np.float32(3 * cells))
        distances[row] = least
    return distances


@kernel
def byte_products(probes: NDArray[np.int8], references: NDArray[np.int8]) -> Float32:
    """The dot products of all pairs of rows, summed exactly."""
    products = np.empty((len(probes), len(references)), np.float32)
    for first in range(0, len(references), _ROWS_IN_CACHE):
        for i in range(len(probes)):
            for j in range(first, min(first + _ROWS_IN_CACHE, len(references))):
                probe, reference, total = probes[i], references[j], np.int32(0)
                for at in range(len(probe)):
                    # Without the cast, Numba would widen the sum to 64 bits.
                    total = np.int32(total + probe[at] * reference[at])
                products[i, j] = total
    return products
