"""Arithmetic on `(planes, rows, columns)` arrays, some of whose positions do not count."""

from math import ceil
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from textons._core.types import Bools, Float32


def reach(sigma: float) -> int:
    """The radius of a `Pool`."""
    return ceil(2 * sigma)


class Pool:
    """Gaussian means over the positions that are `inside`; zero where none is in reach."""

    def __init__(self, inside: Bools, sigma: float) -> None:
        self._taps = cv2.getGaussianKernel(2 * reach(sigma) + 1, sigma, cv2.CV_32F)
        weights = inside.astype(np.float32)
        self._weights = None if inside.all() else weights
        self._scale = 1 / np.maximum(self._blur(weights, np.empty_like(weights)), np.float32(1e-12))

    def __call__(self, planes: NDArray[Any]) -> Float32:
        means = np.empty(planes.shape, np.float32)
        for plane, mean in zip(planes, means, strict=True):
            self._blur(plane if self._weights is None else plane * self._weights, mean)
            mean *= self._scale
        return means

    def _blur(self, plane: NDArray[Any], out: Float32) -> Float32:
        values = plane.astype(np.float32, copy=False)
        cv2.sepFilter2D(values, -1, self._taps, self._taps, out, borderType=cv2.BORDER_CONSTANT)
        return out


def square_maxima(values: NDArray[Any], side: int) -> NDArray[Any]:
    """The largest value in each square of a plane. The last squares may be cut short."""
    maxima = values[::side, ::side].copy()
    for row, column in np.ndindex(side, side):
        part = values[row::side, column::side]
        corner = maxima[: part.shape[0], : part.shape[1]]
        np.maximum(corner, part, out=corner)
    return maxima


def square_means(planes: Float32, inside: Bools, side: int) -> Float32:
    """Each plane's mean over what is inside each square."""
    rows, columns = (-(-length // side) for length in inside.shape)
    padded = np.zeros((rows * side, columns * side), np.float32)

    def shrunk(plane: NDArray[Any]) -> NDArray[Any]:
        np.multiply(plane, inside, out=padded[: inside.shape[0], : inside.shape[1]])
        return cv2.resize(padded, (columns, rows), interpolation=cv2.INTER_AREA)

    shares = np.maximum(shrunk(inside), np.float32(1e-12))
    return np.array([shrunk(plane) / shares for plane in planes], np.float32)


def enlarged(planes: Float32, factor: int, shape: tuple[int, ...]) -> Float32:
    """Bilinear interpolation from squares of `factor` positions back to `shape`."""
    large = np.empty((len(planes), *shape), np.float32)
    for plane, out in zip(planes, large, strict=True):
        out[:] = cv2.resize(plane, None, fx=factor, fy=factor)[: shape[0], : shape[1]]
    return large


def one_hot(labels: NDArray[Any], count: int) -> Float32:
    """For each label from 0, an array that is 1 where `labels` has it."""
    return np.asarray(np.equal.outer(np.arange(count, dtype=labels.dtype), labels), np.float32)


def softmax(scores: Float32) -> Float32:
    """Turn scores into shares of 1 over the planes, in place."""
    scores -= scores.max(axis=0)
    np.exp(scores, out=scores)
    scores /= scores.sum(axis=0)
    return scores
