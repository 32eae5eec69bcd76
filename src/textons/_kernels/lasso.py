"""Exact lasso codes, each over the atoms nearest to its point, from dot products alone."""

import numpy as np

from textons._core.jit import exact_kernel, inlined, kernel
from textons._core.types import Float32, Float64, Int32
from textons._kernels.blocks import scratch
from textons._kernels.simd import LANES, full, if_less, item, largest, load, maximum, store, total

# An atom enters when its correlation exceeds the bound by this share of the largest one.
_SLACK = 1e-5
_FAR = 1e30


@kernel
def solve_lassos(
    products: Float32,
    atoms: Float32,
    gram: Float32,
    halved_norms: Float32,
    n_nearest: int,
    bound: float,
    sums: Float64,
) -> None:
    """Replace each row of `products`, Dx, by the α that minimises ½‖x − Dᵀα‖² + bound·‖α‖₁.

    |α| is added to `sums`, which has one entry an atom. The other arrays are padded to a multiple
    of `LANES` atoms, with zeros, or with huge `halved_norms`. `gram` may be empty.

    This is Goldfarb and Idnani's method on the dual, which projects x onto |d·r| ≤ bound. The
    atom that is most correlated with the residual grows until it meets the bound, while active
    atoms stay on it or leave as their codes reach zero. Dependent atoms need no special case.
    """
    n_atoms, padded = len(sums), products.shape[1]
    count = min(n_nearest, n_atoms)
    width, most = count + -count % LANES, min(count, atoms.shape[1])
    near, places = np.arange(padded + 1).astype(np.int32), scratch(1, LANES)
    places[0] = np.arange(LANES)
    closeness, start, rows = scratch(1, padded), scratch(1, width + 1), scratch(most + 1, width)
    inverse, direction = np.zeros((most + 1, most + 1)), np.zeros(most + 1)
    codes, active = np.zeros(most + 1), np.zeros(most + 1, np.int32)
    for point in range(len(products)):
        if count < n_atoms:
            _choose_nearest(products, point, halved_norms, n_atoms, count, closeness, near)
        for place in range(count):
            start[0, place] = item(products, (point, item(near, place)))
        size, slack = 0, 0.0
        for step in range(10 * most + 20):
            strength, entering = _most_correlated(start, rows, codes, size, places)
            if step == 0:
                slack = _SLACK * strength
            excess, correlation = strength - bound, np.float64(start[0, entering])
            for slot in range(size):
                correlation -= codes[slot] * item(rows, (slot, entering))
                if active[slot] == entering:
                    excess = 0.0
            if not excess > slack:
                break
            sign, grown = (1.0 if correlation > 0 else -1.0), 0.0
            own = 2.0 * halved_norms[near[entering]]
            while True:
                # `fresh` is the squared length of the atom's part outside the active span.
                fresh, reach, leaving = own, _FAR, -1
                for slot in range(size):
                    share = 0.0
                    for other in range(size):
                        share += item(inverse, (slot, other)) * item(rows, (other, entering))
                    direction[slot] = share
                    fresh -= share * item(rows, (slot, entering))
                    until = codes[slot] / (sign * share)
                    if until >= 0 and until < reach:
                        reach, leaving = until, slot
                needed = excess / fresh if size < most and fresh > 1e-7 * own else _FAR
                length = min(reach, needed)
                if length == _FAR:
                    break
                for slot in range(size):
                    codes[slot] -= sign * length * direction[slot]
                grown += sign * length
                if needed <= reach:
                    break
                excess -= length * fresh
                size -= 1
                _remove(inverse, leaving, size)
                codes[leaving], active[leaving] = codes[size], active[size]
                for first in range(0, width, LANES):
                    store(rows, (leaving, first), load(rows, (size, first), LANES))
            if length == _FAR:
                break
            _append(inverse, direction, fresh, size)
            codes[size], active[size] = grown, entering
            _gram_row(atoms, gram, near, count, n_atoms, near[entering], rows, size)
            size += 1
        for first in range(0, padded, LANES):
            store(products, (point, first), full(0, LANES))
        for slot in range(size):
            products[point, near[active[slot]]] = codes[slot]
            sums[near[active[slot]]] += abs(codes[slot])


@inlined
def _most_correlated(
    start: Float32, rows: Float32, codes: Float64, size: int, places: Float32
) -> tuple[float, int]:
    """The largest |d·residual| and its place among the candidates."""
    best = where = full(0, LANES)
    for first in range(0, rows.shape[1], LANES):
        correlations = load(start, (0, first), LANES)
        for slot in range(size):
            correlations -= load(rows, (slot, first), LANES) * item(codes, slot)
        where = if_less(best, abs(correlations), first, where)
        best = maximum(abs(correlations), best)
    strength = largest(best)
    return strength, int(largest(if_less(best, strength, 0, where + load(places, (0, 0), LANES))))


