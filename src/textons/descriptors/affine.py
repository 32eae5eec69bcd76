"""Affine adaptation (Lindeberg and Gårding 1997)."""

from functools import cache

import numpy as np

from textons._core.types import Float32, Float64
from textons.descriptors.scale_space import Ellipses, ScaleSpace

#: The scale of the derivatives in a second-moment matrix, as a share of its window's.
DERIVATIVE_SCALE = 0.7

_RADIUS, _WIDTH = 4.0, 17
_WINDOW_RADIUS = 2.5
_ISOTROPIC = 0.95
_ITERATIONS = 10
_LARGEST_AXIS_RATIO = 6.0
# Keeps the matrix of a flat patch or a straight edge invertible.
_FLOOR = 1e-10


def adapt_shapes(space: ScaleSpace, regions: Ellipses) -> Ellipses:
    """Reshape regions until the second-moment matrix is isotropic in each one's own frame.

    Each step multiplies a shape by the inverse square root of that matrix, at determinant 1. It
    stops at an eigenvalue ratio above 0.95, or after ten steps. Centres and scales stay, and
    regions whose axis ratio passes 6 are dropped.
    """
    regions = regions._replace(shapes=regions.shapes.copy())
    active, kept = np.arange(len(regions.scales)), np.ones(len(regions.scales), bool)
    for _ in range(_ITERATIONS):
        if not len(active):
            break
        moments = second_moments(space, regions.take(active))
        (a, b), (_, c) = moments.transpose(1, 2, 0)
        # With determinant 1, the eigenvalue ratio r satisfies trace = √r + 1/√r.
        unsettled = a + c > _ISOTROPIC**0.5 + _ISOTROPIC**-0.5
        inverse_roots = np.array([[c + 1, -b], [-b, a + 1]]) / np.sqrt(a + c + 2)
        active = active[unsettled]
        regions.shapes[active] @= inverse_roots.transpose(2, 0, 1)[unsettled]
        stretch = (regions.shapes[active] ** 2).sum(axis=(1, 2))
        kept[active] = stretch <= _LARGEST_AXIS_RATIO + 1 / _LARGEST_AXIS_RATIO
        active = active[kept[active]]
    return regions.take(kept)


def second_moments(space: ScaleSpace, regions: Ellipses) -> Float64:
    """`(n, 2, 2)` sums of ∇I·∇Iᵀ under each frame's unit Gaussian, scaled to determinant 1."""
    patches = space.patches(regions, _RADIUS, _WIDTH).reshape(-1, _WIDTH**2)
    down, right = patches @ _weighted_derivatives()
    a, b, c = (
        np.einsum("ij,ij->i", first, second).astype(np.float64)
        for first, second in ((down, down), (down, right), (right, right))
    )
    floor = _FLOOR + 1e-5 * (a + c)
    a, c = a + floor, c + floor
    return np.asarray((np.array([[a, b], [b, c]]) / np.sqrt(a * c - b * b)).transpose(2, 0, 1))


@cache
def _weighted_derivatives() -> Float32:
    """`(2, samples, points)`: Gaussian derivatives times the square root of the window."""
    offsets = np.linspace(-_RADIUS, _RADIUS, _WIDTH)
    gaps = offsets[:, None] - offsets
    smooth = np.exp(-(gaps**2) / (2 * DERIVATIVE_SCALE**2))
    smooth /= smooth.sum(axis=0)
    slope = smooth * (gaps - (smooth * gaps).sum(axis=0))
    squares = (offsets[:, None] ** 2 + offsets**2).ravel()
    filters = np.array([np.kron(slope, smooth), np.kron(smooth, slope)]) * np.exp(-squares / 4)
    # The far tails would be subnormal in float32, which is slow to multiply.
    filters[np.abs(filters) < 1e-12] = 0
    return np.ascontiguousarray(filters[..., squares <= _WINDOW_RADIUS**2], np.float32)
