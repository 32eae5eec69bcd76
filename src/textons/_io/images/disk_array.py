"""An array in a file, of which only the windows in use are in memory."""

import tempfile
import weakref
from math import prod
from threading import Lock
from typing import IO, Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from textons._core.errors import ImageError
from textons._core.types import Window
from textons._io.outputs.writing import TEMPORARY_FILE, writing


class DiskArray:
    """A C-ordered array at `offset` in a file, which it closes when it is no longer used.

    It is not a memory map, whose pages would count as the process's memory, and which would end
    the process if the disk filled up.
    """

    def __init__(
        self, file: IO[bytes], shape: tuple[int, ...], dtype: DTypeLike, offset: int = 0
    ) -> None:
        self.shape, self.dtype = shape, np.dtype(dtype)
        self._file, self._offset, self._lock = file, offset, Lock()
        self._pixel_bytes = prod(shape[2:]) * self.dtype.itemsize
        weakref.finalize(self, file.close)

    @classmethod
    def temporary(cls, shape: tuple[int, ...], dtype: DTypeLike) -> "DiskArray":
        """Make an array of zeros in a temporary file."""
        with writing(TEMPORARY_FILE):
            file = tempfile.TemporaryFile()  # noqa: SIM115
            file.truncate(prod(shape) * np.dtype(dtype).itemsize)
        return cls(file, shape, dtype)

    def __getitem__(self, window: Window) -> NDArray[Any]:
        starts, width = self._row_starts(window)
        size = width * self._pixel_bytes
        data = bytearray()
        with self._lock:
            for start in starts:
                self._file.seek(start)
                data += self._file.read(size)
        if len(data) != len(starts) * size:
            raise ImageError("the file is truncated")
        values = np.frombuffer(data, self.dtype).reshape(len(starts), width, *self.shape[2:])
        return values.astype(self.dtype.newbyteorder("="), copy=False)

    def __setitem__(self, window: Window, values: NDArray[Any]) -> None:
        rows = np.ascontiguousarray(values, self.dtype)
        with writing(TEMPORARY_FILE), self._lock:
            for start, row in zip(self._row_starts(window)[0], rows, strict=True):
                self._file.seek(start)
                self._file.write(row.data)
            self._file.flush()

    def _row_starts(self, window: Window) -> tuple[list[int], int]:
        rows, columns = range(self.shape[0])[window[0]], range(self.shape[1])[window[1]]
        pixels = (row * self.shape[1] + columns.start for row in rows)
        return [self._offset + pixel * self._pixel_bytes for pixel in pixels], len(columns)
