"""Spoilt copies of a fit's pictures, from which it learns what to put up with."""

from collections.abc import Callable
from dataclasses import replace
from typing import TypeAlias

import cv2
import numpy as np

from textons._core.types import Float32
from textons._io.images.picture import Picture
from textons.features.pooled_sift import without_shading

Damage: TypeAlias = Callable[[Float32, np.random.Generator], Float32]


def degraded(picture: Picture, damage: Damage, seed: int) -> Picture:
    """A copy of a grey picture with some damage."""
    pixels = damage(picture.grey, np.random.default_rng(seed))
    return replace(picture, pixels=np.ascontiguousarray(pixels, np.float32))


def undamaged(grey: Float32, _: np.random.Generator) -> Float32:
    """The picture as it is."""
    return grey


def _blurred(sigma: float) -> Damage:
    return lambda grey, _: np.asarray(cv2.GaussianBlur(grey, (0, 0), sigma), np.float32)


def _noisy(levels: float) -> Damage:
    return lambda grey, rng: grey + levels * _level(grey) * rng.standard_normal(grey.shape, "f4")


def _compressed(quality: int) -> Damage:
    def compress(grey: Float32, _: np.random.Generator) -> Float32:
        levels = np.rint(grey / _level(grey)).clip(0, 255).astype(np.uint8)
        coded = cv2.imencode(".jpg", levels, [cv2.IMWRITE_JPEG_QUALITY, quality])[1]
        return np.asarray(cv2.imdecode(coded, cv2.IMREAD_GRAYSCALE), np.float32) * _level(grey)

    return compress


def _patched(grey: Float32, rng: np.random.Generator) -> Float32:
    """One texture, a little stronger than the skin's, over a quarter of every picture."""
    rows, columns = (side // 2 for side in grey.shape)
    texture = cv2.GaussianBlur(np.random.default_rng(0).standard_normal((64, 64)), (0, 0), 1.5)
    top, left = (int(side * rng.uniform(0.35, 0.65)) for side in (rows, columns))
    patched = grey.copy()
    covered = patched[top : top + rows, left : left + columns]
    strength = 1.5 * without_shading(covered, rows / 16).std() / texture.std()
    covered[:] = covered.mean() + strength * cv2.resize(texture, (columns, rows))
    return patched


def _striped(grey: Float32, _: np.random.Generator) -> Float32:
    waves = np.sin(np.linspace(0, 90, grey.shape[1], dtype=np.float32))
    return np.asarray(grey + 3 * _level(grey) * waves, np.float32)


def _written_on(grey: Float32, rng: np.random.Generator) -> Float32:
    """The same faint writing all over every picture, never quite in the same place."""
    writing, (top, left) = np.zeros((128, 128), np.uint8), rng.integers(-8, 9, 2).tolist()
    for row, line in enumerate(
        ("NOT FOR USE", "2019 08 15", "PROOF 4 OF", "THE LEFT 7", "HAND X3 WQ")
    ):
        cv2.putText(writing, line, (left, top + 20 + 25 * row), 0, 0.6, 255, 1, cv2.LINE_AA)
    strokes = cv2.resize(writing, grey.shape[::-1]).astype(np.float32) / 255
    return np.asarray(grey + 12 * _level(grey) * strokes, np.float32)


def moved(grey: Float32, rng: np.random.Generator) -> Float32:
    """Turned by 8° to 18° either way, and scaled by up to 12%."""
    angle, size = rng.choice([-1, 1]) * rng.uniform(8, 18), grey.shape[::-1]
    matrix = cv2.getRotationMatrix2D((size[0] / 2, size[1] / 2), angle, rng.uniform(0.88, 1.12))
    return np.asarray(cv2.warpAffine(grey, matrix, size, borderMode=cv2.BORDER_REFLECT), np.float32)


def _level(grey: Float32) -> float:
    """One of 255 grey levels, also for floats and for 12 bits stored in 16."""
    brightest = float(np.abs(grey).max())
    return (1 if 0.1 < brightest <= 1 else brightest) / 255


#: What an ordinary camera does, which must not get an image refused.
MILD = (_blurred(1), _noisy(2), _compressed(75))
#: What strangers are calibrated under, with both of them damaged alike.
SEVERE = (_blurred(2), _noisy(5), _compressed(15), _striped, _patched, _written_on)
