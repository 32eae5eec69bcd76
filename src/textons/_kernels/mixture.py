"""The sufficient statistics of a diagonal Gaussian mixture."""

import numpy as np

from textons._core.jit import kernel
from textons._core.types import Float32, Float64
from textons._kernels.blocks import scratch
from textons._kernels.simd import LANES, full, item, largest, load, maximum, store

# A Gaussian this much less likely than a point's best one is skipped.
_NEGLIGIBLE = float(np.log(1e-4))


def log_densities(weights: Float32, means: Float32, variances: Float32) -> tuple[Float32, Float32]:
    """The slopes and offsets that turn [x, x²] into each Gaussian's weighted log density."""
    count, dims = means.shape
    # Padding to whole vectors adds dimensions that are zero and Gaussians that are impossible.
    lanes, width = count + -count % LANES, 2 * dims + -2 * dims % LANES
    slopes, offsets = np.zeros((width, lanes), np.float32), np.full(lanes, -1e30, np.float32)
    slopes[:dims, :count] = (means / variances).T
    slopes[dims : 2 * dims, :count] = (-0.5 / variances).T
    offsets[:count] = np.log(weights) - (means**2 / variances + np.log(variances)).sum(axis=1) / 2
    return slopes, offsets


def mixture_sums(points: Float32, count: int, slopes: Float32, offsets: Float32) -> Float64:
    """Σγ·x, Σγ·x² and Σγ side by side, `(count, 2·dims + 1)`, with γ the posteriors."""
    moments, masses = _sums(np.ascontiguousarray(points, np.float32), slopes, offsets)
    return np.column_stack([moments[:count, : 2 * points.shape[1]], masses[:count]])


@kernel
def fisher_gradients(
    sums: Float64, weights: Float32, means: Float32, variances: Float32
) -> Float32:
    """From `mixture_sums`, the gradients in the means and deviations, `(2, gaussians, dims)`."""
    count, dims = means.shape
    gradients = np.empty((2, count, dims), np.float32)
    for k in range(count):
        first, second, mass = sums[k, :dims], sums[k, dims:], sums[k, 2 * dims]
        for dim in range(dims):
            mean, variance = means[k, dim], variances[k, dim]
            shift = first[dim] - mass * mean
            spread = (second[dim] - mean * (first[dim] + shift)) / variance - mass
            gradients[0, k, dim] = shift / np.sqrt(variance * weights[k])
            gradients[1, k, dim] = spread / np.sqrt(2 * weights[k])
    return gradients


@kernel
def _sums(points: Float32, slopes: Float32, offsets: Float32) -> tuple[Float64, Float64]:
    dims, (width, count) = points.shape[1], slopes.shape
    moments, masses = np.zeros((count, width)), np.zeros(count)
    block = 128
    powers, logits = scratch(block, width), scratch(block, count)
    partial = scratch(count, width)
    likely, shares = np.empty(count + 1, np.int64), np.empty(count, np.float32)
    for start in range(0, len(points), block):
        size = min(block, len(points) - start)
        for point in range(size):
            for dim in range(dims):
                powers[point, dim] = item(points, (start + point, dim))
            for dim in range(dims):
                powers[point, np.uint64(dims + dim)] = item(points, (start + point, dim)) ** 2
        np.dot(powers, slopes, logits)
        for point in range(size):
            peaks = full(-1e38, LANES)
            for at in range(0, count, LANES):
                logit = load(logits, (point, at), LANES) + load(offsets, at, LANES)
                store(logits, (point, at), logit)
                peaks = maximum(peaks, logit)
            peak = largest(peaks)
            bar, found = peak + np.float32(_NEGLIGIBLE), 0
            for gaussian in range(count):
                likely[np.uint64(found)] = gaussian
                found += logits[point, gaussian] >= bar
            evidence = np.float32(0)
            for rank in range(found):
                shares[rank] = np.exp(item(logits, (point, likely[rank])) - peak)
                evidence += shares[rank]
            for rank in range(found):
                gaussian, share = likely[rank], shares[rank] / evidence
                masses[gaussian] += share
                for at in range(0, width, LANES):
                    added = load(powers, (point, at), LANES) * share
                    store(partial, (gaussian, at), load(partial, (gaussian, at), LANES) + added)
        # Short float32 runs, summed in float64, keep long images accurate.
        if start // block % 8 == 7 or start + block >= len(points):
            for gaussian in range(count):
                for at in range(width):
                    moments[gaussian, at] += partial[gaussian, at]
                    partial[gaussian, at] = 0
    return moments, masses
