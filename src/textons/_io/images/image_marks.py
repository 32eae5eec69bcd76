"""Telling the maps that textons drew from users' images, by a mark in the file's Software field.

Release 0.2.0 left no mark, so its maps are known by how it encoded and coloured them.
"""

import struct
import zlib
from functools import partial
from pathlib import Path
from typing import BinaryIO

import cv2
import numpy as np
import tifffile

from textons._io.images.png import SIGNATURE, png_chunk, png_chunks
from textons._io.outputs.kinds import OutputKind

TEXTURE_MAP_MARK, HEAT_MAP_MARK = "textons texture map", "textons heat map"

# The signature and the IHDR chunk, with which every PNG file starts.
_PNG_HEADER_BYTES = 33
_FASTEST_DEFLATE = b"\x78\x01"


def marked_png(content: bytes, mark: str) -> bytes:
    """Insert a mark after the header of a PNG file, or of the start of one."""
    return content[:_PNG_HEADER_BYTES] + _mark_chunk(mark) + content[_PNG_HEADER_BYTES:]


def _mark_chunk(mark: str) -> bytes:
    return png_chunk(b"tEXt", f"Software\0{mark}".encode())


def _is_map(path: Path, mark: str) -> bool:
    is_heat_map = mark == HEAT_MAP_MARK
    with path.open("rb") as file:
        if not (start := file.read(2**16)).startswith(SIGNATURE):
            return not is_heat_map and _is_tiff_map(path)
        if start.startswith(_mark_chunk(mark), _PNG_HEADER_BYTES):
            return True
        return _is_unmarked_heat_map(path, start) if is_heat_map else _is_unmarked_map(file, start)


def _is_tiff_map(path: Path) -> bool:
    with tifffile.TiffFile(path) as tiff:
        return tiff.pages.first.software == TEXTURE_MAP_MARK or _is_unmarked_tiff_map(tiff)


def _is_unmarked_map(file: BinaryIO, start: bytes) -> bool:
    """It has unfiltered rows, in a chunk for each tile of 4 megapixels and one more.

    Other writers put all the pixels in one chunk, or fill chunks of a round size.
    """
    chunks = [each for each in png_chunks(file) if each[0] not in (b"IHDR", b"pHYs", b"IEND")]
    columns, rows, bits, colour_type = struct.unpack_from(">IIBB", start, 16)
    strip = _unmarked_strip_rows(columns * bits // 8 * (3 if colour_type == 2 else 1))
    tiles = range(0, rows, strip * max(2**22 // (strip * columns), 1))
    if colour_type not in (0, 2) or [kind for kind, _, _ in chunks] != [b"IDAT"] * (len(tiles) + 1):
        return False
    stream = b"".join(start[place : place + length] for _, place, length in chunks)
    return (
        stream.startswith(_FASTEST_DEFLATE)
        and chunks[0][2] % 4096 != 0
        and zlib.decompressobj().decompress(stream, 1) == b"\0"
    )


def _is_unmarked_tiff_map(tiff: tifffile.TiffFile) -> bool:
    """It is one page of strips of 256 KiB, deflated at the fastest level, with no description."""
    page = tiff.pages.first
    rows = page.imagelength
    tiff.filehandle.seek(page.dataoffsets[0])
    return (
        tiff.filehandle.read(2) == _FASTEST_DEFLATE
        and page.software == "tifffile.py"
        and page.compression == tifffile.COMPRESSION.ADOBE_DEFLATE
        and page.rowsperstrip == min(_unmarked_strip_rows(page.nbytes // rows), rows)
        and (not page.description or page.description.startswith("ImageJ=1.11a\nunit="))
        and len(tiff.pages) == 1
    )


def _unmarked_strip_rows(row_bytes: int) -> int:
    return max(2**18 // max(row_bytes, 1), 1)


def _is_unmarked_heat_map(path: Path, start: bytes) -> bool:
    """Every pixel is grey with a share of one orange or one blue, and the largest is a half."""
    columns, rows, *depth_and_colour = struct.unpack_from(">IIBB", start, 16)
    if max(columns, rows) > 2048 or depth_and_colour != [8, 2]:
        return False
    if (pixels := cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_COLOR)) is None:
        return False
    blue, green, red = pixels.astype(np.float32).transpose(2, 0, 1)
    tint = np.abs(red - blue)
    expected_green = np.minimum(red, blue) + np.where(red > blue, 110, 120) * tint / 255
    return bool(tint.max() in (127, 128) and np.abs(green - expected_green).max() <= 1.5)


TEXTURE_MAP = OutputKind("a texture map", partial(_is_map, mark=TEXTURE_MAP_MARK))
HEAT_MAP = OutputKind("a heat map", partial(_is_map, mark=HEAT_MAP_MARK))
