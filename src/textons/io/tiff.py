"""TIFF files to rasters."""

import logging
from contextlib import suppress
from dataclasses import replace
from itertools import islice, repeat
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC, TiffFile, TiffPage

from textons._core.errors import ImageError
from textons.io.compression import is_lossy
from textons.io.raster import Raster, check_size

# Without any handler, Python prints a library's log to standard error.
logging.getLogger("tifffile").addHandler(logging.NullHandler())

_COLOUR_BANDS: dict[int, int] = {
    PHOTOMETRIC.MINISWHITE: 1,
    PHOTOMETRIC.MINISBLACK: 1,
    PHOTOMETRIC.PALETTE: 1,
    PHOTOMETRIC.RGB: 3,
    PHOTOMETRIC.YCBCR: 3,
    PHOTOMETRIC.SEPARATED: 4,
}
_JPEG = (COMPRESSION.JPEG, COMPRESSION.OJPEG)
# By a part of their names: the format of the segments, and the codecs that may or may not lose.
_SEGMENT_FORMATS = {"WEBP": "WebP", "2000": "Jpeg2K", "APERIO": "Jpeg2K"}
_PERHAPS_LOSSY = ("JPEGXL", "JPEGXR", "JPEG_LOSSY", "LERC")


def decode_tiff(file: BinaryIO) -> Raster:
    """The one picture in a TIFF file, as displayed."""
    with TiffFile(file) as tiff:
        page = only_page(tiff)
        check_size(page.imagelength, page.imagewidth)
        bands = colour_bands(page)
        require_whole(tiff, page)
        planes = page.asarray(squeeze=False, maxworkers=1)[:, 0]
        orientation = page.tags.valueof("Orientation")
        samples = planes[0] if len(planes) == 1 else np.moveaxis(planes[..., 0], 0, -1)
        mask = mask_page(tiff, page)
        hidden = None if mask is None else mask.asarray(squeeze=False)[0, 0, ..., 0] == 0
        raster = replace(interpret(page, samples, bands), hidden=hidden, lossy=lossy(tiff, page))
        return raster.upright(orientation)


def mask_page(tiff: TiffFile, page: TiffPage) -> TiffPage | None:
    """The page that is 0 where the picture has no data, which GDAL calls an internal mask."""
    for other in (each.aspage() for each in tiff.pages):
        if other.is_mask and other.shaped[2:4] == page.shaped[2:4]:
            require_whole(tiff, other)
            return other
    return None


def lossy(tiff: TiffFile, page: TiffPage) -> bool | None:
    """Whether the page was compressed with loss, or None if its codec does not say."""
    codec = getattr(page.compression, "name", "")
    for part, name in _SEGMENT_FORMATS.items():
        if part in codec:
            largest = int(np.argmax(page.databytecounts))
            tiff.filehandle.seek(page.dataoffsets[largest])
            return is_lossy(name, tiff.filehandle.read(page.databytecounts[largest]))
    return None if codec.startswith(_PERHAPS_LOSSY) else page.compression in _JPEG


def require_whole(tiff: TiffFile, page: TiffPage) -> None:
    """Raise `ImageError` if the file is cut short, which some codecs fill in without complaint."""
    # Some writers overstate the length of the last uncompressed strip.
    sizes = page.databytecounts if page.compression != COMPRESSION.NONE else repeat(0)
    if max(map(sum, zip(page.dataoffsets, sizes, strict=False))) > tiff.filehandle.size:
        raise ImageError("the file is truncated")


def only_page(tiff: TiffFile) -> TiffPage:
    """The page that holds the picture. Raises `ImageError` for a stack."""
    pages = (page.aspage() for page in tiff.pages)
    pictures = list(islice((page for page in pages if not (page.is_reduced or page.is_mask)), 2))
    if not pictures:
        raise ImageError("the file is truncated or holds only a thumbnail")
    page = pictures[0]
    depth = _depth(tiff, page)
    if len(pictures) > 1 or depth > 1:
        raise ImageError(
            f"it is a stack of {max(len(tiff.pages), depth)} pages; choose one and save it as its "
            "own file, or pass it as an array"
        )
    if page.dtype is not None and page.dtype.kind == "f" and _no_data(page) is not None:
        # The tiles that a sparse file leaves out get this; tifffile gives 0 for a rounded limit.
        page.nodata = np.nan
    return page


