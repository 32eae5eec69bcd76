"""TEISF's two-stage ridge codes, pooled as they are computed. Each lane holds one point."""

import numpy as np

from textons._core.jit import kernel
from textons._core.types import Float32, Float64, Int32
from textons._kernels.blocks import copy_block, four_products, scratch
from textons._kernels.simd import WIDE, full, load, maximum, minimum, sqrt, store, with_bits

#: Below this squared norm a descriptor is the rounding noise of a flat patch.
ZERO = 1e-8
TINY = 1e-12


@kernel
def ridge_code_sums(
    planes: Float32, atoms: Float32, projector: Float32, n_kept: int, penalty: float
) -> Float64:
    """The coefficient and residual sums `(2, textons)` of `(dims, n)` points.

    `projector` is Φᵀ(ΦΦᵀ + λI)⁻¹, padded with zeros to a multiple of four rows.
    """
    dims = len(planes)
    sums = np.zeros((2, len(atoms)))
    block, ranked = scratch(dims, WIDE), scratch(n_kept, WIDE)
    chosen = scratch(n_kept * dims, WIDE).reshape(n_kept, dims, WIDE)
    factor = scratch(n_kept * n_kept, WIDE).reshape(n_kept, n_kept, WIDE)
    codes, shares = scratch(n_kept, WIDE), scratch(n_kept, WIDE)
    labels = ranked.view(np.int32)
    for start in range(0, planes.shape[1], WIDE):
        count = copy_block(planes, start, block)
        _select(block, projector, len(atoms), ranked, labels)
        for rank in range(n_kept):
            for lane in range(WIDE):
                atom = np.uint32(labels[rank, lane])
                for dim in range(dims):
                    chosen[rank, dim, lane] = atoms[atom, dim]
        _solve(block, chosen, penalty, factor, codes)
        _share(block, chosen, codes, shares)
        for lane in range(count):
            energy = 0.0
            for dim in range(dims):
                energy += block[dim, lane] ** 2
            if energy > ZERO:
                for rank in range(n_kept):
                    atom = np.uint32(labels[rank, lane])
                    sums[0, atom] += codes[rank, lane]
                    sums[1, atom] += shares[rank, lane]
    return sums


@kernel
def _select(
    block: Float32, projector: Float32, n_atoms: int, ranked: Float32, labels: Int32
) -> None:
    """Put the atoms of largest |α| in `labels`, which shares its memory with `ranked`.

    An atom's number replaces the low bits of |α|, so that a chain of minima and maxima carries
    both. Values that agree in all their remaining bits are therefore ordered by number.
    """
    low_bits = 1
    while low_bits < n_atoms:
        low_bits = 2 * low_bits + 1
    kept = 0x7FFFFFFF & ~low_bits
    for rank in range(len(ranked)):
        store(ranked, (rank, 0), full(0, WIDE))
    for first in range(0, n_atoms, 4):
        a, b, c, d = four_products(block, projector, first)
        a = with_bits(a, kept, first)
        b = with_bits(b, kept, first + 1 if first + 1 < n_atoms else 0)
        c = with_bits(c, kept, first + 2 if first + 2 < n_atoms else 0)
        d = with_bits(d, kept, first + 3 if first + 3 < n_atoms else 0)
        for rank in range(len(ranked)):
            held = load(ranked, (rank, 0), WIDE)
            held, a = maximum(held, a), minimum(held, a)
            held, b = maximum(held, b), minimum(held, b)
            held, c = maximum(held, c), minimum(held, c)
            held, d = maximum(held, d), minimum(held, d)
            store(ranked, (rank, 0), held)
    for rank in range(len(ranked)):
        for lane in range(WIDE):
            labels[rank, lane] &= low_bits


@kernel
def _solve(
    block: Float32, chosen: Float32, penalty: float, factor: Float32, codes: Float32
) -> None:
    """θ = (ΦᵀΦ + λI)⁻¹Φᵀy by Cholesky. `factor` holds reciprocals on its diagonal."""
    n_kept, dims = chosen.shape[:2]
    for row in range(n_kept):
        for column in range(row + 1):
            entry = full(penalty if row == column else 0, WIDE)
            for dim in range(dims):
                entry += load(chosen, (row, dim, 0), WIDE) * load(chosen, (column, dim, 0), WIDE)
            for k in range(column):
                entry -= load(factor, (row, k, 0), WIDE) * load(factor, (column, k, 0), WIDE)
            if row == column:
                entry = 1 / sqrt(maximum(entry, penalty))
            else:
                entry *= load(factor, (column, column, 0), WIDE)
            store(factor, (row, column, 0), entry)
        code = full(0, WIDE)
        for dim in range(dims):
            code += load(chosen, (row, dim, 0), WIDE) * load(block, (dim, 0), WIDE)
        for k in range(row):
            code -= load(factor, (row, k, 0), WIDE) * load(codes, (k, 0), WIDE)
        store(codes, (row, 0), code * load(factor, (row, row, 0), WIDE))
    for row in range(n_kept - 1, -1, -1):
        code = load(codes, (row, 0), WIDE)
        for k in range(row + 1, n_kept):
            code -= load(factor, (k, row, 0), WIDE) * load(codes, (k, 0), WIDE)
        store(codes, (row, 0), code * load(factor, (row, row, 0), WIDE))


@kernel
def _share(block: Float32, chosen: Float32, codes: Float32, shares: Float32) -> None:
    """Turn `codes` into |θ| / Σ|θ|, and fill `shares` with (1/e) / Σ(1/e)."""
    code_sum = share_sum = full(TINY, WIDE)
    for rank in range(len(chosen)):
        code, error = load(codes, (rank, 0), WIDE), full(TINY, WIDE)
        for dim in range(len(block)):
            rest = load(block, (dim, 0), WIDE) - code * load(chosen, (rank, dim, 0), WIDE)
            error += rest * rest
        share = 1 / sqrt(error)
        store(shares, (rank, 0), share)
        code_sum += abs(code)
        share_sum += share
    for rank in range(len(chosen)):
        store(codes, (rank, 0), abs(load(codes, (rank, 0), WIDE)) / code_sum)
        store(shares, (rank, 0), load(shares, (rank, 0), WIDE) / share_sum)
