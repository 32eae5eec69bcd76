"""How much two pictures still differ in their broad creases, once their fine detail is lined up.

A pattern on both pictures can decide the signs of the fine detail, and the pose with them. At that
pose it cancels in their difference, and two strangers' skin is left as unlike as ever. So this
measure grows with contrast, where a correlation would be taken in by the pattern.
"""

from typing import TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

from textons._core.types import Bools, Float32

SIDE = 32
Coarse: TypeAlias = NDArray[np.float16]

#: At 2 a pattern would cancel exactly, but a hairy hand would differ too much from itself.
_CONTRAST_POWER = 1.3
_CELLS, _LEAST_CELLS = 8, 8
_PLACES = np.indices((SIDE, SIDE), np.float32).T
_OUT_OF_VIEW = (np.nan,) * 4


def coarse_of(grey: Float32, inside: Bools) -> Coarse:
    """Waves of about a fifth of the side, in per cent of the brightness. NaN where masked."""
    size = SIDE, SIDE
    smooth = cv2.GaussianBlur(grey, (0, 0), 0.55 * len(grey) / SIDE)
    band = cv2.resize(smooth, size, interpolation=cv2.INTER_AREA)
    light = float(np.abs(band).mean()) + 1e-30
    for sigma in (1.55, 1.8):
        band = band - cv2.GaussianBlur(band, (0, 0), sigma)
    shown = cv2.resize(inside.astype(np.float32), size, interpolation=cv2.INTER_AREA) > 0.99
    return np.where(shown, band / light * 100, np.nan).astype(np.float16)


def difference(probe: Coarse, reference: Coarse, degrees: float, shifts: Float32) -> float:
    """One less the correlation, times a power of the contrast. Infinite if too little overlaps.

    It is the mean of the middle half of 64 cells, which leaves out both a hair and a shared stamp.
    `shifts` is a grid of how far across and down, in sides, the probe lies from the reference
    once that is turned by `degrees`.
    """
    size = SIDE, SIDE
    places = _PLACES + SIDE * cv2.resize(cv2.GaussianBlur(shifts, (0, 0), 0.6), size)
    turn = cv2.getRotationMatrix2D(((SIDE - 1) / 2,) * 2, degrees, 1)
    first = cv2.remap(
        probe.astype(np.float32), places, None, cv2.INTER_LINEAR, borderValue=_OUT_OF_VIEW
    )
    second = cv2.warpAffine(reference.astype(np.float32), turn, size, borderValue=_OUT_OF_VIEW)
    both = np.isfinite(first) & np.isfinite(second)
    first, second = np.where(both, first, 0), np.where(both, second, 0)
    products = np.dstack([first * first, second * second, first * second, both])
    cells = cv2.resize(products, (_CELLS, _CELLS), interpolation=cv2.INTER_AREA).reshape(-1, 4)
    cells = cells[(cells[:, 3] > 0.5) & (cells[:, 0] * cells[:, 1] > 0)]
    if len(cells) < _LEAST_CELLS:
        return np.inf
    own, other, shared, _ = (cells / cells[:, 3:]).T
    energies = np.sqrt(own * other)
    unlike = np.sort((1 - shared / energies).clip(1e-6) * energies ** (_CONTRAST_POWER / 2))
    return float(unlike[len(unlike) // 4 : -(len(unlike) // 4)].mean())
