"""The stored samples of any image, read a window at a time."""

from collections.abc import Iterator

from textons._io.images.decoders import decode
from textons._io.images.raster import Raster
from textons._io.images.sources import ImageData, buffered
from textons._io.images.windows import WHOLE, cut_into_tiles

_TILE_SIDE = 1024


class RasterReader:
    """Gives the samples in any window of an image. Raises `ImageError` with the cause.

    With `in_tiles`, a TIFF stays on disk and may be of any size, and `scan` yields small tiles.
    Otherwise the image is one tile in memory. `corner` is the first pixel, which shows how all are
    stored.
    """

    def __init__(self, source: ImageData, in_tiles: bool = False) -> None:
        image = decode(buffered(source), on_disk=in_tiles)
        self.shape, self.read = image.shape, image.read
        self.tiles = cut_into_tiles(self.shape, _TILE_SIDE) if in_tiles else [WHOLE]
        self.corner = self.read((slice(0, 1), slice(0, 1)))

    def scan(self) -> Iterator[Raster]:
        """Read each tile in turn."""
        return map(self.read, self.tiles)
