"""The Daubechies wavelet transform with four taps, and its leaders."""

import cv2
import numpy as np

from textons._core.types import Float32, Float64

_LOW = (np.array([1, 3, 3, 1]) + 3**0.5 * np.array([1, 1, -1, -1])) / 32**0.5
_HIGH = _LOW[::-1] * [1, -1, 1, -1]


def wavelet_transform(pixels: Float32, levels: int) -> tuple[Float32, list[Float32]]:
    """The approximation, and each level's horizontal, vertical and diagonal details, finest first.

    Every level halves the sides, which must be multiples of 2 ** `levels`. Edges are mirrored.
    """
    details = []
    for _ in range(levels):
        bands = ((_LOW, _HIGH), (_HIGH, _LOW), (_HIGH, _HIGH))
        details.append(np.array([_halved(pixels, across, down) for across, down in bands]))
        pixels = _halved(pixels, _LOW, _LOW)
    return pixels, details


def wavelet_leaders(details: list[Float32]) -> list[Float32]:
    """Each level's largest magnitude over the bands, a 3×3 square and the finer levels beneath."""
    peaks: list[Float32] = []
    for bands in details:
        beneath = [peaks[-1][i::2, j::2] for i in (0, 1) for j in (0, 1)] if peaks else []
        peaks.append(np.max([*np.abs(bands), *beneath], axis=0))
    return [np.asarray(cv2.dilate(peak, np.ones((3, 3), np.uint8)), np.float32) for peak in peaks]


def _halved(pixels: Float32, across: Float64, down: Float64) -> Float32:
    whole = cv2.sepFilter2D(pixels, -1, across, down, anchor=(1, 1), borderType=cv2.BORDER_REFLECT)
    return np.ascontiguousarray(whole[::2, ::2], np.float32)
