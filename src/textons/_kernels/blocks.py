"""Small blocks of points held with one point in each vector lane."""

from typing import Any

import numpy as np

from textons._core.jit import inlined, kernel
from textons._core.types import Float32
from textons._kernels.simd import LANES, WIDE, full, item, load, store


@kernel
def scratch(rows: int, columns: int) -> Float32:
    """Zeros that start on a cache line, so that no vector straddles two."""
    memory = np.zeros(rows * columns + LANES, np.float32)
    skip = -(np.int64(memory.ctypes.data) // 4) % LANES
    return memory[skip : skip + rows * columns].reshape(rows, columns)


@kernel
def copy_block(planes: Float32, start: int, block: Float32) -> int:
    """Copy the next `WIDE` points of `(dims, n)` planes, or those left; return how many."""
    count = min(WIDE, planes.shape[1] - start)
    for dim in range(len(planes)):
        if count == WIDE:
            store(block, (dim, 0), load(planes, (dim, start), WIDE))
        else:
            for lane in range(count):
                block[dim, lane] = planes[dim, start + lane]
    return count


@inlined
def four_products(block: Float32, atoms: Float32, first: int) -> tuple[Any, Any, Any, Any]:
    """Dot products of a block's points with four consecutive atoms."""
    a = b = c = d = full(0, WIDE)
    for dim in range(atoms.shape[1]):
        points = load(block, (dim, 0), WIDE)
        a += points * item(atoms, (first, dim))
        b += points * item(atoms, (first + 1, dim))
        c += points * item(atoms, (first + 2, dim))
        d += points * item(atoms, (first + 3, dim))
    return a, b, c, d


def in_fours(rows: Float32, fill: float = 0.0) -> Float32:
    """Pad to a multiple of four rows, as `four_products` needs."""
    padded = np.full((len(rows) + -len(rows) % 4, *rows.shape[1:]), fill, np.float32)
    padded[: len(rows)] = rows
    return padded
