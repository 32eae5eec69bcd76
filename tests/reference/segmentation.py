"""Plain versions of the arithmetic behind segmentation."""

import numpy as np


def pooled(plane, inside, sigma):
    radius = int(np.ceil(2 * sigma))
    rows, columns = np.indices(plane.shape)
    means = np.zeros(plane.shape)
    for row, column in np.ndindex(plane.shape):
        near = inside & (abs(rows - row) <= radius) & (abs(columns - column) <= radius)
        weights = near * np.exp(-((rows - row) ** 2 + (columns - column) ** 2) / (2 * sigma**2))
        if near.any():
            means[row, column] = (weights * plane).sum() / weights.sum()
    return means


def by_square(function, side, *planes):
    rows, columns = (range(0, length, side) for length in planes[0].shape)
    return np.array(
        [
            [
                function(*(p[top : top + side, left : left + side] for p in planes))
                for left in columns
            ]
            for top in rows
        ]
    )
