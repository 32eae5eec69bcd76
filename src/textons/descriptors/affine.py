"""Affine adaptation (Lindeberg and Gårding 1997)."""

from functools import cache

import numpy as np

from textons._core.types import Float32
from textons._kernels.regions import adapt_once
from textons.descriptors.scale_space import Ellipses, ScaleSpace

#: The scale of the derivatives in a second-moment matrix, as a share of its window's.
DERIVATIVE_SCALE = 0.7

_RADIUS, _WIDTH = 4.0, 17
_WINDOW_RADIUS = 2.5
_ITERATIONS = 10


def adapt_shapes(space: ScaleSpace, regions: Ellipses) -> Ellipses:
    """Reshape interest regions until the second-moment matrix is isotropic in each one's frame.

    Each step multiplies a shape by the inverse square root of that matrix, at determinant 1. It
    stops at an eigenvalue ratio above 0.95, or after ten steps.

    Parameters
    ----------
    space : ScaleSpace
        The picture.
    regions : Ellipses
        What a detector found in it.

    Returns
    -------
    Ellipses
        The same centres `(n, 2)` and scales `(n,)`, with new shapes `(n, 2, 2)`. Interest regions
        whose axis ratio passes 6 are dropped.

    References
    ----------
    Lindeberg and Gårding (1997), on shape-adapted smoothing.

    Examples
    --------
    >>> from textons.descriptors import LaplacianBlobs, ScaleSpace
    >>> y, x = np.mgrid[-30:31, -30:31]
    >>> space = ScaleSpace(np.exp(-(y**2) / 18 - x**2 / 72, dtype=np.float32))  # a wide spot
    >>> (shape,) = adapt_shapes(space, LaplacianBlobs(max_regions=1).detect(space)).shapes
    >>> bool(shape[1, 1] > 1 > shape[0, 0])
    True
    """
    regions = regions._replace(shapes=np.array(regions.shapes, np.float64, order="C"))
    active, kept = np.arange(len(regions.scales)), np.ones(len(regions.scales), bool)
    for _ in range(_ITERATIONS):
        if not len(active):
            break
        patches = space.patches(regions.take(active), _RADIUS, _WIDTH).reshape(-1, _WIDTH**2)
        active = adapt_once(patches @ _weighted_derivatives(), regions.shapes, active, kept)
    return regions.take(kept)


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
