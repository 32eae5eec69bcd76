"""Windows of a TIFF of any size."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from tifffile import TiffFile, TiffPage

from textons._core.types import PathLike, Window
from textons.io.disk_array import DiskArray
from textons.io.geometry import Geometry
from textons.io.raster import Raster
from textons.io.tiff import colour_bands, interpret, lossy, mask_page, only_page, require_whole

_COMPRESSED_BYTES_AT_ONCE = 2**22


class TiffWindows:
    """Reads uncompressed strips in place. Anything else is first unpacked to a temporary file."""

    def __init__(self, path: PathLike) -> None:
        with TiffFile(path) as tiff:
            self._page = page = only_page(tiff)
            self._bands = colour_bands(page)
            require_whole(tiff, page)
            self.geometry = Geometry.of(tiff, page)
            self._lossy = lossy(tiff, page)
            mask = mask_page(tiff, page)
            self._mask = None if mask is None else _unpack(mask)[0]
            self._orientation = page.tags.valueof("Orientation")
            in_place = page.is_final and page.dtype != bool
            self._planes = (
                _in_place(page, Path(path), tiff.byteorder) if in_place else _unpack(page)
            )
            # Reading the last pixel finds out now if the file is cut short.
            self._planes[-1][-1:, -1:]
            # Each displayed pixel's stored row and column, as views that take no memory.
            stored = np.broadcast_arrays(*np.ogrid[: page.imagelength, : page.imagewidth])
            self._stored = [Raster(axis).upright(self._orientation).samples for axis in stored]
            self.shape: tuple[int, ...] = self._stored[0].shape
            # Tags such as the palette are loaded on first use, which needs the open file.
            self.read((slice(0, 1), slice(0, 1)))

    def read(self, window: Window) -> Raster:
        """A window of the picture as displayed."""
        ends = (sorted(axis[window][[0, -1], [0, -1]].tolist()) for axis in self._stored)
        rows, columns = (slice(first, last + 1) for first, last in ends)
        samples = np.concatenate([plane[rows, columns] for plane in self._planes], axis=2)
        hidden = None if self._mask is None else self._mask[rows, columns][..., 0] == 0
        raster = interpret(self._page, samples, self._bands)
        return replace(raster, hidden=hidden, lossy=self._lossy).upright(self._orientation)


def _in_place(page: TiffPage, path: Path, byte_order: str) -> list[DiskArray]:
    planes, shape = page.shaped[0], page.shaped[2:]
    dtype = np.dtype(page.dtype).newbyteorder("<" if byte_order == "<" else ">")
    starts = (page.dataoffsets[0] + plane * page.nbytes // planes for plane in range(planes))
    return [DiskArray(path.open("rb"), shape, dtype, start) for start in starts]


def _unpack(page: TiffPage) -> list[DiskArray]:
    dtype = np.dtype(page.dtype)
    planes = [DiskArray.temporary(page.shaped[2:], dtype) for _ in range(page.shaped[0])]
    segments = page.segments(maxworkers=1, buffersize=_COMPRESSED_BYTES_AT_ONCE)
    for samples, (plane, _, top, left, _), shape in segments:
        # A sparse file leaves out the tiles that hold no data.
        part = np.full(shape, page.nodata, page.dtype) if samples is None else samples
        part = part[0, : page.imagelength - top, : page.imagewidth - left]
        planes[plane][top : top + part.shape[0], left : left + part.shape[1]] = part
    return planes