@inlined
def _gram_row(
    atoms: Float32,
    gram: Float32,
    near: Int32,
    count: int,
    n_atoms: int,
    atom: int,
    rows: Float32,
    slot: int,
) -> None:
    """Put an atom's dot products with the candidates in `rows[slot]`."""
    if not len(gram):
        for place in range(count):
            product = 0.0
            for dim in range(atoms.shape[1]):
                product += np.float64(atoms[atom, dim]) * item(atoms, (item(near, place), dim))
            rows[slot, place] = product
    elif count == n_atoms:
        for first in range(0, count, LANES):
            store(rows, (slot, first), load(gram, (atom, first), LANES))
    else:
        for place in range(count):
            rows[np.uint64(slot), place] = item(gram, (atom, item(near, place)))


@inlined
def _append(inverse: Float64, direction: Float64, fresh: float, size: int) -> None:
    """Border the inverse Gram matrix of the active atoms with one more."""
    gain = 1 / fresh
    for row in range(size):
        scaled = direction[row] * gain
        for column in range(size):
            inverse[row, column] += scaled * direction[column]
        inverse[row, size] = inverse[size, row] = -scaled
    inverse[size, size] = gain


@inlined
def _remove(inverse: Float64, slot: int, last: int) -> None:
    """Take an atom out of the inverse Gram matrix, and move the last into its slot."""
    gain = 1 / inverse[slot, slot]
    for row in range(last + 1):
        if row != slot:
            scaled = inverse[row, slot] * gain
            for column in range(last + 1):
                inverse[row, column] -= scaled * item(inverse, (slot, column))
    for column in range(last + 1):
        inverse[slot, column] = inverse[last, column]
    for row in range(last):
        inverse[row, slot] = inverse[row, last]


@exact_kernel
def _choose_nearest(
    products: Float32,
    point: int,
    halved_norms: Float32,
    n_atoms: int,
    count: int,
    closeness: Float32,
    near: Int32,
) -> None:
    """List the `count` nearest atoms, the first of equals, by searching for a dividing value."""
    high = low = full(-_FAR, LANES)
    for first in range(0, closeness.shape[1], LANES):
        values = load(products, (point, first), LANES) - load(halved_norms, first, LANES)
        store(closeness, (0, first), values)
        high, low = maximum(values, high), maximum(if_less(values, -_FAR, -_FAR, 0 - values), low)
    # More than `count` atoms are at least as close as `lower`, and at most that many above `upper`.
    upper, lower = largest(high), -largest(low)
    few, many, step = 0, n_atoms, 0
    while few < count:
        share = (count - few) / (many - few) if step % 3 < 2 else 0.5
        trial = np.float32(upper - share * (upper - lower))
        if not lower < trial < upper:
            trial = np.float32(0.5 * upper + 0.5 * lower)
            if not lower < trial < upper:
                break
        above = _count_above(closeness, trial)
        if above > count:
            lower, many = trial, above
        else:
            upper, few = trial, above
        step += 1
    if few < count and _count_above(closeness, lower) <= count:
        upper = lower
    found = np.uint64(0)
    for atom in range(n_atoms):
        near[found] = atom
        found += np.uint64(item(closeness, (0, atom)) > upper)
    for atom in range(n_atoms if found < count else 0):
        if closeness[0, atom] == upper and found < count:
            near[found] = atom
            found += np.uint64(1)


@inlined
def _count_above(closeness: Float32, level: float | np.float32) -> int:
    counts = full(0, LANES)
    for first in range(0, closeness.shape[1], LANES):
        counts += if_less(level, load(closeness, (0, first), LANES), 1, 0)
    return int(total(counts))


@kernel
def update_atoms(atoms: Float32, code_products: Float32, cross: Float32) -> None:
    """One pass that moves each atom to its best place in the unit ball, given ΛΛᵀ and ΛXᵀ."""
    moved = np.empty(atoms.shape[1], np.float32)
    for atom in range(len(atoms)):
        usage = code_products[atom, atom]
        if usage > 1e-12:
            for dim in range(len(moved)):
                moved[dim] = cross[atom, dim] + usage * atoms[atom, dim]
            for other in range(len(atoms)):
                weight = code_products[atom, other]
                for dim in range(len(moved)):
                    moved[dim] -= weight * atoms[other, dim]
            energy = 0.0
            for dim in range(len(moved)):
                energy += np.float64(moved[dim]) ** 2
            length = max(np.sqrt(energy), usage)
            for dim in range(len(moved)):
                atoms[atom, dim] = moved[dim] / length
