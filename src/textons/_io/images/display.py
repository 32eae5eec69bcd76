"""Pictures as 8-bit images to look at."""

from typing import TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

from textons._core.types import Bools, Float32

Bytes: TypeAlias = NDArray[np.uint8]

# Below this, as with 12-bit data in a 16-bit file, a picture would look black.
_DIMMEST_PEAK = 0.25
# The usual whites of floats, which resampling may overshoot by this factor.
_WHITES, _OVERSHOOT = (1, 2**8 - 1, 2**12 - 1, 2**16 - 1), 1.25


def shown_range(pixels: Float32) -> tuple[float, float]:
    """The values to show as black and white: 0 and 1, unless the pixels do not suit those."""
    low, high = float(pixels.min()), float(pixels.max())
    usual = low >= 0 and _DIMMEST_PEAK <= high <= 1
    return (0.0, 1.0) if usual or low == high else (low, high)


def as_rgb_bytes(pixels: Float32, black_and_white: tuple[float, float] | None = None) -> Bytes:
    """Convert pixels to 8-bit `(rows, columns, 3)`, by default over their `shown_range`."""
    black, white = black_and_white or shown_range(pixels)
    levels = np.rint(255 * np.clip((pixels - black) / (white - black), 0, 1)).astype(np.uint8)
    return levels if levels.ndim == 3 else np.repeat(levels[..., None], 3, axis=2)


def shrunk(pixels: Float32, longest: int) -> Float32:
    """The pixels, averaged down if a side is longer than `longest`."""
    factor = longest / max(pixels.shape[:2])
    if factor >= 1:
        return pixels
    rows, columns = (max(round(side * factor), 1) for side in pixels.shape[:2])
    return np.asarray(cv2.resize(pixels, (columns, rows), interpolation=cv2.INTER_AREA), np.float32)


def deep_png(grey: Float32, mask: Bools | None = None) -> bytes:
    """The content of a 16-bit PNG file, transparent outside `mask`.

    Floats beyond 0..1 are divided by their likely white, or stretched if they have none.
    """
    low, high = float(grey.min()), float(grey.max())
    black, white = 0.0, next((top for top in _WHITES if high <= _OVERSHOOT * top), high)
    if low < min(-(_OVERSHOOT - 1) * high, 0) and low < high:
        black, white = low, high
    levels = np.rint(65535 * np.clip((grey - black) / (white - black), 0, 1)).astype(np.uint16)
    if mask is not None:
        levels = np.dstack([levels] * 3 + [mask * np.uint16(65535)])
    return cv2.imencode(".png", levels)[1].tobytes()


def encoded(rgb: Bytes, kind: str) -> bytes:
    """The content of a "png" or "jpeg" file."""
    return cv2.imencode(f".{kind}", cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR))[1].tobytes()
