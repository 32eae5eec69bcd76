"""Decoding image files to rasters. A file's first bytes decide its format.

OpenCV is not used: its PNG and JPEG libraries print to standard error, where no thread can
silence them alone, and it returns some Sun rasters black.
"""

import logging
import os
import re
import struct
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cache, partial
from importlib import import_module
from io import BufferedReader, BytesIO
from typing import TYPE_CHECKING

import imagecodecs
import numpy as np
from PIL import ExifTags, Image
from PIL.ImageFile import ImageFile

from textons._core.errors import ImageError, TextonsError
from textons._io.images.compression import is_lossy
from textons._io.images.formats import format_name
from textons._io.images.png import png_chunks
from textons._io.images.raster import Orientation, Raster, check_size
from textons._io.images.sources import ImageData, file_name, open_file
from textons._io.images.windows import WHOLE

if TYPE_CHECKING:
    from textons._io.images.tiff import TiffReader

# Remarks about colour profiles and camera metadata, which do not affect the pixels.
logging.getLogger("imagecodecs").addHandler(logging.NullHandler())
warnings.filterwarnings(
    "ignore",
    "(Possibly c|C)orrupt EXIF|Truncated File Read|Metadata Warning",
    UserWarning,
    r"PIL\.TiffImagePlugin",
)

_HEAD_BYTES = 16
_PNG_DEPTH_AT = 24
_JPEG_END = b"\xff\xd9"
_PLAIN_MODES = frozenset({"L", "LA", "RGB", "RGBA", "I", "I;16", "F"})


def decode(source: ImageData, on_disk: bool = False) -> "Raster | TiffReader":
    """The image in a file, as displayed, or in an array. Raises `ImageError` with the cause.

    With `on_disk`, a TIFF is not read into memory.
    """
    if isinstance(source, np.ndarray):
        return Raster.from_array(source)
    with opened(source) as (file, name):
        if name != "Tiff":
            return _decode_content(file.read(), name)
        # tifffile is slow to import.
        from textons._io.images.tiff import TiffReader

        tiff = TiffReader(file, partial(open_file, source) if on_disk else None)
        return tiff if on_disk else tiff.read(WHOLE)


def is_eight_bit_file(source: object) -> bool:
    """Whether a file's first bytes show that its samples have at most 8 bits.

    This spares training a second decoding of every image, only to learn their range of values.
    """
    with suppress(ImageError), opened(source) as (file, name):
        if name == "Png":
            return file.read(_PNG_DEPTH_AT + 1)[_PNG_DEPTH_AT] <= 8
        return name in ("Jpeg", "Bmp", "WebP", "Gif", "Sun", "Avif")
    return False


@contextmanager
def opened(source: object) -> Iterator[tuple[BufferedReader, str]]:
    """Yield a file and the name of its format. Any error inside becomes an `ImageError`."""
    with open_file(source) as file:
        try:
            suffix = os.path.splitext(file_name(source) or "")[1].lower()  # noqa: PTH122
            yield file, format_name(file.peek(_HEAD_BYTES), suffix)
        except TextonsError:
            raise
        except MemoryError:
            raise ImageError("there is not enough memory to decode it") from None
        except Exception as error:
            # Decoders report bad data with exceptions of nearly every type.
            raise ImageError(
                f"the file is truncated, damaged or of an unsupported kind ({error})"
            ) from error


def _decode_content(content: bytes, name: str) -> Raster:
    image = _header_reader(name)(BytesIO(content))
    check_size(image.height, image.width)
    if (frames := getattr(image, "n_frames", 1)) > 1:
        raise ImageError(f"it has {frames} frames; choose one and save it as its own file")
    orientation = _orientation(_png_exif(content) if name == "Png" else image.info.get("exif"))
    if name == "Png" and image.mode != "P":
        raster = _decode_png(content)
    elif name == "Jpeg" and image.mode != "CMYK" and content.endswith(_JPEG_END):
        # Pillow's pixels, three times as fast for a colour photo of 9 megapixels. This decoder does
        # not notice a truncated file, so one that lacks the end marker is left to Pillow.
        raster = Raster(imagecodecs.jpeg8_decode(content))
    elif name == "Ppm" and image.mode != "1" and image.tile[0][0] in ("ppm", "ppm_plain"):
        raster = _decode_netpbm(content, image)
    else:
        raster = _decode_with_pillow(image)
    return replace(raster, lossy=is_lossy(name, content)).upright(orientation)


@cache
def _header_reader(name: str) -> type[ImageFile]:
    # `Image.open` would apply Pillow's own, lower, limit on pixels.
    reader: type[ImageFile] = getattr(import_module(f"PIL.{name}ImagePlugin"), f"{name}ImageFile")
    return reader


def _png_exif(content: bytes) -> bytes | None:
    """The eXIf chunk, which Pillow misses when it follows the pixels."""
    chunks = png_chunks(BytesIO(content))
    return next((content[at : at + size] for kind, at, size in chunks if kind == b"eXIf"), None)


def _orientation(metadata: bytes | None) -> Orientation:
    exif = Image.Exif()
    # Viewers show a picture with damaged metadata unturned.
    with suppress(SyntaxError, ValueError, struct.error):
        exif.load(metadata or b"")
        return Orientation.of(exif.get(ExifTags.Base.Orientation))
    return Orientation()


def _decode_png(content: bytes) -> Raster:
    # Pillow would cut 16-bit colour to 8 bits.
    raster, depth = Raster.from_array(imagecodecs.png_decode(content)), content[_PNG_DEPTH_AT]
    if depth < 8:
        # Undo the stretch to 8 bits, which would renumber labels.
        full_scale = 2**depth - 1
        return replace(raster, samples=raster.samples // (255 // full_scale), full_scale=full_scale)
    return raster


def _decode_netpbm(content: bytes, image: ImageFile) -> Raster:
    """A PGM or PPM with its own white level, to which Pillow would rescale every value."""
    codec, _, offset, arguments = image.tile[0]
    assert isinstance(arguments, tuple)
    full_scale = int(arguments[-1])
    shape = (image.height, image.width, len(image.getbands()))
    dtype = "u1" if full_scale < 256 else ">u2"
    count = int(np.prod(shape))
    if codec == "ppm_plain":
        numbers = re.sub(rb"#[^\r\n]*", b"", content[offset:]).split(maxsplit=count)
        samples = np.fromiter(map(int, numbers), dtype, count)
    else:
        samples = np.frombuffer(content, dtype, count, offset)
    return replace(Raster.from_array(samples.reshape(shape)), full_scale=full_scale)


def _decode_with_pillow(image: Image.Image) -> Raster:
    if image.mode == "1":
        return Raster(np.asarray(image.convert("L")) != 0)
    # Decoding inside `asarray` would let NumPy swallow some errors.
    image.load()
    # A grey GIF with a transparent entry has a palette too, though Pillow drops it.
    is_indexed = image.mode in ("P", "PA") or (image.mode == "L" and "transparency" in image.info)
    indices = np.asarray(image.getchannel(0)) if is_indexed else None
    if image.mode not in _PLAIN_MODES or is_indexed:
        image = image.convert("RGBA" if image.has_transparency_data else "RGB")
    full_scale = 2**16 - 1 if image.mode == "I" else None
    return replace(Raster.from_array(np.asarray(image)), full_scale=full_scale, indices=indices)
