"""Region descriptors and the earth mover's distance, as plainly as they can be written."""

from itertools import product

import numpy as np
from scipy.optimize import linprog


def _samples(patch):
    """Each sample's row and column, and its offset down and right, from -1 to 1."""
    offsets = np.linspace(-1, 1, len(patch))
    return [(r, c, offsets[r], offsets[c]) for r, c in np.ndindex(patch.shape)]


def _gradients(patch):
    """Each inner sample's offset, and its gradient's magnitude and angle."""
    patch = patch.astype(np.float64)
    for r, c, y, x in _samples(patch):
        if min(r, c) > 0 and max(r, c) < len(patch) - 1:
            down, right = patch[r + 1, c] - patch[r - 1, c], patch[r, c + 1] - patch[r, c - 1]
            yield y, x, np.hypot(down, right), np.arctan2(down, right)


def _angle_shares(angle):
    gaps = (angle * 8 / (2 * np.pi) - np.arange(8) + 4) % 8 - 4
    return np.maximum(1 - np.abs(gaps), 0)


def spin(patch, softness=0.1):
    disc = [(np.hypot(y, x), float(patch[r, c])) for r, c, y, x in _samples(patch)]
    radii, values = np.array([sample for sample in disc if sample[0] <= 1 + 1e-9]).T
    values = (values - values.min()) / np.ptp(values)
    centres = (np.arange(10) + 0.5) / 10
    counts = np.array(
        [
            np.exp(-((radii - radius) ** 2 + (values - value) ** 2) / (2 * softness**2)).sum()
            for radius, value in product(centres, centres)
        ]
    ).reshape(10, 10)
    return (counts / counts.sum(axis=1, keepdims=True)).ravel()


def rift(patch):
    counts = np.zeros((4, 8))
    for y, x, magnitude, angle in _gradients(patch):
        ring = int(np.ceil(4 * np.hypot(y, x) - 1e-9)) - 1
        if 0 <= ring < 4:
            counts[ring] += magnitude * _angle_shares(angle - np.arctan2(y, x))
    return counts.ravel() / np.linalg.norm(counts)


def sift(patch):
    counts = np.zeros((4, 4, 8))
    for y, x, magnitude, angle in _gradients(patch):
        y, x = 2.5 * y, 2.5 * x
        weight = magnitude * np.exp(-(x * x + y * y) / (2 * 2**2))
        for row, column in np.ndindex(4, 4):
            share = max(1 - abs(y - row + 1.5), 0) * max(1 - abs(x - column + 1.5), 0)
            counts[row, column] += weight * share * _angle_shares(angle)
    clipped = np.minimum(counts.ravel() / np.linalg.norm(counts), 0.2)
    return clipped / np.linalg.norm(clipped)


def earth_movers(first, second, dims, squared):
    a, b = (row.astype(np.float64).reshape(-1, 1 + dims) for row in (first, second))
    costs = np.linalg.norm(a[:, None, 1:] - b[:, 1:], axis=2) ** (2 if squared else 1)
    sums = np.vstack(
        [np.kron(np.eye(len(a)), np.ones(len(b))), np.kron(np.ones(len(a)), np.eye(len(b)))]
    )
    masses = np.concatenate([a[:, 0] / a[:, 0].sum(), b[:, 0] / b[:, 0].sum()])
    return linprog(costs.ravel(), A_eq=sums, b_eq=masses).fun