def _depth(tiff: TiffFile, page: TiffPage) -> int:
    """The planes behind one page. ImageJ, MetaMorph and tifffile may describe only the first."""
    if page.is_stk or '"truncated"' in (page.shaped_description or ""):
        return int(tiff.series[0].size // page.size * page.imagedepth)
    return int(max(page.imagedepth, (tiff.imagej_metadata or {}).get("images", 1)))


def _no_data(page: TiffPage) -> float | None:
    """The value that a GeoTIFF states. What is no number, such as "1.#QNAN", stands for NaN."""
    with suppress(ValueError):
        return float(str(page.tags.valueof("GDAL_NODATA")).replace(",", "."))
    return None


def colour_bands(page: TiffPage) -> int:
    """How many bands hold colour. One more may follow, for alpha."""
    if page.photometric not in _COLOUR_BANDS:
        name = getattr(page.photometric, "name", page.photometric)
        raise ImageError(f"the TIFF colour space {name} is not supported; save it as RGB or grey")
    if page.photometric == PHOTOMETRIC.YCBCR and page.compression not in _JPEG:
        raise ImageError("YCbCr TIFF is supported only with JPEG compression; save it as RGB")
    is_three_band = page.photometric == PHOTOMETRIC.MINISBLACK and page.samplesperpixel == 3
    bands = 3 if is_three_band else _COLOUR_BANDS[page.photometric]
    if not bands <= page.samplesperpixel <= bands + 1:
        raise _too_many_bands(page)
    return bands


def _too_many_bands(page: TiffPage) -> ImageError:
    return ImageError(
        f"it has {page.samplesperpixel} bands; choose one, or three as RGB, and save them as their "
        "own file, or pass them as an array"
    )


def interpret(page: TiffPage, samples: NDArray[Any], bands: int) -> Raster:
    """The raster of some of a page's `(rows, columns, samples)`."""
    colour = samples[..., :bands]
    alpha = samples[..., bands] if samples.shape[2] > bands else None
    if alpha is not None and EXTRASAMPLE.UNSPECIFIED in page.extrasamples:
        # A constant extra band is padding; any other is data, such as near infrared.
        if alpha.min() != alpha.max():
            raise _too_many_bands(page)
        alpha = None
    bits = page.bitspersample
    is_narrow = samples.dtype.kind == "u" and isinstance(bits, int) and bits < 32
    full_scale = 2**bits - 1 if is_narrow else None
    white = full_scale or 1

    indices = None
    if page.photometric == PHOTOMETRIC.PALETTE:
        indices = colour[..., 0]
        colour, full_scale = _palette(page).take(indices, axis=0), 255
    elif page.photometric == PHOTOMETRIC.SEPARATED:
        paper = white - colour.astype(np.float32)
        colour = _like(samples, paper[..., :3] * (paper[..., 3:] / white))
    elif alpha is not None and EXTRASAMPLE.ASSOCALPHA in page.extrasamples:
        opacity = np.where(alpha > 0, alpha, white).astype(np.float32) / white
        colour = _like(samples, np.minimum(colour / opacity[..., None], white))

    return replace(
        Raster.from_array(colour),
        alpha=alpha,
        full_scale=full_scale,
        # tifffile reports this value for a file that states none, too.
        inverted=page.tags.valueof("PhotometricInterpretation") == PHOTOMETRIC.MINISWHITE,
        indices=indices,
        no_data=_no_data(page),
    )


def _palette(page: TiffPage) -> NDArray[np.uint8]:
    if page.colormap is None:
        raise ImageError("its palette is missing")
    # Writers widen 8-bit colours by 256, by 257 or not at all.
    colours = page.colormap.T
    return np.asarray(colours >> 8 if colours.max() > 255 else colours, np.uint8)


def _like(samples: NDArray[Any], values: NDArray[Any]) -> NDArray[Any]:
    return values if samples.dtype.kind == "f" else np.rint(values).astype(samples.dtype)
