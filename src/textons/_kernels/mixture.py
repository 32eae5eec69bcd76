"""The sufficient statistics of a diagonal Gaussian mixture, and their Fisher vector."""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from textons._core.jit import kernel
from textons._core.types import Float32, Float64
from textons._kernels.blocks import scratch
from textons._kernels.powers import exp, log
from textons._kernels.simd import LANES, WIDE, full, item, largest, load, maximum, store, total

#: A Gaussian whose log density is this far under a point's best one is skipped.
NEGLIGIBLE = float(np.log(1e-4))

# Points are multiplied in sixes, and each of a block's has a bit in a 64-bit word.
_BLOCK = 60
# Eight registers of running sums.
_RUN = 4 * WIDE
# Short float32 runs, summed in float64, keep long images accurate.
_BLOCKS_IN_FLOAT32 = 18


def log_densities(weights: Float32, means: Float32, variances: Float32) -> tuple[Float32, Float32]:
    """The slopes and offsets that turn [x, x²] into each Gaussian's weighted log density."""
    slopes = np.hstack([means / variances, -0.5 / variances]).T
    offsets = np.log(weights) - (means**2 / variances + np.log(variances)).sum(axis=1) / 2
    return slopes.astype(np.float32, order="C"), offsets.astype(np.float32)


def mixture_sums(
    values: Float32,
    slopes: Float32,
    offsets: Float32,
    axes: tuple[Float32, Float32] | None = None,
) -> Float64:
    """Σγ·x, Σγ·x² and Σγ side by side, `(gaussians, 2·dims + 1)`, with γ the posteriors.

    The points x are the `values`, or `values @ basis + shift` if `axes` are a basis and a shift.
    """
    by_row = values.flags.c_contiguous or axes is None
    flat = np.ascontiguousarray(values if by_row else values.T, np.float32).ravel()
    point_step, dim_step = (values.shape[1], 1) if by_row else (1, len(values))
    basis, shift = axes or (slopes[:0], offsets[:0])
    return _sums(flat, point_step, dim_step, len(values), basis, shift, slopes, offsets)


@kernel
def fisher_vectors(
    views: Float64, weights: Float32, means: Float32, variances: Float32, power: float
) -> Float32:
    """For each view's sums, the gradients in the means and deviations, after `_root`."""
    count, dims = means.shape
    gradients = np.empty((len(views), 2, count, dims), np.float32)
    vectors = gradients.reshape(len(views), -1)
    for view in range(len(views)):
        for k in range(count):
            first, second, mass = views[view, k, :dims], views[view, k, dims:], views[view, k, -1]
            for dim in range(dims):
                mean, variance, weight = means[k, dim], variances[k, dim], weights[k]
                shift = first[dim] - mass * mean
                spread = np.float32(second[dim] - mean * (first[dim] + shift) - mass * variance)
                gradients[view, 0, k, dim] = np.float32(shift) / np.sqrt(variance * weight)
                gradients[view, 1, k, dim] = spread / (variance * np.sqrt(weight + weight))
        _root(vectors[view], np.float32(power))
    return vectors


@kernel
def _root(vector: Float32, power: np.float32) -> None:
    """Raise a vector to a signed power, and scale it to unit length."""
    energy = np.float32(0)
    for at in range(len(vector)):
        raised = exp(power * log(max(abs(vector[at]), np.float32(1e-30))))
        vector[at] = np.copysign(raised, vector[at]) if vector[at] else np.float32(0)
        energy += vector[at] * vector[at]
    gain = np.float32(1 / max(np.sqrt(energy), 1e-30))
    for at in range(len(vector)):
        vector[at] *= gain


