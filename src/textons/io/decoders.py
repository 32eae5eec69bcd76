"""Image files to rasters. A file's first bytes choose its one decoder.

OpenCV is not among them: its PNG and JPEG libraries print to standard error, where no thread can
silence them alone, and it returns some Sun rasters black.
"""

import logging
import re
import struct
import warnings
from contextlib import suppress
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import BinaryIO

import numpy as np
from PIL import ExifTags, Image
from PIL.ImageFile import ImageFile

from textons._core.errors import ImageError
from textons._core.types import PathLike
from textons.io.formats import CAMERA_RAW_SUFFIXES, UNSUPPORTED_SUFFIXES
from textons.io.raster import Raster, check_size

# Remarks about colour profiles and camera metadata, which do not affect the pixels.
logging.getLogger("imagecodecs").addHandler(logging.NullHandler())
warnings.filterwarnings(
    "ignore",
    "(Possibly c|C)orrupt EXIF|Truncated File Read|Metadata Warning",
    UserWarning,
    r"PIL\.TiffImagePlugin",
)

# Keyed by the name of the Pillow plug-in, where one reads the header.
_SIGNATURES = {
    "Png": rb"\x89PNG",
    "Jpeg": rb"\xff\xd8\xff",
    "Tiff": rb"II[*+]\0|MM\0[*+]",
    "Bmp": rb"BM",
    "Ppm": rb"P[1-6f]\s",
    "WebP": rb"RIFF....WEBP",
    "Gif": rb"GIF8[79]a",
    "Sun": rb"\x59\xa6\x6a\x95",
    "Jpeg2K": rb"\0\0\0\x0cjP  |\xff\x4f\xff\x51",
    "Avif": rb"....ftypavi[fs]",
}
_FORMAT = re.compile(
    b"|".join(b"(?P<%s>%s)" % (name.encode(), start) for name, start in _SIGNATURES.items()),
    re.DOTALL,
)
_HEAD_BYTES = 4096
_PNG_DEPTH_AT = 24
_PLAIN_MODES = frozenset({"L", "LA", "RGB", "RGBA", "I", "I;16", "F"})


def decode(path: PathLike) -> Raster:
    """The picture in a file, as displayed. Raises `ImageError` with the cause alone."""
    try:
        file = Path(path).open("rb")  # noqa: SIM115
    except FileNotFoundError:
        raise ImageError("no such file") from None
    except (OSError, ValueError) as error:
        raise ImageError(f"cannot be opened ({getattr(error, 'strerror', error)})") from None
    with file:
        try:
            return _decode_open(file, Path(path).suffix.lower())
        except ImageError:
            raise
        except MemoryError:
            raise ImageError("there is not enough memory to decode it") from None
        except Exception as error:
            # Decoders report bad data with exceptions of nearly every type.
            raise ImageError(
                f"the file is truncated, damaged or of an unsupported kind ({error})"
            ) from error


def _decode_open(file: BinaryIO, suffix: str) -> Raster:
    head = file.read(_HEAD_BYTES)
    file.seek(0)
    name = _format_name(head, suffix)
    if name == "Tiff":
        from textons.io.tiff import decode_tiff

        return decode_tiff(file)

    # `Image.open` would apply Pillow's own, lower, limit on pixels.
    image: ImageFile = getattr(import_module(f"PIL.{name}ImagePlugin"), f"{name}ImageFile")(file)
    check_size(image.height, image.width)
    if (frames := getattr(image, "n_frames", 1)) > 1:
        raise ImageError(f"it has {frames} frames; choose one and save it as its own file")
    orientation = _orientation(image)
    if name == "Png":
        raster = _decode_png(file, image, depth=head[_PNG_DEPTH_AT])
    elif name == "Ppm" and image.tile[0][0] == "ppm":
        raster = _decode_deep_netpbm(file, image)
    else:
        raster = _decode_with_pillow(image)
    if name in ("Jpeg", "Avif") or (name == "WebP" and b"VP8 " in head):
        raster = replace(raster, lossy=True)
    return raster.upright(orientation)


def _format_name(head: bytes, suffix: str) -> str:
    if not head:
        raise ImageError("the file is empty")
    match = _FORMAT.match(head)
    name = match.lastgroup if match else None
    # Most camera raw files are TIFFs whose first page is a preview.
    if name and not (name == "Tiff" and suffix in CAMERA_RAW_SUFFIXES):
        return name
    if suffix in UNSUPPORTED_SUFFIXES:
        raise ImageError(f"{suffix} images are not supported; convert it to PNG, TIFF or JPEG")
    raise ImageError("not an image in a supported format, such as PNG, TIFF or JPEG")


def _orientation(image: ImageFile) -> object:
    if "exif" in image.info:
        # Viewers show a picture with damaged metadata unturned.
        with suppress(SyntaxError, ValueError, struct.error):
            exif = Image.Exif()
            exif.load(image.info["exif"])
            return exif.get(ExifTags.Base.Orientation)
    return None


def _decode_png(file: BinaryIO, image: ImageFile, depth: int) -> Raster:
    # Pillow would cut 16-bit colour to 8 bits.
    from imagecodecs import png_decode

    file.seek(0)
    raster = Raster.from_array(png_decode(file.read()))
    if depth < 8 and image.mode != "P":
        # Undo the stretch to 8 bits, which would renumber labels.
        full_scale = 2**depth - 1
        return replace(raster, samples=raster.samples // (255 // full_scale), full_scale=full_scale)
    return raster


def _decode_deep_netpbm(file: BinaryIO, image: ImageFile) -> Raster:
    """A binary PGM or PPM with its own white level, which Pillow would round pixel by pixel."""
    _, _, offset, arguments = image.tile[0]
    assert isinstance(arguments, tuple)
    full_scale = int(arguments[-1])
    shape = (image.height, image.width, len(image.getbands()))
    file.seek(offset)
    samples = np.frombuffer(file.read(), "u1" if full_scale < 256 else ">u2", int(np.prod(shape)))
    return replace(Raster.from_array(samples.reshape(shape)), full_scale=full_scale)


def _decode_with_pillow(image: Image.Image) -> Raster:
    if image.mode == "1":
        return Raster(np.asarray(image.convert("L")) != 0)
    if image.mode not in _PLAIN_MODES:
        image = image.convert("RGBA" if image.has_transparency_data else "RGB")
    # Decoding inside `asarray` would let NumPy swallow some errors.
    image.load()
    raster = Raster.from_array(np.asarray(image))
    return replace(raster, full_scale=2**16 - 1) if image.mode == "I" else raster
