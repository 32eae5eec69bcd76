"""Pictures, and the one reader that makes them from files and arrays."""

from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NoReturn, TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

from textons._core.errors import DataError, ImageError
from textons._core.types import Bools, Float32, Window
from textons._io.images.decoders import is_eight_bit_file
from textons._io.images.label_images import LabelImage
from textons._io.images.masks import counted_pixels, fill_outside, transparency_cut
from textons._io.images.raster import Raster, Storage, implied_full_scale
from textons._io.images.raster_reader import RasterReader
from textons._io.images.sources import ImageData, buffered, file_name, is_file
from textons._io.images.windows import WHOLE
from textons._io.messages import UNNAMED_IMAGE, naming_image

# The edges of two planes correlate more than this if they show the same picture.
_SHARED_EDGES = 0.3

MISSING = "NaN, infinite, transparent or marked as holding no data"


@dataclass(frozen=True, eq=False)
class Masked:
    """An image of which only the pixels where `mask` is not zero count.

    It can be passed wherever an image can.

    Parameters
    ----------
    image, mask : path, array, bytes or binary file object
        Both have the same rows and columns. A file object is read at once, and may then be closed.

    Examples
    --------
    >>> image, mask = np.full((2, 2), 0.5), np.array([[1, 1], [1, 0]])
    >>> read_image(Masked(image, mask)).tolist()
    [[0.5, 0.5], [0.5, nan]]
    """

    image: ImageData
    mask: ImageData

    def __post_init__(self) -> None:
        object.__setattr__(self, "image", buffered(self.image))
        object.__setattr__(self, "mask", buffered(self.mask))


@dataclass(frozen=True, eq=False)
class Picture:
    """A decoded image, in the form that every method takes.

    Parameters
    ----------
    pixels : float32 array of shape (rows, columns) or (rows, columns, 3)
        Grey or RGB, finite and C-ordered. Black is 0 and the file's white is 1.
    mask : bool array of shape (rows, columns), optional
        The pixels that count; by default all. The reader fills the others from those inside, and
        a method pools only what is centred inside.
    name : str
        What error messages call the picture.
    storage : Storage, optional
        How the pixels were stored. None for a picture that was made from another.

    Examples
    --------
    >>> Picture(np.zeros((4, 6, 3), np.float32)).grey.shape
    (4, 6)
    """

    pixels: Float32
    mask: Bools | None = None
    name: str = UNNAMED_IMAGE
    storage: Storage | None = None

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
                f"{columns}x{rows} pixels is too small; "
                f"this method needs at least {minimum}x{minimum}",
                self.name,
            )


ImageSource: TypeAlias = ImageData | Masked | Picture


def read_image(path: ImageSource) -> Float32:
    """Read an image as it is displayed.

    Parameters
    ----------
    path : path, bytes, binary file object, array or Masked
        The image.

    Returns
    -------
    float32 array of shape (rows, columns) or (rows, columns, 3)
        Grey or RGB. Black is 0 and the file's white is 1, but floats come back as stored. Masked
        and missing pixels, such as transparent ones, are NaN.

    Raises
    ------
    ImageError
        If the image cannot be read. The message names the file.

    Examples
    --------
    >>> read_image(b"P2 3 1 4  0 1 4").tolist()  # a PGM file, 3x1 pixels, whose white is 4
    [[0.0, 0.25, 1.0]]
    """
    picture = PictureReader(path).whole()
    if picture.mask is not None:
        picture.pixels[~picture.mask] = np.nan
    return picture.pixels


def open_picture(source: ImageSource) -> Picture:
    """Read a whole image, and mask its missing pixels. Raises `ImageError`, naming the file."""
    return source if isinstance(source, Picture) else PictureReader(source).whole()