@kernel
def _sums(
    values: Float32,
    point_step: int,
    dim_step: int,
    n_points: int,
    basis: Float32,
    shift: Float32,
    slopes: Float32,
    offsets: Float32,
) -> Float64:
    width, count = slopes.shape
    dims = width // 2
    # Padding to whole vectors adds dimensions that are zero and Gaussians that are impossible.
    projection, densities = _padded(basis, shift, 0.0), _padded(slopes, offsets, -1e30)
    powers = scratch(_BLOCK, width + -width % _RUN)
    posteriors, masses = scratch(_BLOCK, densities.shape[1]), scratch(1, densities.shape[1])
    moments, members = scratch(count, powers.shape[1]), np.empty(count, np.uint64)
    sums = np.zeros((count, width + 1))
    # A literal 1 would make Numba compile `_multiply` a second time.
    adjacent = int(np.int64(1))
    for start in range(0, n_points, _BLOCK):
        size, block = min(_BLOCK, n_points - start), values[start * point_step :]
        if len(basis):
            _multiply(block, point_step, dim_step, size, projection, powers)
        for point in range(size):
            x, squares = powers[point], powers[point, dims:]
            if not len(basis):
                for dim in range(dims):
                    x[dim] = item(block, point * point_step + dim)
            for dim in range(dims):
                squares[dim] = x[dim] * x[dim]
        _multiply(powers.reshape(-1), powers.shape[1], adjacent, size, densities, posteriors)
        _softmax(posteriors, size, masses, members)
        _add_members(powers, posteriors, members, moments)
        if (start // _BLOCK + 1) % _BLOCKS_IN_FLOAT32 == 0 or start + size == n_points:
            for gaussian in range(count):
                for at in range(width):
                    sums[gaussian, at] += moments[gaussian, at]
                    moments[gaussian, at] = 0
                sums[gaussian, width] += masses[0, gaussian]
                masses[0, gaussian] = 0
    return sums


@kernel
def _padded(matrix: Float32, offsets: Float32, spare_offset: float) -> Float32:
    """The matrix above a last row of offsets, widened to whole vectors."""
    rows, columns = matrix.shape
    padded = scratch(rows + 1, columns + -columns % WIDE)
    for row in range(rows):
        for column in range(columns):
            padded[row, column] = matrix[row, column]
    for column in range(padded.shape[1]):
        padded[rows, column] = offsets[column] if column < len(offsets) else spare_offset
    return padded


@kernel
def _multiply(
    points: Float32, point_step: int, dim_step: int, size: int, affine: Float32, out: Float32
) -> None:
    """Put `size` strided points times a `_padded` matrix, plus its offsets, in the rows of `out`.

    On blocks this small, six rows in registers are faster than BLAS.
    """
    dims, last = len(affine) - 1, (size - 1) * point_step
    for column in range(0, affine.shape[1], WIDE):
        for row in range(0, size, 6):
            p = row * point_step
            q, r = min(p + point_step, last), min(p + 2 * point_step, last)
            s, t = min(p + 3 * point_step, last), min(p + 4 * point_step, last)
            u = min(p + 5 * point_step, last)
            a = b = c = d = e = f = load(affine, (dims, column), WIDE)
            for dim in range(dims):
                weights, at = load(affine, (dim, column), WIDE), dim * dim_step
                a += weights * item(points, p + at)
                b += weights * item(points, q + at)
                c += weights * item(points, r + at)
                d += weights * item(points, s + at)
                e += weights * item(points, t + at)
                f += weights * item(points, u + at)
            store(out, (row, column), a)
            store(out, (row + 1, column), b)
            store(out, (row + 2, column), c)
            store(out, (row + 3, column), d)
            store(out, (row + 4, column), e)
            store(out, (row + 5, column), f)


@kernel
def _softmax(logits: Float32, size: int, masses: Float32, members: np.ndarray) -> None:
    """Turn rows of log densities into posteriors, and add those to `masses`.

    Bit p of `members[g]` tells whether point p has a share in Gaussian g.
    """
    lanes = range(0, logits.shape[1], LANES)
    for point in range(size):
        peaks = full(-1e38, LANES)
        for at in lanes:
            peaks = maximum(peaks, load(logits, (point, at), LANES))
        peak = largest(peaks)
        for at in lanes:
            store(logits, (point, at), load(logits, (point, at), LANES) - peak)
    flat, bar = logits.reshape(-1), np.float32(NEGLIGIBLE)
    for at in range(size * logits.shape[1]):
        likelihood = exp(max(flat[at], bar))
        flat[at] = likelihood if flat[at] >= bar else np.float32(0)
    for point in range(size):
        evidence = full(0, LANES)
        for at in lanes:
            evidence += load(logits, (point, at), LANES)
        gain = np.float32(1) / total(evidence)
        for at in lanes:
            shares = load(logits, (point, at), LANES) * gain
            store(logits, (point, at), shares)
            store(masses, (0, at), load(masses, (0, at), LANES) + shares)
    members[:] = 0
    for point in range(size):
        for gaussian in range(len(members)):
            members[gaussian] |= np.uint64(logits[point, gaussian] > 0) << np.uint64(point)


@kernel
def _add_members(
    powers: Float32, posteriors: Float32, members: np.ndarray, moments: Float32
) -> None:
    """Add each Gaussian's few members to its moments, in proportion to their posteriors."""
    for gaussian in range(len(members)):
        for at in range(0, powers.shape[1], _RUN):
            sums, left = load(moments, (gaussian, at), _RUN), members[gaussian]
            while left:
                point = trailing_zeros(left)
                sums += load(powers, (point, at), _RUN) * item(posteriors, (point, gaussian))
                left &= left - np.uint64(1)
            store(moments, (gaussian, at), sums)
