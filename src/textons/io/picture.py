"""An image in the one form that every method takes."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeAlias, TypeVar

import cv2
import numpy as np
from numpy.typing import NDArray

from textons._core.errors import DataError, ImageError
from textons._core.parallel import spread
from textons._core.types import Bools, Float32, PathLike
from textons.io.decoders import decode, is_eight_bit_file
from textons.io.masks import MaskRule, counted_pixels, fill_outside, transparency_cut
from textons.io.messages import UNNAMED_IMAGE, naming_image, raise_refusals
from textons.io.raster import Raster, Storage, require_same_size

Item = TypeVar("Item")
Result = TypeVar("Result")

MISSING = "NaN, infinite, transparent or marked as holding no data"


@dataclass(frozen=True, eq=False)
class Masked:
    """An image of which only the pixels where `mask` is not zero count.

    Each is a path or an array, and both have the same size. It goes wherever an image does.
    """

    image: PathLike | NDArray[Any]
    mask: PathLike | NDArray[Any]


@dataclass(frozen=True, eq=False)
class Picture:
    """Finite, C-ordered float32 pixels, `(rows, columns)` or RGB `(rows, columns, 3)`.

    Black is 0 and the file's white is 1. With a mask, the pixels outside it have been filled from
    those inside, and a method pools only what is centred inside. `storage` is None for a
    picture that was made from another.
    """

    pixels: Float32
    mask: Bools | None = None
    name: str = UNNAMED_IMAGE
    storage: Storage | None = None

    @classmethod
    def of(cls, raster: Raster, inside: Bools | None, name: str) -> "Picture":
        """The picture of a raster, in which some pixels are `inside`; None stands for all."""
        if inside is not None:
            # Filling first keeps the outside from deciding the scale, or between grey and colour.
            raster = replace(raster, samples=fill_outside(raster.samples, inside))
        return cls(raster.scaled(), inside, name, raster.storage)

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


def read_image(path: PathLike) -> Float32:
    """The picture in a file, as displayed: grey `(rows, columns)` or RGB `(rows, columns, 3)`.

    Black is 0 and the file's white is 1. Floats come back as stored. Missing pixels, such as
    transparent ones, are NaN. Raises `ImageError`, naming the file.
    """
    picture = open_picture(path)
    if picture.mask is not None:
        picture.pixels[~picture.mask] = np.nan
    return picture.pixels


def open_picture(source: ImageSource) -> Picture:
    """Read a path or convert an array. Raises `ImageError`, naming the file.

    Missing pixels are masked: transparent, no-data, NaN, infinite and hidden ones.
    """
    if isinstance(source, Picture):
        return source
    image, mask = (source.image, source.mask) if isinstance(source, Masked) else (source, None)
    name = _name(image, UNNAMED_IMAGE)
    with naming_image(name):
        raster = decode(image)
        chosen = None if mask is None else _open_mask(mask, raster.samples.shape)
        inside = counted_pixels(raster, transparency_cut(lambda: [raster]), chosen)
        if (inside is not None and not inside.any()) or _is_clear(raster):
            where = "" if mask is None else " inside the mask"
            raise ImageError(f"every pixel{where} is {MISSING}")
        return Picture.of(raster, inside, name)


def has_eight_bits(source: ImageSource) -> bool:
    """Whether an image is known to have at most 8 bits a channel, without decoding it."""
    image = source.image if isinstance(source, Masked) else source
    if isinstance(image, np.ndarray):
        return bool(image.dtype == np.uint8)
    return not isinstance(image, Picture) and is_eight_bit_file(image)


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
    for_each_image(
        lambda image: open_picture(image).require_side(minimum_side), images, "Checking images"
    )


def for_each_image(
    function: Callable[[Item], Result], items: Sequence[Item], label: str
) -> list[Result]:
    """`spread`, with one `ImageError` at the end that names every image that was refused."""
    raise_refusals(results := try_each_image(function, items, label))
    return [result for result in results if not isinstance(result, ImageError)]


def try_each_image(
    function: Callable[[Item], Result], items: Sequence[Item], label: str
) -> list[Result | ImageError]:
    """`spread`, with its `ImageError` in the place of each image that was refused."""

    def attempt(item: Item) -> Result | ImageError:
        try:
            return function(item)
        except ImageError as error:
            # Without its traceback, which would keep the pixels alive.
            return ImageError(str(error))

    return spread(attempt, items, label)


def _rows(array: NDArray[Any]) -> Iterable[Any]:
    if array.dtype.kind in "OU":
        if array.ndim == 1 or array.shape[1:] == (1,):
            return list(array.ravel().tolist())
        raise DataError(f"expected one column of paths, not a table of shape {array.shape}")
    # Three axes with a short last one are a colour image, not a stack of slivers.
    if array.ndim == 3 and array.shape[2] > 4 and _may_be_channels(array):
        raise DataError(
            f"an array of shape {array.shape} may be {len(array)} grey images or one with its "
            "channels first; write list(array) for the former, or [np.moveaxis(array, 0, -1)]"
        )
    if array.ndim == 4 or (array.ndim == 3 and array.shape[2] > 4) or array.shape[:1] == (0,):
        return array
    raise DataError(
        f"an array of shape {array.shape} is not a stack of images; for one image, write [image]"
    )


def _may_be_channels(planes: NDArray[Any]) -> bool:
    """Whether there are three, or three and an outline."""
    return len(planes) == 3 or (len(planes) == 4 and len(np.unique(planes[3])) <= 2)


def _is_clear(raster: Raster) -> bool:
    """Whether it is an empty layer. Over a picture, an alpha plane of zeros is only padding."""
    if raster.alpha is None or raster.alpha.any():
        return False
    return bool((raster.samples == raster.samples[0, 0]).all())


def _name(source: object, default: str) -> str:
    return os.fsdecode(source) if isinstance(source, str | os.PathLike) else default


def _open_mask(source: PathLike | NDArray[Any], shape: tuple[int, ...]) -> Bools:
    with naming_image(f"mask {_name(source, 'array')}"):
        mask = decode(source)
        require_same_size(mask.samples.shape, shape)
        inside = MaskRule.of([mask]).inside(mask)
        if not inside.any():
            raise ImageError(
                "it is empty: every stored value is 0, transparent or the no-data value; "
                "mark the pixels to use in white"
            )
    return inside
