"""The `operations` in PyTorch, on tensors whose first axis runs over pictures.

Nothing here reads a tensor's values or makes a shape depend on them, either of which would stop
the host until the device has caught up. NumPy arguments are the same for every picture.
"""

from collections.abc import Iterator
from functools import lru_cache
from itertools import groupby

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from textons._backends.convolution import FilterBank, transform_shape
from textons._backends.torch_device import constant
from textons._core.types import Bools, Float32, Int32, Int64
from textons._kernels import sift
from textons._kernels.mixture import NEGLIGIBLE
from textons._kernels.rescaling import FLAT, WEBER_LENGTH
from textons._kernels.ridge_codes import TINY, ZERO
from textons._kernels.rings import RingPlan

# The most values in a table of points against textons.
_TABLE_SIZE = 2**26

_LUMA = np.array([0.299, 0.587, 0.114])
_TURNS = 2 * np.pi * np.arange(sift.ORIENTATIONS) / sift.ORIENTATIONS
# From a gradient's two parts and its length, to its strength in each orientation.
_DIRECTIONS = np.column_stack([np.cos(_TURNS), np.sin(_TURNS), np.full(len(_TURNS), -sift.LOBE)])


def taken(values: Tensor, rows: Int64) -> Tensor:
    return values.index_select(1, constant(rows, values))


# Pixels


def contiguous(pixels: Tensor) -> Tensor:
    return pixels


def converted(pixels: Tensor) -> Tensor:
    if pixels.ndim == 3:
        return pixels[..., None].expand(-1, -1, -1, 3)
    return (pixels * constant(_LUMA, pixels)).sum(-1)


def mirrored(pixels: Tensor, margin: int) -> Tensor:
    for axis in 1, 2:
        sources = np.pad(np.arange(pixels.shape[axis]), margin, "symmetric")
        pixels = pixels.index_select(axis, constant(sources, pixels))
    return pixels


def resized(pixels: Tensor, shape: tuple[int, int], enlarging: bool) -> Tensor:
    if enlarging:
        planes = pixels.reshape(*pixels.shape[:3], -1).movedim(3, 1).contiguous()
        larger = functional.interpolate(planes, shape, mode="bicubic").movedim(1, 3)
        return larger if pixels.ndim == 4 else larger[..., 0]
    # PyTorch's own area mode counts a partly covered pixel in full.
    for axis, length in enumerate(shape, 1):
        sources, shares = (constant(part, pixels) for part in _covered(pixels.shape[axis], length))
        covered = pixels.movedim(axis, -1)[..., sources]
        pixels = (covered * shares).sum(-1).movedim(-1, axis)
    return pixels


@lru_cache(256)
def _covered(old: int, new: int) -> tuple[Int64, Float32]:
    """The old pixels that each new one covers, and their shares in it, both `(new, most)`."""
    starts, width = np.arange(new)[:, None] * old / new, old / new
    sources = starts.astype(np.int64) + np.arange(int(np.ceil(width)) + 1)
    overlaps = np.minimum(sources + 1, starts + width) - np.maximum(sources, starts)
    # Like OpenCV, leave out slivers.
    return np.minimum(sources, old - 1), np.where(overlaps > 1e-3, overlaps / width, 0)


def moments(grey: Tensor, mask: Bools | None) -> Tensor:
    values = grey.flatten(1) if mask is None else taken(grey.flatten(1), np.flatnonzero(mask))
    variance, mean = torch.stack(torch.var_mean(values, 1, correction=0)).double()
    return torch.stack([torch.ones_like(mean), mean, variance + mean**2], 1) * values.shape[1]


def standardised(grey: Tensor, sums: Tensor) -> Tensor:
    _, mean, square = (sums / sums[:, :1]).T[..., None, None]
    deviation = (square - mean**2).sqrt()
    gain = deviation.reciprocal().masked_fill_(~(deviation > FLAT * mean.abs()), 0)
    return (grey - mean.float()).mul_(gain.float())


# Descriptors


def patches(tile: Tensor, width: int, stride: int) -> Tensor:
    windows = tile.unfold(1, width, stride).unfold(2, width, stride)
    return windows.clone(memory_format=torch.contiguous_format).view(len(tile), -1, width**2)


def sorted_rings(tile: Tensor, plan: RingPlan, stride: int) -> Tensor:
    values = projected(patches(tile, 2 * plan.margin + 1, stride), plan.matrix)
    start = 0
    # Neighbouring groups of one length are sorted in one call.
    for length, equals in groupby(plan.lengths):
        size = length * len(list(equals))
        groups = values.narrow(2, start, size).unflatten(2, (-1, length))
        groups.copy_(groups.sort().values)
        start += size
    return values


def maximum_responses(tile: Tensor, bank: FilterBank, group: int, stride: int) -> Tensor:
    shape, edge = transform_shape(tile.shape[1:]), bank.filters.shape[1] - 1
    image = torch.fft.rfft2(tile, shape)[:, None]
    planes = []
    for spectra in torch.fft.rfft2(constant(bank.filters, tile), shape).split(group):
        responses = torch.fft.irfft2(image * spectra, shape)
        valid = responses[..., edge : tile.shape[1] : stride, edge : tile.shape[2] : stride]
        planes.append(valid.abs().amax(1, keepdim=True) if len(spectra) == group else valid)
    return torch.cat(planes, 1).flatten(2).mT


