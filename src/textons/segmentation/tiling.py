"""Cutting an image into tiles that fit a memory budget."""

from textons._core.parallel import thread_count
from textons._core.types import Window
from textons._io.images.windows import cut_into_tiles
from textons.segmentation.labeller import Labeller

# The peak while one colour tile is labelled, for each of its pixels.
_BYTES, _BYTES_PER_CLASS = 60, 4
# Larger tiles save little more on their halos, and fall out of the processor's cache.
_LARGEST_SIDE = 2560


def plan_tiles(shape: tuple[int, ...], labeller: Labeller, memory: int) -> tuple[list[Window], int]:
    """Tiles, and how many threads may work on them within `memory` megabytes.

    A budget too small for one tile as wide as its halo is exceeded.
    """
    halo, step = labeller.halo, labeller.alignment
    pixels = memory * 1e6 / (_BYTES + _BYTES_PER_CLASS * labeller.count)
    if shape[0] * shape[1] <= min(pixels, (4 * halo) ** 2):
        return cut_into_tiles(shape, max(shape)), 1
    # With tiles under four halos wide, another thread would mostly repeat its neighbours' work.
    threads = min(max(int(pixels / (4 * halo) ** 2), 1), thread_count())
    side = max(min(int((pixels / threads) ** 0.5) - 2 * halo, _LARGEST_SIDE), halo) // step * step
    # Equal tiles, and enough of them for every thread.
    across = max(-(-max(shape) // side), min(round(threads**0.5 + 0.4), max(shape) // (2 * halo)))
    return cut_into_tiles(shape, -(-max(shape) // (across * step)) * step), threads
