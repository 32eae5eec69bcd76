"""An image in the one form that every method takes."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

from textons._core.errors import ImageError
from textons._core.types import Bools, Float32, PathLike
from textons.io.images import read_image


@dataclass(frozen=True, eq=False)
class Masked:
    """An image of which only the pixels where `mask` is not zero count."""

    image: PathLike | NDArray[Any]
    mask: PathLike | NDArray[Any]


@dataclass(frozen=True, eq=False)
class Picture:
    """Finite, C-ordered float32 pixels, `(rows, columns)` or RGB `(rows, columns, 3)`.

    Black is 0 and the file's white is 1. With a mask, the pixels outside it have been filled from
    those inside, and a method pools only what is centred inside.
    """

    pixels: Float32
    mask: Bools | None = None
    name: str = "the image"

    @cached_property
    def grey(self) -> Float32:
        """Luma, `(rows, columns)`."""
        if self.pixels.ndim == 2:
            return self.pixels
        return np.asarray(cv2.cvtColor(self.pixels, cv2.COLOR_RGB2GRAY), np.float32)

    def require_side(self, minimum: int) -> None:
        """Raise `ImageError` if either side is shorter than `minimum` pixels."""
        rows, columns = self.pixels.shape[:2]
        if min(rows, columns) < minimum:
            raise ImageError(
                f"{self.name}: {columns}x{rows} pixels is too small; "
                f"this method needs at least {minimum}x{minimum}"
            )


ImageSource: TypeAlias = PathLike | NDArray[Any] | Masked | Picture


def open_picture(source: ImageSource) -> Picture:
    """Read a path or convert an array. Raises `ImageError`, naming the file."""
    if isinstance(source, Picture):
        return source
    if isinstance(source, np.ndarray):
        return Picture(np.ascontiguousarray(source, np.float32))
    return Picture(read_image(source), name=str(source))


def check_images(images: Any) -> list[ImageSource]:
    """The images of an estimator's `X` as a list, without opening them."""
    return list(images)