def orientation_maps(tile: Tensor, triangle: Float32) -> Tensor:
    right, down = tile[:, 1:-1, 2:] - tile[:, 1:-1, :-2], tile[:, 2:, 1:-1] - tile[:, :-2, 1:-1]
    gradients = torch.stack([right, down, torch.hypot(right, down)], 1).flatten(2)
    directions = constant(_DIRECTIONS, tile).expand(len(tile), -1, -1)
    maps = torch.bmm(directions, gradients).relu_().unflatten(2, right.shape[1:])
    taps = constant(triangle, tile).repeat(sift.ORIENTATIONS, 1, 1, 1)
    # The padding puts each pixel back at its place in the tile.
    cell = (len(triangle) + 1) // 2
    maps = functional.conv2d(maps, taps, padding=(0, cell), groups=len(taps))
    maps = functional.conv2d(
        maps, taps.view(len(taps), 1, -1, 1), padding=(cell, 0), groups=len(taps)
    )
    return maps.movedim(1, 3).contiguous()


def sift_descriptors(
    maps: Tensor, positions: Int32, cells: Int32, window: Int32, weights: Float32
) -> Tensor:
    def flat(places: Int32) -> Tensor:
        rows, columns = constant(places, maps).unbind(-1)
        return torch.add(columns, rows, alpha=maps.shape[2])

    centres, strengths = flat(positions)[:, None], maps.flatten(1, 2)
    if len(cells) == 1:
        bins = _read(strengths[..., ::2], centres + flat(cells)[0])
    else:
        angles = _peaks(_summed(strengths, centres + flat(window), constant(weights, maps)))
        bins = _turned(_read(strengths, centres + flat(cells)[angles]), angles)
    values = bins.flatten(2)
    # A convolution may round a zero to just below it.
    return (values / (values.sum(2, keepdim=True) + sift.FLOOR)).relu_().sqrt_()


def _read(strengths: Tensor, places: Tensor) -> Tensor:
    """The `(pictures, points, offsets, bins)` strengths at `(…, points, offsets)` pixels."""
    index = places.flatten(-2)[..., None].expand(len(strengths), -1, strengths.shape[2])
    return strengths.gather(1, index).unflatten(1, places.shape[-2:])


def _summed(strengths: Tensor, places: Tensor, weights: Tensor) -> Tensor:
    """The weighted sum of `_read` over the offsets, without ever holding its terms."""
    starts = torch.arange(len(strengths), device=places.device) * strengths.shape[1]
    bags = (starts[:, None, None] + places).flatten(0, 1)
    sums = functional.embedding_bag(
        bags, strengths.flatten(0, 1), mode="sum", per_sample_weights=weights.expand_as(bags)
    )
    return sums.unflatten(0, (len(strengths), -1))


def _peaks(strengths: Tensor) -> Tensor:
    """The one of `sift.ANGLES` at the top of a parabola through the strongest orientation."""
    last = sift.ORIENTATIONS - 1
    best = last - strengths.flip(-1).argmax(-1, keepdim=True)
    around = (best + torch.arange(-1, 2, device=best.device)) & last
    before, peak, after = strengths.gather(-1, around).unbind(-1)
    vertex = best[..., 0] + (after - before) / (2 * (2 * peak - before - after) + 1e-20)
    return (sift.STEPS * vertex).round_().long() % sift.ANGLES


def _turned(cells: Tensor, angles: Tensor) -> Tensor:
    """Every other orientation of each cell, starting from its point's angle."""
    angles = angles[..., None, None]
    firsts = angles // sift.STEPS + torch.arange(0, sift.ORIENTATIONS, 2, device=cells.device)
    below, above = (
        cells.gather(3, (bins % sift.ORIENTATIONS).expand(*cells.shape[:3], -1))
        for bins in (firsts, firsts + 1)
    )
    return below.lerp_(above, (angles % sift.STEPS).float() / sift.STEPS)


def local_moments(tile: Tensor, mixing: Float32, radius: int, stride: int) -> Tensor:
    colours = projected(tile, mixing).movedim(3, 1)
    powers = torch.cat([colours, colours**2], 1)
    means, squares = functional.avg_pool2d(powers, 2 * radius + 1, stride).flatten(2).chunk(2, 1)
    return torch.cat([means, (squares - means**2).relu_().sqrt_()], 1).mT


def projected(values: Tensor, matrix: Float32) -> Tensor:
    return functional.linear(values, constant(matrix, values))


def weber(values: Tensor) -> Tensor:
    lengths = torch.linalg.vector_norm(values, dim=2, keepdim=True)
    return values.mul_(torch.log1p(lengths / WEBER_LENGTH) / lengths.clamp(1e-20))