class PictureReader:
    """Reads an image as a picture, whole or a window at a time. Raises `ImageError`, naming it.

    A pixel counts if it is inside the mask and is not missing. `no_data` takes the place of the
    value that a GeoTIFF states. With `in_tiles`, a TIFF stays on disk and may be of any size.
    """

    def __init__(
        self, source: ImageSource, no_data: float | None = None, in_tiles: bool = False
    ) -> None:
        if isinstance(source, Picture):
            source = source.pixels if source.mask is None else Masked(source.pixels, source.mask)
        image, mask = (source.image, source.mask) if isinstance(source, Masked) else (source, None)
        self.source: ImageData = buffered(image)
        self.name, self._mask_name = file_name(image) or UNNAMED_IMAGE, role_name("mask", mask)
        with naming_image(self.name):
            self._image = RasterReader(self.source, in_tiles)
            self.shape = self._image.shape
            self._no_data, self._cut = no_data, transparency_cut(self._image)
            with naming_image(self._mask_name):
                self._mask = None if mask is None else LabelImage(mask, self.shape, in_tiles)
        self._full_scale = self._image.corner.full_scale or self._wide_full_scale()

    def whole(self) -> Picture:
        """Read all of the image, of which some pixel must count."""
        picture = self.read(WHOLE)
        if picture.mask is not None and not picture.mask.any():
            self.refuse_as_empty()
        return picture

    def read(self, window: Window) -> Picture:
        """Read a window, scaled like the whole image. Its mask may be empty."""
        raster, inside = self._read(window)
        if inside is not None and not inside.any():
            return Picture(np.zeros(inside.shape, np.float32), inside, self.name)
        # Filling first keeps the outside from deciding between grey and colour.
        samples = raster.samples if inside is None else fill_outside(raster.samples, inside)
        raster = replace(raster, samples=samples, full_scale=self._full_scale)
        with naming_image(self.name):
            return Picture(raster.scaled(), inside, self.name, raster.storage)

    def mask(self, window: Window) -> Bools:
        """Which pixels of a window count."""
        raster, inside = self._read(window)
        return np.ones(raster.shape, np.bool_) if inside is None else inside

    def counted_samples(self, window: Window) -> NDArray[Any]:
        """The stored values of the pixels that count, one pixel a row."""
        raster, inside = self._read(window)
        samples = raster.samples
        return samples.reshape(-1, *samples.shape[2:]) if inside is None else samples[inside]

    def refuse(self, cause: str) -> NoReturn:
        """Raise an `ImageError` that names the image."""
        raise ImageError(cause, self.name)

    def refuse_as_empty(self) -> NoReturn:
        """Raise the `ImageError` that says why no pixel counts."""
        if self._mask is None:
            self.refuse(f"every pixel is {MISSING}")
        if any(self._mask.mask(tile).any() for tile in self._mask.tiles):
            self.refuse(f"every pixel inside the mask is {MISSING}")
        self.refuse(
            f"{self._mask_name}: it is empty: every stored value is 0, transparent or the no-data "
            "value; mark the pixels to use in white"
        )

    def _read(self, window: Window) -> tuple[Raster, Bools | None]:
        with naming_image(self.name):
            raster = self._image.read(window)
            with naming_image(self._mask_name):
                mask = None if self._mask is None else self._mask.mask(window)
        if self._no_data is not None:
            raster = replace(raster, no_data=self._no_data)
        return raster, counted_pixels(raster, self._cut, mask)

    def _wide_full_scale(self) -> int | None:
        """The white of wide integers depends on their values, so no one window may decide it."""
        dtype = self._image.corner.samples.dtype
        if dtype.kind not in "ui" or dtype.itemsize <= 2:
            return None
        parts = map(self.counted_samples, self._image.tiles)
        return max((implied_full_scale(part) for part in parts if part.size), default=None)


def role_name(role: str, source: object) -> str:
    """What messages call a mask or the like: "mask a.png", or "the mask" if it has no name."""
    return f"{role} {name}" if (name := file_name(source)) else f"the {role}"


def has_eight_bits(source: ImageSource) -> bool:
    """Whether an image is known to have at most 8 bits a channel, without decoding it."""
    image = source.image if isinstance(source, Masked) else source
    if isinstance(image, np.ndarray):
        return bool(image.dtype == np.uint8)
    return is_eight_bit_file(image)


def check_images(images: Any) -> list[ImageSource]:
    """The images of an estimator's `X` as a list, without decoding them. Raises `DataError`.

    File objects are replaced by their bytes.
    """
    if is_file(images) or isinstance(images, Masked | Picture):
        raise DataError(
            "expected a list of images, not one: write [image], or list a folder with load_dataset"
        )
    if hasattr(images, "__array__"):
        images = _rows(np.asanyarray(images))
    elif not isinstance(images, Iterable) or isinstance(images, Mapping | Set):
        hint = "; pass its .images" if hasattr(images, "images") else ""
        raise DataError(f"expected a list of images, not a {type(images).__name__}{hint}")
    sources = list(map(buffered, images))
    if not sources:
        raise DataError("the list of images is empty")
    for index, source in enumerate(sources):
        if not (is_file(source) or isinstance(source, np.ndarray | Masked | Picture)):
            raise DataError(f"image {index} is a {type(source).__name__}, not a file or an array")
    return sources


def _rows(array: NDArray[Any]) -> Iterable[Any]:
    if array.dtype.kind == "S":
        raise DataError("a NumPy array of bytes cuts off their final zeros; pass them in a list")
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
    """Whether the planes may be one picture's colours, which share their edges, and any alpha."""
    if len(planes) != 3 and (len(planes) != 4 or len(np.unique(planes[3])) > 2):
        return False
    edges = np.nan_to_num(np.diff(planes[:3].astype(np.float64))).reshape(3, -1)
    products = edges @ edges.T
    lengths = np.sqrt(np.diag(products))
    shared = products > _SHARED_EDGES * np.outer(lengths, lengths)
    return bool(np.triu(shared, 1).any())
