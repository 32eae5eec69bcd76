"""Sorted rings, the rotation-invariant vectors behind sorted random projections."""

from functools import cache
from typing import Annotated, Literal, NamedTuple

import numpy as np
from msgspec import Meta

from textons._core.types import Float32, Float64, Int32, Size
from textons._kernels.rings import REGISTER_LENGTHS, sorted_differences, sorting_network
from textons._kernels.simd import LANES
from textons.descriptors.base import Descriptor, weber
from textons.descriptors.patches import Width, half_width

Variant = Literal["global", "square", "circular", "radial-diff", "angular-diff"]
_Offset = tuple[float, float]
# A value is one sample less another, or less nothing.
_Value = tuple[_Offset, _Offset | None]


def ring_offsets(radius: float, points: int) -> Float64:
    """`(points, 2)` row and column offsets, anticlockwise from the right."""
    angles = 2 * np.pi * np.arange(points) / points
    return np.asarray(radius * np.column_stack([-np.sin(angles), np.cos(angles)])).round(12)


class SortedRings(Descriptor):
    """Pixels or differences around a point, sorted within each ring (Liu, Fieguth and Kuang 2011).

    `global` sorts the whole patch and `square` each square ring. The others take 8r bilinear
    samples on the circle of radius r, or at most `max_samples`: `circular` as they are,
    `radial-diff` less the sample one pixel further in, `angular-diff` less the sample before.
    Those without differences start with the centre pixel. Several variants are concatenated.
    """

    variants: Annotated[tuple[Variant, ...], Meta(min_length=1)] = ("circular",)
    width: Width = 13
    max_samples: Size | None = None
    normalise: bool = True

    @property
    def margin(self) -> int:
        return half_width(self.width)

    def on_grid(self, tile: Float32, grid: Int32, stride: int) -> Float32:
        plan = _plan(tuple(self.variants), self.margin, self.max_samples)
        # With each row's columns regrouped by their remainder, grid neighbours are adjacent.
        run = -(-tile.shape[1] // stride)
        pixels = np.zeros(len(tile) * stride * run + LANES, np.float32)
        regrouped = pixels[:-LANES].reshape(len(tile), stride, run)
        for phase in range(stride):
            columns = tile[:, phase::stride]
            regrouped[:, phase, : columns.shape[1]] = columns
        steps, phases = np.divmod(plan.columns + self.margin, stride)
        taps = (plan.rows * stride + phases) * run + steps
        starts = grid[:, 0, 0] * (stride * run)
        tables = taps, plan.weights, plan.differences, plan.runs, plan.exchanges
        values = sorted_differences(pixels, starts, grid.shape[1], *tables).T
        return weber(values) if self.normalise else values


class _Plan(NamedTuple):
    """The tables of `sorted_differences`, with each sample's four taps as rows and columns."""

    rows: Int32
    columns: Int32
    weights: Float32
    differences: Int32
    runs: Int32
    exchanges: Int32


@cache
def _plan(variants: tuple[Variant, ...], radius: int, max_samples: int | None) -> _Plan:
    groups = [group for variant in variants for group in _groups(variant, radius, max_samples)]
    values = [value for group in groups for value in group]
    offsets = sorted({offset for value in values for offset in value if offset is not None})
    numbers = {offset: number for number, offset in enumerate([*offsets, None])}
    lengths = np.array([len(group) for group in groups])
    runs = np.column_stack([lengths.cumsum() - lengths, lengths])
    usual = np.isin(lengths, REGISTER_LENGTHS)
    exchanges = [
        pair + start for start, size in runs[~usual] for pair in sorting_network(size.item())
    ]
    low, high = np.floor(offsets), np.ceil(offsets)
    down, right = (np.array(offsets) - low).T
    return _Plan(
        np.column_stack([low[:, 0], low[:, 0], high[:, 0], high[:, 0]]).astype(np.int32),
        np.column_stack([low[:, 1], high[:, 1], low[:, 1], high[:, 1]]).astype(np.int32),
        np.column_stack(
            [(1 - down) * (1 - right), (1 - down) * right, down * (1 - right), down * right]
        ).astype(np.float32),
        np.array([[numbers[plus], numbers[minus]] for plus, minus in values], np.int32),
        runs[usual].astype(np.int32),
        np.array(exchanges, np.int32).reshape(-1, 2),
    )


def _groups(variant: Variant, radius: int, max_samples: int | None) -> list[list[_Value]]:
    """A variant's values, in the groups that are sorted together."""
    groups: list[list[_Value]] = [] if variant.endswith("-diff") else [[((0, 0), None)]]
    for r in range(1, radius + 1):
        count = min(8 * r, max_samples or 8 * r)
        ring, inner = (
            [(row, column) for row, column in ring_offsets(size, count)] for size in (r, r - 1)
        )
        if variant == "circular":
            groups.append([(offset, None) for offset in ring])
        elif variant == "radial-diff":
            groups.append(list(zip(ring, inner, strict=True)))
        elif variant == "angular-diff":
            groups.append([(ring[p], ring[p - 1]) for p in range(count)])
        else:
            side = range(-r, r + 1)
            groups.append([((y, x), None) for y in side for x in side if r in (abs(y), abs(x))])
    if variant == "global":
        return [groups[0], [value for group in groups[1:] for value in group]]
    return groups