def relative(values: Tensor, levels: Float32, floor: float) -> Tensor:
    chosen = constant(levels, values)
    values.addcmul_(values @ chosen[:, None], chosen, value=-1 / max(float(levels.sum()), 1))
    if not floor:
        return values
    return values.div_(torch.linalg.vector_norm(values, dim=2, keepdim=True) + floor)


# Encodings


def _runs(values: Tensor, width: int) -> Iterator[Tensor]:
    """The descriptors, in runs of points for which a table of `width` values each is small."""
    yield from values.split(max(_TABLE_SIZE // (len(values) * width), 1), 1)


def nearest_textons(values: Tensor, atoms: Float32, tree: object) -> Tensor:
    textons = constant(atoms, values)
    offsets = textons.square().sum(1) / -2
    # Nearest is where x·atom − ‖atom‖² / 2 is largest.
    runs = _runs(values, len(atoms))
    return torch.cat(
        [functional.linear(run.contiguous(), textons, offsets).argmax(2) for run in runs], 1
    )


def counts(labels: Tensor, size: int) -> Tensor:
    totals = labels.new_zeros((len(labels), size))
    return totals.scatter_add_(1, labels, torch.ones_like(labels)).double()


def ridge_sums(
    values: Tensor, atoms: Float32, projector: Float32, n_kept: int, penalty: float
) -> Tensor:
    sums = values.new_zeros((len(values), 2, len(atoms)), dtype=torch.float64)
    for run in _runs(values, max(len(atoms), n_kept * max(atoms.shape[1], n_kept + 1))):
        labels = _largest(projected(run, projector)[..., : len(atoms)], n_kept)
        chosen, points = constant(atoms, run)[labels], run[:, :, None]
        codes = _ridge_codes(chosen, points, penalty)
        errors = (points - codes[..., None] * chosen).square_().sum(3)
        shares = torch.stack([codes.abs(), (errors + TINY).rsqrt_()], 1)
        shares /= shares.sum(3, keepdim=True) + TINY
        shares *= run.square().sum(2)[:, None, :, None] > ZERO
        sums.scatter_add_(
            2, labels.flatten(1)[:, None].expand(-1, 2, -1), shares.flatten(2).double()
        )
    return sums


def _largest(codes: Tensor, count: int) -> Tensor:
    """The atoms of largest magnitude. Numbers replace low bits, to break ties as the CPU does."""
    low_bits = (1 << codes.shape[-1].bit_length()) - 1
    numbers = torch.arange(codes.shape[-1], dtype=torch.int32, device=codes.device)
    keys = (codes.view(torch.int32) & (0x7FFFFFFF & ~low_bits)).bitwise_or_(numbers)
    return keys.topk(count, sorted=False).indices


def _ridge_codes(chosen: Tensor, points: Tensor, penalty: float) -> Tensor:
    """θ = (ΦᵀΦ + λI)⁻¹Φᵀy, by an elimination that needs no pivoting and cannot fail."""
    system = chosen @ torch.cat([chosen, points], 2).mT
    system.diagonal(0, 2, 3).add_(penalty)
    for k in range(chosen.shape[2]):
        row = system[:, :, k] / system[:, :, k, k, None].clamp(penalty)
        system = torch.addcmul(system, system[..., k, None], row[:, :, None], value=-1)
        system[:, :, k] = row
    return system[..., -1]


def mixture_sums(
    values: Tensor, slopes: Float32, offsets: Float32, axes: tuple[Float32, Float32]
) -> Tensor:
    basis, shift, weights, biases = (constant(part, values) for part in (*axes, slopes, offsets))
    sums = values.new_zeros((len(values), len(offsets), len(slopes) + 1), dtype=torch.float64)
    for run in _runs(values, max(slopes.shape)):
        points = functional.linear(run.contiguous(), basis.T, shift)
        powers = torch.cat([points, points.square()], 2)
        logits = functional.linear(powers, weights.T, biases)
        unlikely = logits < logits.amax(2, keepdim=True) + NEGLIGIBLE
        posteriors = logits.masked_fill_(unlikely, -torch.inf).softmax(2)
        sums += torch.cat([posteriors.mT @ powers, posteriors.sum(1)[..., None]], 2)
    return sums


def fisher_vectors(
    sums: Tensor, weights: Float32, means: Float32, variances: Float32, power: float
) -> Tensor:
    weight, mean, variance = (constant(part, sums) for part in (weights, means, variances))
    first, second, mass = sums.split(means.shape[1], -1)
    shift = first - mass * mean
    spread = second - mean * (first + shift) - mass * variance
    scales = torch.stack([variance, 2 * variance.square()]) * weight[:, None]
    gradients = (torch.stack([shift, spread], 2).float() * scales.rsqrt()).flatten(2)
    return functional.normalize(gradients.sign() * gradients.abs().pow_(power), dim=2, eps=1e-30)


def as_sums(sums: Tensor) -> Tensor:
    return sums.double()


def histograms(sums: Tensor) -> Tensor:
    rows = sums.reshape(len(sums), -1, sums.shape[-1])
    return (rows / rows.sum(2, keepdim=True).clamp(1e-30)).float()


def stacked(*arrays: Tensor) -> Tensor:
    return torch.stack(arrays, 1)
