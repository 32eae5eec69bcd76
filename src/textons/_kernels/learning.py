"""Steps of learning a dictionary that go one atom at a time."""

import numpy as np

from textons._core.jit import kernel
from textons._core.types import Float32, Float64, Int64


@kernel
def spread_choice(planes: Float32, draws: Float64) -> Int64:
    """k-means++ among `(dims, n)` points: the first, and then one for each uniform draw.

    A point's chance is in proportion to its squared distance from those already chosen.
    """
    count = planes.shape[1]
    chosen, squares = np.zeros(len(draws) + 1, np.int64), np.zeros(count, np.float32)
    gaps = np.empty(count, np.float32)
    for turn in range(len(draws)):
        for dim in range(len(planes)):
            centre = planes[dim, chosen[turn]]
            for at in range(count):
                squares[at] += (planes[dim, at] - centre) * (planes[dim, at] - centre)
        total = 0.0
        for at in range(count):
            gaps[at] = min(gaps[at], squares[at]) if turn else squares[at]
            total += gaps[at]
            squares[at] = 0
        at, left = 0, draws[turn] * total - gaps[0]
        while left > 0 and at < count - 1:
            at += 1
            left -= gaps[at]
        chosen[turn + 1] = at
    return chosen


@kernel
def update_unit_atoms(atoms: Float64, code_products: Float64, cross: Float64) -> None:
    """One pass that moves each atom to its best place at length 1, given ΛΛᵀ and ΛXᵀ."""
    moved = np.empty(atoms.shape[1])
    for atom in range(len(atoms)):
        for dim in range(len(moved)):
            moved[dim] = cross[atom, dim]
        for other in range(len(atoms)):
            weight = code_products[atom, other] * (other != atom)
            for dim in range(len(moved)):
                moved[dim] -= weight * atoms[other, dim]
        energy = 0.0
        for value in moved:
            energy += value * value
        for dim in range(len(moved) if energy > 1e-40 else 0):
            atoms[atom, dim] = moved[dim] / np.sqrt(energy)
