"""Sorted rings, the rotation-invariant vectors behind sorted random projections."""

from functools import cache
from typing import Annotated, Literal

import numpy as np
from msgspec import Meta

from textons._backends import operations, portable
from textons._core.types import Float32, Float64, Int32, Size
from textons._kernels.rings import RingPlan, Value
from textons.descriptors.base import Descriptor, weber
from textons.descriptors.patches import Width, half_width

Variant = Literal["global", "square", "circular", "radial-diff", "angular-diff"]

# Keeps the noise of a flat patch from being amplified.
_FLOOR = 0.01


def ring_offsets(radius: float, points: int) -> Float64:
    """`(points, 2)` row and column offsets, anticlockwise from the right."""
    angles = 2 * np.pi * np.arange(points) / points
    return np.asarray(radius * np.column_stack([-np.sin(angles), np.cos(angles)])).round(12)


@portable
class SortedRings(Descriptor, tag="sorted-rings"):
    """Pixels or differences around a point, sorted within each ring so as to ignore rotation.

    `global` sorts the whole patch and `square` each square ring. The others take 8r bilinear
    samples on the circle of radius r: `circular` as they are, `radial-diff` less the sample one
    pixel further in, `angular-diff` less the sample before. Those without differences start with
    the centre pixel.

    Parameters
    ----------
    variants : tuple of {"global", "square", "circular", "radial-diff", "angular-diff"}
        The values of several variants are concatenated.
    width : int
        The side of the patch, which is odd.
    max_samples : int, optional
        The most samples on one circle.
    normalise : bool
        Whether to rescale each descriptor v: by `weber`, or to v / (‖v‖ + 0.01) if `relative`.
    relative : bool
        Whether to subtract their mean from the values that are not differences. With `normalise`,
        local brightness and contrast then do not count.

    References
    ----------
    Liu, Fieguth and Kuang (2011), on sorted random projections.

    Examples
    --------
    >>> tile = np.array([[8, 7, 6], [1, 0, 5], [2, 3, 4]], np.float32)
    >>> SortedRings(("square",), width=3, normalise=False).describe(tile).values.tolist()
    [[0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0]]
    """

    variants: Annotated[tuple[Variant, ...], Meta(min_length=1)] = ("circular",)
    width: Width = 13
    max_samples: Size | None = None
    normalise: bool = True
    relative: bool = False

    @property
    def margin(self) -> int:
        return half_width(self.width)

    def on_grid(self, tile: Float32, grid: Int32, stride: int) -> Float32:
        plan = _plan(tuple(self.variants), self.margin, self.max_samples)
        values = operations.sorted_rings(tile, plan, stride)
        if self.relative:
            return operations.relative(values, plan.levels, _FLOOR if self.normalise else 0.0)
        return weber(values) if self.normalise else values


@cache
def _plan(variants: tuple[Variant, ...], radius: int, max_samples: int | None) -> RingPlan:
    groups = [group for variant in variants for group in _groups(variant, radius, max_samples)]
    return RingPlan(groups, radius)


def _groups(variant: Variant, radius: int, max_samples: int | None) -> list[list[Value]]:
    """A variant's values, in the groups that are sorted together."""
    groups: list[list[Value]] = [] if variant.endswith("-diff") else [[((0, 0), None)]]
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
