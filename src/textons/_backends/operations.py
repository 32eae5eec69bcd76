"""What each operation computes, and how the CPU does it for one picture.

`torch_operations` has a namesake of each. Descriptors are `(points, dims)` in either memory
order, row by row over the grid of every `stride`-th pixel whose neighbourhood fits the tile.
"""

from typing import TypeVar

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from textons._backends.convolution import FilterBank
from textons._backends.stack import operation
from textons._core.types import Bools, Float32, Float64, Int32
from textons._kernels import mixture, sift
from textons._kernels.atom_tree import AtomTree, search_tree
from textons._kernels.maxima import keep_strongest
from textons._kernels.nearest import nearest_atoms
from textons._kernels.rescaling import FLAT, make_relative, rescaled, scale_by_weber
from textons._kernels.ridge_codes import ridge_code_sums
from textons._kernels.rings import RingPlan, sorted_differences

Array = TypeVar("Array", Float32, Float64)

# Once glibc has freed a block this large, it stops handing a thread's buffers back to the system
# after each picture. Faulting them in again would slow the filter banks by a sixth.
np.empty(2**24, np.uint8)

# Pixels


@operation
def contiguous(pixels: Float32) -> Float32:
    """The pixels as kernels take them."""
    return np.ascontiguousarray(pixels, np.float32)


@operation
def converted(pixels: Float32) -> Float32:
    """Grey pixels as RGB, or RGB pixels as luma."""
    conversion = cv2.COLOR_GRAY2RGB if pixels.ndim == 2 else cv2.COLOR_RGB2GRAY
    return np.asarray(cv2.cvtColor(pixels, conversion), np.float32)


@operation
def mirrored(pixels: Float32, margin: int) -> Float32:
    """The pixels inside a border that reflects them, the outermost included."""
    padded = cv2.copyMakeBorder(pixels, margin, margin, margin, margin, cv2.BORDER_REFLECT)
    return np.asarray(padded, np.float32)


@operation
def resized(pixels: Float32, shape: tuple[int, int], enlarging: bool) -> Float32:
    """Bicubic interpolation if `enlarging`, and otherwise each new pixel's mean over its area."""
    method = cv2.INTER_CUBIC if enlarging else cv2.INTER_AREA
    return np.asarray(cv2.resize(pixels, shape[::-1], interpolation=method), np.float32)


@operation
def moments(grey: Float32, mask: Bools | None) -> Float64:
    """The number of pixels inside the mask, their sum and the sum of their squares."""
    count = grey.size if mask is None else np.count_nonzero(mask)
    found = cv2.meanStdDev(grey, mask=None if mask is None else mask.view(np.uint8))
    mean, deviation = found[0].item(), found[1].item()
    return np.array([count, count * mean, count * (deviation**2 + mean**2)])


@operation
def standardised(grey: Float32, sums: Float64) -> Float32:
    """Less the mean and over the deviation that these `moments` give; zeros if that is `FLAT`."""
    count, total, squares = sums.tolist()
    mean = total / count
    deviation = max(squares / count - mean**2, 0) ** 0.5
    return rescaled(
        np.ascontiguousarray(grey), mean, 1 / deviation if deviation > FLAT * abs(mean) else 0.0
    )


# Descriptors


@operation
def patches(tile: Float32, width: int, stride: int) -> Float32:
    """Squares of pixels, row by row."""
    windows = sliding_window_view(tile, (width, width))[::stride, ::stride]
    return np.array(windows.transpose(2, 3, 0, 1), order="C").reshape(width**2, -1).T


@operation
def sorted_rings(tile: Float32, plan: RingPlan, stride: int) -> Float32:
    """The values of a plan, sorted within each of its groups."""
    rows, columns = (len(range(2 * plan.margin, side, stride)) for side in tile.shape)
    # NumPy asks for huge pages, which Numba does not.
    planes = np.empty((len(plan.differences), rows * columns), np.float32)
    tables = plan.corners, plan.weights, plan.differences, plan.runs, plan.exchanges
    sorted_differences(tile, plan.margin, stride, *tables, planes)
    return planes.T


