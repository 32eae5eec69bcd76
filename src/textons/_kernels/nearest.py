"""Nearest atoms, and the cluster sums of a k-means step."""

import numpy as np

from textons._core.jit import kernel
from textons._core.types import Float32, Float64, Int32
from textons._kernels.blocks import copy_block, four_products, in_fours, scratch
from textons._kernels.simd import WIDE, full, if_less, item, minimum, store


def nearest_atoms(points: Float32, atoms: Float32) -> Int32:
    """For `(n, dims)` points, the row of the nearest atom; the first of equals."""
    halved_norms = np.einsum("ij,ij->i", atoms, atoms) / 2
    planes = np.ascontiguousarray(points.T, np.float32)
    return _nearest(planes, in_fours(atoms), in_fours(halved_norms, 1e38))


@kernel
def _nearest(planes: Float32, atoms: Float32, halved_norms: Float32) -> Int32:
    labels = np.empty(planes.shape[1], np.int32)
    block, winners = scratch(len(planes), WIDE), scratch(1, WIDE)
    for start in range(0, len(labels), WIDE):
        count = copy_block(planes, start, block)
        least, winner = full(1e38, WIDE), full(0, WIDE)
        for first in range(0, len(atoms), 4):
            a, b, c, d = four_products(block, atoms, first)
            # ‖x − atom‖² / 2, less a term that is the same for every atom.
            a, b = item(halved_norms, first) - a, item(halved_norms, first + 1) - b
            c, d = item(halved_norms, first + 2) - c, item(halved_norms, first + 3) - d
            left, right = minimum(a, b), minimum(c, d)
            best = if_less(right, left, if_less(d, c, 3, 2), if_less(b, a, 1, 0)) + first
            distance = minimum(left, right)
            winner = if_less(distance, least, best, winner)
            least = minimum(distance, least)
        store(winners, (0, 0), winner)
        for lane in range(count):
            labels[start + lane] = winners[0, lane]
    return labels


@kernel
def move_points(points: Float32, old: Int32, new: Int32, sums: Float64) -> int:
    """Update clusters' `sums` for the points whose label changed (-1: none); count those."""
    moved = 0
    for point in range(len(points)):
        source, target = old[point], new[point]
        if source != target:
            moved += 1
            for dim in range(points.shape[1]):
                sums[target, dim] += points[point, dim]
            if source >= 0:
                for dim in range(points.shape[1]):
                    sums[source, dim] -= points[point, dim]
    return moved
