"""An image in the one form that every method takes."""

import os
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

from textons._core.errors import DataError, ImageError
from textons._core.parallel import spread
from textons._core.types import Bools, Float32, PathLike
from textons.io.decoders import decode
from textons.io.masks import fill_outside, inside_of
from textons.io.messages import listing, naming_image
from textons.io.raster import Raster

_UNNAMED = "the image"
_MAX_LISTED = 100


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
    name: str = _UNNAMED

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
    """Read a path or convert an array. Raises `ImageError`, naming the file.

    NaN and infinite pixels, and the hidden ones of a NumPy masked array, are masked.
    """
    if isinstance(source, Picture):
        return source
    image, mask = (source.image, source.mask) if isinstance(source, Masked) else (source, None)
    name = _name(image, _UNNAMED)
    with naming_image(name):
        raster = _raster(image)
        inside = _valid_pixels(image, raster)
        if mask is not None:
            chosen = _open_mask(mask, raster.samples.shape[:2])
            inside = chosen if inside is None else chosen & inside
        if inside is None or inside.all():
            return Picture(raster.scaled(), None, name)
        if not inside.any():
            where = "" if mask is None else " inside the mask"
            raise ImageError(f"every pixel{where} is NaN, infinite or hidden")
        # Filling first keeps the outside from deciding the scale, or between grey and colour.
        filled = replace(raster, samples=fill_outside(raster.samples, inside))
        return Picture(filled.scaled(), inside, name)


def check_images(images: Any) -> list[ImageSource]:
    """The images of an estimator's `X` as a list, without opening them. Raises `DataError`."""
    if isinstance(images, str | bytes | os.PathLike | Masked | Picture):
        raise DataError(
            "expected a list of images, not one: write [image], or list a folder with load_dataset"
        )
    if hasattr(images, "__array__"):
        images = _rows(np.asanyarray(images))
    elif not isinstance(images, Iterable) or isinstance(images, Mapping | Set):
        hint = "; pass its .images" if hasattr(images, "images") else ""
        raise DataError(f"expected a list of images, not a {type(images).__name__}{hint}")
    sources = list(images)
    if not sources:
        raise DataError("the list of images is empty")
    for index, source in enumerate(sources):
        if not isinstance(source, str | os.PathLike | np.ndarray | Masked | Picture):
            raise DataError(f"image {index} is a {type(source).__name__}, not a path or an array")
    return sources


def check_readable(images: Sequence[ImageSource], minimum_side: int = 1) -> None:
    """Open every image, and raise one `ImageError` that names those unreadable or too small."""
    found = spread(
        _problem,
        [(index, image, minimum_side) for index, image in enumerate(images)],
        "Checking images",
    )
    if problems := [problem for problem in found if problem]:
        raise ImageError(
            f"{len(problems)} of {len(images)} images cannot be used:"
            + listing(problems, _MAX_LISTED)
        )


def _problem(job: tuple[int, ImageSource, int]) -> str | None:
    index, image, minimum_side = job
    try:
        open_picture(image).require_side(minimum_side)
    except ImageError as error:
        name, _, cause = str(error).partition(": ")
        return f"image {index}: {cause}" if name == _UNNAMED else str(error)
    return None


def _rows(array: NDArray[Any]) -> Iterable[Any]:
    if array.dtype.kind in "OU":
        if array.ndim == 1 or array.shape[1:] == (1,):
            return list(array.ravel().tolist())
        raise DataError(f"expected one column of paths, not a table of shape {array.shape}")
    # Three axes with a short last one are a colour image, not a stack of slivers.
    if array.ndim == 4 or (array.ndim == 3 and array.shape[2] > 4) or array.shape[:1] == (0,):
        return array
    raise DataError(
        f"an array of shape {array.shape} is not a stack of images; for one image, write [image]"
    )


def _name(source: object, default: str) -> str:
    return os.fsdecode(source) if isinstance(source, str | os.PathLike) else default


def _raster(source: object) -> Raster:
    if isinstance(source, np.ndarray):
        return Raster.from_array(source)
    if isinstance(source, str | os.PathLike):
        return decode(source)
    raise ImageError(f"expected a path or an array, not a {type(source).__name__}")


def _valid_pixels(image: object, raster: Raster) -> Bools | None:
    """Where every channel holds a usable number, or None if that is everywhere."""
    valid = np.isfinite(raster.samples) if raster.samples.dtype.kind == "f" else None
    if isinstance(image, np.ma.MaskedArray):
        shown = ~Raster.from_array(np.ma.getmaskarray(image)).samples
        valid = shown if valid is None else valid & shown
    if valid is None or valid.all():
        return None
    return np.ascontiguousarray(valid.all(axis=2) if valid.ndim == 3 else valid)


def _open_mask(mask: object, shape: tuple[int, ...]) -> Bools:
    with naming_image(f"mask {_name(mask, 'array')}"):
        inside = inside_of(_raster(mask))
        if inside.shape != shape:
            raise ImageError(
                f"its size, {inside.shape[1]}x{inside.shape[0]}, "
                f"differs from the image's, {shape[1]}x{shape[0]}"
            )
        if not inside.any():
            raise ImageError("it is empty; mark the pixels to use in white")
    return inside
