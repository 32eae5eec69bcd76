"""Seeds from strokes made in a paint program."""

from collections import Counter

import cv2
import numpy as np
from numpy.typing import NDArray

from textons._core.errors import ImageError
from textons._core.parallel import parallel_map
from textons._core.types import Int32, Window
from textons._io.images.label_images import LabelImage
from textons._io.images.picture import role_name
from textons._io.images.raster import Raster
from textons._io.images.sources import ImageData
from textons._io.images.windows import widened
from textons._io.messages import naming_image

MOST_CLASSES = 32
_CLEAR = -1
_WHITE = 0xFFFFFF
_LARGEST_VALUE = 2**16 - 1
_MOST_BLENDS = 20_000
# How far a brush's soft edge reaches from its solid core, in pixels.
_SOFTNESS = 10
_TOO_MANY = f"it has over {MOST_CLASSES} colours; save the strokes alone, without the image"


class Scribbles:
    """Makes a class of each colour or value, except the background and the strokes' soft edges.

    Grey values and a palette's indices are kept as labels. Colours are numbered from 1 in order of
    (red, green, blue).
    """

    def __init__(self, source: ImageData, shape: tuple[int, ...]) -> None:
        self._by_index = False
        with naming_image(role_name("scribbles", source)):
            self._image = LabelImage(source, shape, in_tiles=True)
            corner = self._image.corner
            self._by_index = corner.indices is not None and self._has_background_at_zero()
            is_rgb = corner.samples.ndim == 3 and not self._by_index
            counts = sum(parallel_map(self._count, self._image.tiles), Counter[int]())
            for code in _background(counts, is_rgb, _white(corner)):
                del counts[code]
            self._classes = codes = self._solid(counts) if counts else []
            blends = counts.total() - sum(counts[code] for code in codes)
            if len(codes) > MOST_CLASSES or blends > shape[0] * shape[1] / 2:
                raise ImageError(_TOO_MANY)
            if len(codes) < 2:
                raise ImageError(
                    f"{'only one class is' if codes else 'nothing is'} marked; draw at least two "
                    "classes, each in its own colour, on a plain or transparent background"
                )
        if is_rgb and all(map(_is_grey, codes)):
            codes = [code & 0xFF for code in codes]
            is_rgb = False
        self.names = [f"#{code:06x}" if is_rgb else str(code) for code in codes]
        # Zero is kept for the pixels that take no part.
        self.values = list(range(1, len(codes) + 1)) if is_rgb or 0 in codes else codes

    def read(self, window: Window) -> NDArray[np.int16]:
        """Each pixel's class, numbered from 1 in the order of `values`, or 0."""
        codes = self._codes(window)
        seeds = np.zeros(codes.shape, np.int16)
        for number, code in enumerate(self._classes, 1):
            seeds[codes == code] = number
        return seeds

    def _has_background_at_zero(self) -> bool:
        """Whether a palette's indices are labels. A paint program may give 0 to a stroke."""
        counts, at_zero = Counter[int](), Counter[int]()
        for window in self._image.tiles:
            codes = self._codes(window)
            counts += _tally(codes)
            at_zero += _tally(codes[self._image.read(window).stored == 0])
        background = _background(counts, True, _WHITE)
        is_photograph = len(background) > 2
        return not is_photograph and at_zero.keys() <= set(background)

    def _codes(self, window: Window) -> Int32:
        """Each pixel's value or packed colour, or `_CLEAR`."""
        samples, present = self._image.values(window, by_colour=not self._by_index)
        if samples.min() < 0 or samples.max() > _LARGEST_VALUE:
            raise ImageError(f"its values must be from 0, for unmarked, to {_LARGEST_VALUE}")
        codes = samples.astype(np.int32)
        if codes.ndim == 3:
            codes >>= 8 * (samples.dtype == np.uint16)
            codes = codes[..., 0] << 16 | codes[..., 1] << 8 | codes[..., 2]
        if present is not None:
            codes[~present] = _CLEAR
        return codes

    def _count(self, window: Window) -> Counter[int]:
        counts = _tally(self._codes(window))
        if len(counts) > _MOST_BLENDS:
            raise ImageError(_TOO_MANY)
        return counts

    def _solid(self, counts: Counter[int]) -> list[int]:
        """Drop the codes of soft edges: they mostly touch another code, near a commoner one."""
        codes = np.array(sorted(counts))
        sizes = np.array([counts[code] for code in codes], np.float32)
        beside, close = np.ones((3, 3), np.uint8), np.ones((2 * _SOFTNESS + 1,) * 2, np.uint8)

        def count_soft(window: Window) -> Counter[int]:
            wide, inner = widened(window, _SOFTNESS, self._image.shape)
            found = self._codes(wide)
            marked = np.isin(found, codes)
            size = np.zeros(found.shape, np.float32)
            size[marked] = sizes[np.searchsorted(codes, found[marked])]
            highest = cv2.dilate(np.where(marked, found, -1).astype(np.float32), beside)
            lowest = cv2.erode(np.where(marked, found, _WHITE + 1).astype(np.float32), beside)
            soft = marked & (highest != lowest) & (cv2.dilate(size, close) > size)
            return _tally(found[inner][soft[inner]])

        soft = sum(parallel_map(count_soft, self._image.tiles), Counter[int]())
        return [code for code in codes.tolist() if soft[code] <= counts[code] / 2]


def _tally(codes: Int32) -> Counter[int]:
    found, counts = np.unique(codes, return_counts=True)
    return Counter(dict(zip(found.tolist(), counts.tolist(), strict=True)))


def _white(raster: Raster) -> int:
    return raster.full_scale or (_LARGEST_VALUE if raster.samples.dtype == np.uint16 else 255)


def _is_grey(code: int) -> bool:
    return code % 0x010101 == 0


def _background(counts: Counter[int], is_rgb: bool, white: int) -> list[int]:
    """List the unmarked codes: a grey photograph's, a plain canvas's, or else black."""
    half = counts.total() / 2
    greys = list(filter(_is_grey, counts)) if is_rgb else []
    sizes = [counts[code] for code in greys]
    if len(greys) > MOST_CLASSES and sum(sizes) > half > max(sizes):
        return [_CLEAR, *greys]
    ((commonest, size),) = counts.most_common(1)
    # Beside unmarked pixels, a colour that covers most of the image is a large mark.
    is_plain = commonest in (_CLEAR, _WHITE if is_rgb else white) or not (
        counts[0] or counts[_CLEAR]
    )
    return [_CLEAR, commonest if is_plain and size > half else 0]
