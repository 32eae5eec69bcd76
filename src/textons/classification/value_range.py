"""Keeping images whose values have another range from a method that sees brightness.

Twelve bits in a 16-bit file, or floats up to 255, would be judged as a far darker or brighter
material. Their range cannot be told from one image, so they are refused and not rescaled.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import pairwise
from weakref import WeakKeyDictionary

import cv2
import numpy as np

from textons._core.errors import DataError, ImageError
from textons._core.parallel import parallel_map
from textons._core.stage import Stage
from textons._io.images.levels import Kind, Levels, stored_kind
from textons._io.images.picture import ImageSource, Picture, has_eight_bits, open_picture
from textons.descriptors import Tone
from textons.encoders import FisherVector
from textons.features import Combined, Extractor, TextonPipeline

# Floats up to `_UNIT` are taken to have a white of 1, and those over `_BEYOND_UNIT` a larger one.
_UNIT, _BEYOND_UNIT = 1.5, 3
# Ranges differ by at least this factor. 255 and 4,095 differ by 16, but exposure varies too.
_STEP = 8
_TWELVE_BITS, _FOURTEEN_BITS = 1 / 16, 1 / 4
# A stored value that is dark even among eight bits.
_DARK_AT_ANY_DEPTH = 16
# A frame taken in the dark stays under this share of white.
_UNLIT = 0.03
_EIGHT_BIT_SAMPLE = 12

_SEES_RANGE: WeakKeyDictionary[Extractor, bool] = WeakKeyDictionary()


class ValueRange(Stage, tag="value-range"):
    """The values of some training images, on the scale of a `Picture`.

    `white` is the top of the range that they seem to have. `darkest` and `brightest` are the
    extremes of their 99th percentiles. With `has_noise`, many of them look like noise.
    """

    kinds: tuple[Kind, ...]
    white: float
    lowest: float
    darkest: float
    brightest: float
    has_noise: bool = False

    @classmethod
    def of(cls, images: Sequence[Levels]) -> "ValueRange":
        """The range that holds these images."""
        kinds, highs = sorted({each.kind for each in images}), [each.high for each in images]
        white = max(*highs, 1)
        if kinds == ["deep"]:
            peak = max(each.peak for each in images)
            white = next((top for top in (_TWELVE_BITS, _FOURTEEN_BITS) if peak <= top), 1)
        noise = sum(each.is_blank for each in images) > len(images) / 4
        lowest = min(each.low for each in images)
        return cls(tuple(kinds), float(white), lowest, min(highs), max(highs), noise)

    def admits(self, image: Levels) -> bool:
        """Whether an image may have this range, however dark it is."""
        is_foreign = image.kind not in self.kinds
        if self.white > _BEYOND_UNIT:
            headroom: float = _STEP
        else:
            headroom = _UNIT if is_foreign and self.kinds and self.white < 1 else _BEYOND_UNIT
        if image.high > headroom * self.white:
            return False
        if image.low < -self.white / 4 and self.lowest > -self.white / 100:
            return False
        is_noise = image.is_blank and not self.has_noise
        if is_noise and image.high <= _UNLIT * (self.white if image.high > _UNIT else 1):
            return True
        if self.white <= _BEYOND_UNIT:
            is_suspect = is_foreign or (image.is_clipped and self.white >= 1)
            return not (is_suspect and self._lacks_high_bits(image))
        if image.high <= _UNIT:
            return not is_foreign and image.high >= self.darkest / 4
        # No usual range lies between 0..1 and 0..255.
        return self.white < 300 or image.high >= self.darkest / _STEP

    def _lacks_high_bits(self, image: Levels) -> bool:
        if image.kind != "deep" or image.high * image.white < _DARK_AT_ANY_DEPTH:
            return False
        if image.peak > _FOURTEEN_BITS or image.high >= self.brightest / 4:
            return False
        # A bright image in 12 bits looks dark, so it is refused even if some class is that dark.
        fits_twelve_bits = round(image.peak * image.white) < 2**12
        is_plain = fits_twelve_bits and bool(self.kinds) and self.brightest > _FOURTEEN_BITS
        return is_plain or image.is_clipped or (image.high < self.darkest and not image.is_blank)

    def __str__(self) -> str:
        if self.white > _UNIT:
            return f"floats up to about {self.white:.4g}"
        if self.white < 1:
            return f"16-bit integers up to {round(self.white * 2**16) - 1:,}"
        return "images that fill their range: 8 bits, all of 16 bits, or floats from 0 to 1"


def learn_range(extractor: Extractor, images: Sequence[ImageSource]) -> ValueRange | None:
    """The range of the images that can be read, if any can.

    Raises `DataError` if they have several ranges, and the fitted extractor tells those apart.
    """
    is_plain = np.array([has_eight_bits(image) for image in images])
    plain = np.flatnonzero(is_plain)
    # The range of 8-bit images is known, so a few are read only to learn their brightness.
    chosen = [*plain[:: len(plain) // _EIGHT_BIT_SAMPLE + 1], *np.flatnonzero(~is_plain)]
    found = [each for each in parallel_map(partial(_levels, images), chosen) if each is not None]
    if not found:
        return None
    admitted, *others = sorted(_alike(found), key=lambda group: -_most_telling(group).high)
    for group in others:
        stray, example = _most_telling(group), _most_telling(admitted)
        if not ValueRange.of(admitted).admits(stray) and _sees_range(extractor):
            raise DataError(
                "the images have different ranges of values, which this method would take for "
                f"different materials: {stray.name} holds {stray}, but {example.name} holds "
                f"{example}. Scale them all to one range, such as 8 bits or floats from 0 to 1"
            )
        admitted += group
    return ValueRange.of(found)


def require_range(known: ValueRange | None, extractor: Extractor, picture: Picture) -> None:
    """Raise `ImageError` if a picture's range is not the known one, and that matters.

    Where no range was recorded, it is taken from any tones that the extractor has learned.
    """
    if picture.storage is None or (known := known or _range_of_tones(extractor)) is None:
        return
    if stored_kind(picture) == "exact" and known.white == 1 and "exact" in known.kinds:
        return
    if not known.admits(levels := Levels.of(picture)) and _sees_range(extractor):
        raise ImageError(
            f"it holds {levels}, but the model was trained on {known}; "
            "convert it to that type and range, or train on images like it",
            picture.name,
        )


def _levels(images: Sequence[ImageSource], index: int) -> Levels | None:
    try:
        picture = open_picture(images[index])
    except ImageError:
        # Describing the images reports it.
        return None
    return None if picture.storage is None else Levels.of(picture).numbered(index)


def _alike(images: list[Levels]) -> Iterator[list[Levels]]:
    """Split images into sets that seem to share a range of values.

    They are split by kind, by whether 12 bits hold them, and at wide gaps between their levels.
    """

    def sort(image: Levels) -> tuple[Kind, bool]:
        return image.kind, image.kind == "deep" and image.peak <= _TWELVE_BITS

    ordered = sorted(images, key=lambda each: (sort(each), each.high))
    group = ordered[:1]
    for last, image in pairwise(ordered):
        if sort(image) != sort(last) or image.high > max(_STEP * last.high, _BEYOND_UNIT):
            yield group
            group = []
        group.append(image)
    yield group


def _most_telling(images: list[Levels]) -> Levels:
    """Pick the image that shows its range best: clipped, or else not blank, or else brightest."""
    return max(images, key=lambda each: (each.is_clipped, not each.is_blank, each.high))


def _sees_range(extractor: Extractor) -> bool:
    """Whether the extractor's features change when all pixel values are multiplied.

    This is tried on a test picture, so that it also works for a user's own stages.
    """
    if extractor not in _SEES_RANGE:
        side = max(extractor.minimum_side, 128)
        noise = np.random.default_rng(0).random((side, side), np.float32)
        pixels = np.asarray(cv2.GaussianBlur(noise, (0, 0), 1.5) * 3 - 1, np.float32).clip(0, 1)
        try:
            # Powers of two leave the rounding as it is.
            usual, *others = (
                np.concatenate([rows.ravel() for rows in extractor.extract(Picture(pixels * by))])
                for by in np.array([1, 1 / 16, 256], np.float32)
            )
            _SEES_RANGE[extractor] = any(
                other.shape != usual.shape or not np.allclose(other, usual, 1e-3, 1e-5)
                for other in others
            )
        except ImageError:
            _SEES_RANGE[extractor] = True
    return _SEES_RANGE[extractor]


def _range_of_tones(extractor: Extractor) -> ValueRange | None:
    """Estimate the training images' range from the means of a mixture over `Tone`, if any."""
    parts = extractor.parts_ if isinstance(extractor, Combined) else [extractor]
    pipelines = [part for part in parts if isinstance(part, TextonPipeline)]
    for book in (book for pipeline in pipelines for book in pipeline.codebooks_):
        if isinstance(book.descriptor, Tone) and isinstance(tones := book.encoder, FisherVector):
            greys = (tones.centre_[0] + tones.means_ @ tones.basis_[0]) / 3**0.5
            darkest, brightest = float(greys.min()), float(greys.max())
            white = _TWELVE_BITS if 0 < brightest <= _TWELVE_BITS else max(brightest, 1.0)
            kinds: tuple[Kind, ...] = ("float",) if white > _UNIT else ()
            return ValueRange(kinds, white, darkest, darkest, brightest)
    return None
