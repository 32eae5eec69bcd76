"""TIFF files of any size to rasters."""

import logging
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice, repeat
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC, TiffFile, TiffPage

from textons._core.errors import ImageError
from textons._core.types import Window
from textons._io.images.compression import is_lossy
from textons._io.images.disk_array import DiskArray
from textons._io.images.raster import Orientation, Raster, check_size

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
_COMPRESSED_BYTES_AT_ONCE = 2**22
_JPEG = (COMPRESSION.JPEG, COMPRESSION.OJPEG)
# By a part of their names: the format of the segments, and the codecs that may or may not lose.
_SEGMENT_FORMATS = {"WEBP": "WebP", "2000": "Jpeg2K", "APERIO": "Jpeg2K"}
_PERHAPS_LOSSY = ("JPEGXL", "JPEGXR", "JPEG_LOSSY", "LERC")


class TiffReader:
    """Reads windows of the one picture in a TIFF file, as displayed.

    Without `reopen` the samples are read into memory. With it, which opens the file again, they may
    be of any size: uncompressed strips are read in place, and the rest from a temporary file.
    """

    def __init__(self, file: BinaryIO, reopen: Callable[[], BinaryIO] | None) -> None:
        with TiffFile(file) as tiff:
            self._page = page = only_page(tiff)
            if reopen is None:
                check_size(page.imagelength, page.imagewidth)
            self._bands = _colour_bands(page)
            self._planes = _planes(page, reopen)
            self._lossy = _is_lossy(tiff, page)
            # GDAL's internal mask is 0 where the picture has no data.
            masks = (each.aspage() for each in tiff.pages if each.aspage().is_mask)
            mask = next((each for each in masks if each.shaped[2:4] == page.shaped[2:4]), None)
            self._mask = None if mask is None else _planes(mask, reopen)[0]
            self._orientation = Orientation.of(page.tags.valueof("Orientation"))
            self.shape = page.shaped[2:4][:: -1 if self._orientation.swap else 1]
            if reopen is not None:
                # Reading the last pixel finds out now if the file is cut short. Tags such as the
                # palette are loaded on first use, which needs the open file.
                self._planes[-1][-1:, -1:]
                self.read((slice(0, 1), slice(0, 1)))

    def read(self, window: Window) -> Raster:
        """The samples in a window of the picture as displayed."""
        stored = self._orientation.stored_window(window, self.shape)
        parts = [plane[stored] for plane in self._planes]
        samples = parts[0] if len(parts) == 1 else np.concatenate(parts, axis=2)
        hidden = None if self._mask is None else self._mask[stored][..., 0] == 0
        raster = _interpret(self._page, samples, self._bands)
        return replace(raster, hidden=hidden, lossy=self._lossy).upright(self._orientation)


def _planes(
    page: TiffPage, reopen: Callable[[], BinaryIO] | None
) -> Sequence[NDArray[Any] | DiskArray]:
    """The page's planes, each `(rows, columns, samples)`."""
    # Some codecs fill in a truncated file without complaint, and some writers overstate the length
    # of the last uncompressed strip.
    sizes = page.databytecounts if page.compression != COMPRESSION.NONE else repeat(0)
    if max(map(sum, zip(page.dataoffsets, sizes, strict=False))) > page.parent.filehandle.size:
        raise ImageError("the file is truncated")
    if reopen is None:
        return list(page.asarray(squeeze=False, maxworkers=1)[:, 0])
    count, shape, dtype = page.shaped[0], page.shaped[2:], np.dtype(page.dtype)
    if page.is_final and page.dtype != bool:
        dtype = dtype.newbyteorder(page.parent.byteorder)
        starts = (page.dataoffsets[0] + plane * page.nbytes // count for plane in range(count))
        return [DiskArray(reopen(), shape, dtype, start) for start in starts]
    planes = [DiskArray.temporary(shape, dtype) for _ in range(count)]
    segments = page.segments(maxworkers=1, buffersize=_COMPRESSED_BYTES_AT_ONCE)
    for samples, (plane, _, top, left, _), size in segments:
        # A sparse file leaves out the segments that hold no data.
        part = np.full(size, page.nodata, dtype) if samples is None else samples
        part = part[0, : page.imagelength - top, : page.imagewidth - left]
        planes[plane][top : top + part.shape[0], left : left + part.shape[1]] = part
    return planes


def _is_lossy(tiff: TiffFile, page: TiffPage) -> bool | None:
    """Whether the page was compressed with loss, or None if its codec does not say."""
    codec = getattr(page.compression, "name", "")
    for part, name in _SEGMENT_FORMATS.items():
        if part in codec:
            largest = int(np.argmax(page.databytecounts))
            tiff.filehandle.seek(page.dataoffsets[largest])
            return is_lossy(name, tiff.filehandle.read(page.databytecounts[largest]))
    return None if codec.startswith(_PERHAPS_LOSSY) else page.compression in _JPEG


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


def _colour_bands(page: TiffPage) -> int:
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


def _interpret(page: TiffPage, samples: NDArray[Any], bands: int) -> Raster:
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
