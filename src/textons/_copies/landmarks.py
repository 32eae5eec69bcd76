"""Blobs whose descriptions stay the same when a picture is cropped, scaled, turned or mirrored."""

from typing import NamedTuple, TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

from textons._core.types import Bools, Float32

Complex: TypeAlias = NDArray[np.complex64]

#: The Euclidean length of a description, chosen so that its values fit in int8.
FULL_LENGTH = 127

_FINEST_BLUR, _STEP, _LEVELS, _OCTAVES = 1.1, 2 ** (1 / 3), 3, 3
_MOST_BLOBS, _PLAIN_BAND = 120, 2
_ANGLES = 16
# In units of a blob's scale, each with the number of its harmonics that are kept.
_RADII, _HARMONICS = np.array([1.8, 3.2, 4.6]), np.array([3, 5, 7])
_CIRCLES = np.outer(_RADII, np.exp(2j * np.pi * np.arange(_ANGLES) / _ANGLES)).ravel()
_RING, _ORDER = np.nonzero(np.arange(_ANGLES) < _HARMONICS[:, None])
_AROUND = np.ones((3, 3), np.uint8)


class Landmarks(NamedTuple):
    """The blobs of one picture.

    A place is the complex number `x + iy`. A pose is a complex number whose modulus is the blob's
    scale and whose angle is its direction.
    """

    places: Complex
    poses: Complex
    mirrored: Bools
    descriptions: NDArray[np.int8]


def find_landmarks(grey: Float32, zoom: float) -> Landmarks:
    """The extrema of differences of Gaussians, sought in the picture enlarged by `zoom`."""
    level = np.asarray(cv2.resize(grey, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_CUBIC))
    level = cv2.GaussianBlur(level, (0, 0), _FINEST_BLUR)
    places, scales, rings = [], [], []
    for octave in range(_OCTAVES):
        blurred = [level]
        for step in range(_LEVELS + 2):
            added = _FINEST_BLUR * _STEP**step * (_STEP**2 - 1) ** 0.5
            blurred.append(cv2.GaussianBlur(blurred[-1], (0, 0), added))
        bands = np.diff(blurred, axis=0)
        # In an enlarged picture, the first octave is mostly noise.
        place, scale, layer = _blobs(bands, with_plain=2**octave <= zoom * 1.25)
        places.append((place * 2**octave + (0.5 + 0.5j)) / zoom - (0.5 + 0.5j))
        scales.append(scale * 2**octave / zoom)
        rings.append(_rings(bands, place, scale, layer))
        level = np.ascontiguousarray(blurred[_LEVELS][::2, ::2])
    directions, mirrored, descriptions = _upright(np.concatenate(rings))
    poses = np.concatenate(scales) * directions
    return Landmarks(
        np.concatenate(places).astype(np.complex64),
        poses.astype(np.complex64),
        mirrored,
        descriptions,
    )


def _blobs(bands: Float32, with_plain: bool) -> tuple[Complex, Float32, NDArray[np.intp]]:
    """Return the place, scale and band of the strongest extrema whose rings fit in the picture.

    They are extrema over scale as well as position. `with_plain` adds those of one band that are
    extrema over position only: crops keep their scale, and a small overlap needs many blobs.
    """
    _, rows, columns = bands.shape
    strength = np.abs(bands)
    nearby = cv2.dilate(strength.reshape(-1, columns), _AROUND).reshape(bands.shape)
    # The floor ignores the rounding noise of flat areas.
    peaks = strength[1:-1] >= np.maximum(nearby[1:-1], 1e-3 * strength.max() + 1e-12)
    at, values = np.flatnonzero(peaks) + rows * columns, strength.ravel()
    at = at[np.argsort(-values[at], kind="stable")]
    layer, y, x = np.unravel_index(at, bands.shape)
    room = np.minimum(np.minimum(x, columns - 1 - x), np.minimum(y, rows - 1 - y))
    inside = room >= _RADII[-1] * _FINEST_BLUR * _STEP**layer
    in_scale = values[at] >= np.maximum(nearby[layer - 1, y, x], nearby[layer + 1, y, x])
    plain = with_plain & ~in_scale & (layer == _PLAIN_BAND)
    kept = np.concatenate(
        [np.flatnonzero(inside & each)[:_MOST_BLOBS] for each in (in_scale, plain)]
    )
    at, strides = at[kept], np.array([[1], [columns], [rows * columns]])
    before, after = values[at - strides], values[at + strides]
    across, down, up = (after - before) / np.maximum(2 * (2 * values[at] - before - after), 1e-12)
    up[plain[kept]] = 0
    place = x[kept] + across + 1j * (y[kept] + down)
    return place, _FINEST_BLUR * _STEP ** (layer[kept] + up), layer[kept]


def _rings(bands: Float32, place: Complex, scale: Float32, layer: NDArray[np.intp]) -> Float32:
    """`(blobs, rings, angles)` samples around each blob, from its own band."""
    if not len(place):
        return np.zeros((0, len(_RADII), _ANGLES), np.float32)
    _, rows, columns = bands.shape
    points = (place + 1j * rows * layer)[:, None] + scale[:, None] * _CIRCLES
    across, down = points.real.astype(np.float32), points.imag.astype(np.float32)
    samples = cv2.remap(bands.reshape(-1, columns), across, down, cv2.INTER_LINEAR)
    return np.asarray(samples, np.float32).reshape(len(place), len(_RADII), _ANGLES)


def _upright(rings: Float32) -> tuple[Complex, Bools, NDArray[np.int8]]:
    """Return each blob's direction, whether it is mirrored, and a description free of both.

    The description holds the Fourier harmonics of its rings.
    """
    spectra = np.fft.rfft(rings)
    directions = np.exp(-1j * np.angle(spectra[:, :, 1].sum(axis=1)))
    turned = spectra[:, _RING, _ORDER] * directions[:, None] ** _ORDER
    mirrored = turned[:, _ORDER == 2].imag.sum(axis=1) < 0
    turned[mirrored] = turned[mirrored].conj()
    # The inner ring's mean is much the same for every blob, so the means are left out.
    turned = turned[:, _ORDER > 0] * np.sqrt(_RADII[_RING] * _ORDER)[_ORDER > 0]
    descriptions = at_full_length(np.hstack([turned.real, turned.imag]))
    return directions, mirrored, np.rint(descriptions).astype(np.int8)


def at_full_length(rows: NDArray[np.floating]) -> Float32:
    """Rows scaled to `FULL_LENGTH`. Rows of zeros stay so."""
    lengths = np.maximum(np.linalg.norm(rows, axis=-1, keepdims=True), 1e-20)
    return np.asarray(FULL_LENGTH * rows / lengths, np.float32)
