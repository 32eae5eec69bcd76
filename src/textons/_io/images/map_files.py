"""PNG and TIFF files written a window at a time, so that they can be of any size."""

import struct
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import tifffile
from numpy.typing import NDArray

from textons._core.types import Window
from textons._io.images.geometry import Geometry
from textons._io.images.image_marks import TEXTURE_MAP_MARK, marked_png
from textons._io.images.png import SIGNATURE, png_chunk

#: Gives a window of an image: 8-bit or 16-bit, grey or RGB.
Painter: TypeAlias = Callable[[Window], NDArray[Any]]

_TILE_PIXELS = 2**22
_STRIP_BYTES = 2**18


def write_map(path: Path, paint: Painter, shape: tuple[int, ...], geometry: Geometry) -> None:
    """Write a `(rows, columns)` image in the format of the suffix."""
    corner = paint((slice(0, 1), slice(0, 1)))
    rows, columns = shape
    strip = max(_STRIP_BYTES // (columns * corner.nbytes), 1)
    height = strip * max(_TILE_PIXELS // (strip * columns), 1)
    tiles = (
        paint((slice(top, min(top + height, rows)), slice(0, columns)))
        for top in range(0, rows, height)
    )
    if path.suffix.lower() == ".png":
        with path.open("wb") as file:
            file.write(_png_header(shape, corner, geometry))
            packer = zlib.compressobj(1)
            for tile in tiles:
                file.write(png_chunk(b"IDAT", packer.compress(_png_rows(tile))))
            file.write(png_chunk(b"IDAT", packer.flush()) + png_chunk(b"IEND", b""))
        return
    strips = (tile[top : top + strip] for tile in tiles for top in range(0, len(tile), strip))
    tifffile.imwrite(
        path,
        (zlib.compress(part.tobytes(), 1) for part in strips),
        shape=(rows, columns, *corner.shape[2:]),
        dtype=corner.dtype,
        photometric="rgb" if corner.ndim == 3 else "minisblack",
        compression="zlib",
        rowsperstrip=strip,
        software=TEXTURE_MAP_MARK,
        bigtiff=rows * columns * corner.nbytes > 2**31,
        **geometry.tiff_options(),
    )


def _png_header(shape: tuple[int, ...], corner: NDArray[Any], geometry: Geometry) -> bytes:
    colour_type = 2 if corner.ndim == 3 else 0
    fields = struct.pack(">IIBB3x", shape[1], shape[0], 8 * corner.itemsize, colour_type)
    header = SIGNATURE + png_chunk(b"IHDR", fields)
    if resolution := geometry.pixels_per_metre:
        header += png_chunk(b"pHYs", struct.pack(">IIB", *resolution, 1))
    return marked_png(header, TEXTURE_MAP_MARK)


def _png_rows(tile: NDArray[Any]) -> bytes:
    """Big-endian rows, each after a zero that says it is not filtered."""
    rows = np.ascontiguousarray(tile, tile.dtype.newbyteorder(">")).reshape(len(tile), -1)
    return np.pad(rows.view(np.uint8), ((0, 0), (1, 0))).tobytes()
