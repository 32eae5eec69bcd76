"""Image files to pixels."""

import cv2
import numpy as np

from textons._core.types import Float32, PathLike


def read_image(path: PathLike) -> Float32:
    """Pixels from 0 to 1."""
    pixels = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR)
    return np.ascontiguousarray(pixels[..., ::-1] if pixels.ndim == 3 else pixels, np.float32) / 255
