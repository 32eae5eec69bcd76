"""Competitive Code, straight from its definition."""

import numpy as np
from scipy import ndimage


def responses(image):
    """`(6, 32, 32)` filter responses of a 128x128 image."""
    kappa = 2.6492
    omega = kappa / 4.6
    y, x = np.mgrid[-17:18, -17:18]
    found = []
    for theta in np.arange(6) * np.pi / 6:
        u, v = x * np.cos(theta) + y * np.sin(theta), -x * np.sin(theta) + y * np.cos(theta)
        wave = np.exp(-(omega**2) * (4 * u**2 + v**2) / (8 * kappa**2)) * np.cos(omega * u)
        found.append(ndimage.correlate(image.astype(float), wave - wave.mean(), mode="reflect"))
    return np.array(found)[:, ::4, ::4]


def distance(a, b, reach):
    a, b = a.reshape(32, 32), np.pad(b.reshape(32, 32), reach, constant_values=-1)
    least = 1.0
    for top, left in np.ndindex(2 * reach + 1, 2 * reach + 1):
        moved = b[top : top + 32, left : left + 32]
        gaps = np.abs(a - moved)[(a >= 0) & (moved >= 0)]
        if len(gaps):
            least = min(least, np.minimum(gaps, 6 - gaps).sum() / (3 * len(gaps)))
    return least