@operation
def maximum_responses(tile: Float32, bank: FilterBank, group: int, stride: int) -> Float32:
    """The largest magnitude in each even `group` of real filters, then the last two's responses."""
    count, side = bank.filters.shape[:2]
    rows, columns = (length - side + 1 for length in tile.shape)
    planes = np.zeros((count // group + 2, rows, columns), np.float32)
    for pair, response in enumerate(bank.responses(tile)):
        if 2 * pair < count - 2:
            keep_strongest(response.reshape(len(response), -1), planes[2 * pair // group])
        else:
            planes[-2:] = response[:rows, :columns].transpose(2, 0, 1)
    return planes[:, ::stride, ::stride].reshape(len(planes), -1).T


@operation
def orientation_maps(tile: Float32, triangle: Float32) -> Float32:
    """Smoothed gradient strength in 16 directions, in a layout that `sift_descriptors` reads."""
    return sift.orientation_maps(tile, triangle)


@operation
def sift_descriptors(
    maps: Float32, positions: Int32, cells: Int32, window: Int32, weights: Float32
) -> Float32:
    """Root SIFT from the 16 offsets in `cells`, at the angle that is strongest in `window`."""
    return sift.sift_descriptors(maps, positions, cells, window, weights)


@operation
def local_moments(tile: Float32, mixing: Float32, radius: int, stride: int) -> Float32:
    """The means, then the deviations, of three mixtures of the colours in squares."""
    colours = cv2.transform(tile, mixing)
    inside = slice(radius, -radius, stride)
    means, squares = (
        cv2.blur(power, (2 * radius + 1,) * 2)[inside, inside].reshape(-1, 3)
        for power in (colours, colours * colours)
    )
    return np.hstack([means, np.sqrt(np.maximum(squares - means * means, 0))], dtype=np.float32)


@operation
def projected(values: Float32, matrix: Float32) -> Float32:
    """The matrix times each descriptor."""
    return (matrix @ values.T).T


@operation
def weber(values: Float32) -> Float32:
    """Each descriptor v at the length ln(1 + ‖v‖ / 0.03), in place."""
    planes = np.ascontiguousarray(values.T, np.float32)
    scale_by_weber(planes)
    values[:] = planes.T
    return values


@operation
def relative(values: Float32, levels: Float32, floor: float) -> Float32:
    """Each descriptor's `levels` less their mean; then v / (‖v‖ + `floor`), unless that is 0."""
    planes = np.ascontiguousarray(values.T, np.float32)
    make_relative(planes, levels, floor)
    return planes.T


# Encodings


@operation
def nearest_textons(values: Float32, atoms: Float32, tree: AtomTree | None) -> Int32:
    """The row of each descriptor's nearest atom. A tree of the atoms only speeds the search."""
    return nearest_atoms(values, atoms) if tree is None else search_tree(values, tree)


@operation
def counts(labels: Int32, size: int) -> Float64:
    """How often each of `size` labels occurs."""
    return np.bincount(labels, minlength=size).astype(np.float64)


@operation
def ridge_sums(
    values: Float32, atoms: Float32, projector: Float32, n_kept: int, penalty: float
) -> Float64:
    """The coefficient and residual sums `(2, textons)` of `TwoStageRidge`."""
    planes = np.ascontiguousarray(values.T, np.float32)
    return ridge_code_sums(planes, atoms, projector, n_kept, float(penalty))


@operation
def mixture_sums(
    values: Float32, slopes: Float32, offsets: Float32, axes: tuple[Float32, Float32]
) -> Float64:
    """Each Gaussian's Σγ·x, Σγ·x² and Σγ, for x = `values @ basis + shift` and posteriors γ."""
    return mixture.mixture_sums(values, slopes, offsets, axes)


@operation
def fisher_vectors(
    sums: Float64, weights: Float32, means: Float32, variances: Float32, power: float
) -> Float32:
    """The `FisherVector` of each of several `mixture_sums`."""
    return mixture.fisher_vectors(sums, weights, means, variances, float(power))


@operation
def as_sums(sums: Float64) -> Float64:
    """In float64, to which many tiles can be added without loss."""
    return np.asarray(sums, np.float64)


@operation
def histograms(sums: Float64) -> Float32:
    """Each row of sums, or the only one, scaled to a total of 1."""
    rows = np.atleast_2d(sums)
    return np.asarray(rows / np.maximum(rows.sum(axis=1, keepdims=True), 1e-30), np.float32)


@operation
def stacked(*arrays: Array) -> Array:
    """Arrays of one shape, along a new first axis."""
    # NumPy would let go of the GIL for each, and wait longer to get it back than it copied.
    first = np.asarray(arrays[0])
    joined = bytearray().join(np.ascontiguousarray(array, first.dtype).data for array in arrays)
    return np.frombuffer(joined, first.dtype).reshape(len(arrays), *first.shape)
