"""Finding the masks that lie among the photos of a folder."""

import re
from collections import defaultdict
from pathlib import Path

import numpy as np

from textons._core.errors import ImageError
from textons._io.images.raster_reader import RasterReader
from textons._io.images.windows import WHOLE

_WORD = "masks?|gt|ground[-_ ]?truth|seg|segmentations?|labels?|annotations?|roi"
_MASK_FOLDER = re.compile(f"(.*[-_ ])?({_WORD})", re.IGNORECASE)
_PHOTO_FOLDER = re.compile("images?|imgs?|photos?", re.IGNORECASE)
_AFFIX = re.compile(f"[-_. ]?({_WORD})$|^({_WORD})[-_. ]", re.IGNORECASE)
_MASK_AFFIX = re.compile("[-_. ]mask$|^mask[-_. ]", re.IGNORECASE)
_PHOTO_SUFFIXES = frozenset({".jpg", ".jpeg", ".jpe", ".jfif"})
_MOST_LABELS = 16
# The share of a lossy or soft-edged mask that is nearly black or nearly white, at least.
_CLEAR_SHARE = 0.95


def masks_among(root: Path, images: list[Path]) -> dict[Path, Path]:
    """Map each mask among these images under `root` to the photo that it belongs to.

    `a_mask.png` beside `a.jpg` is a mask by its name. `a.png`, `a_gt.png`, `masks/a.png` and the
    like are masks if they look like one and the photo does not.
    """
    namesakes = defaultdict(list)
    for image in images:
        namesakes[_key(image)].append(image)
    found = {}
    for group in namesakes.values():
        photo, *others = sorted(group, key=_mask_likeness)
        for other in others:
            is_beside = other.parent == photo.parent and other.stem != photo.stem
            is_named = is_beside and _MASK_AFFIX.sub("", other.stem) == photo.stem
            if is_named or _is_mask_of(root / other, root / photo, _is_labelled(other, photo)):
                found[other] = photo
            elif _mask_likeness(other) == _mask_likeness(photo) and _is_mask_of(
                root / photo, root / other, False
            ):
                found[photo] = other
    return found


def _key(image: Path) -> tuple[str, ...]:
    """Strip from a path the words by which a mask's path may differ from its photo's."""
    folders = [
        name
        for name in image.parent.parts
        if not (_MASK_FOLDER.fullmatch(name) or _PHOTO_FOLDER.fullmatch(name))
    ]
    return (*folders, _AFFIX.sub("", image.stem) or image.stem)


def _mask_words(image: Path) -> int:
    folders = sum(bool(_MASK_FOLDER.fullmatch(name)) for name in image.parent.parts)
    return folders + bool(_AFFIX.search(image.stem))


def _mask_likeness(image: Path) -> tuple[int, bool]:
    return _mask_words(image), image.suffix.lower() not in _PHOTO_SUFFIXES


def _is_labelled(mask: Path, photo: Path) -> bool:
    return _mask_words(mask) > _mask_words(photo)


def _is_mask_of(mask: Path, photo: Path, is_labelled: bool) -> bool:
    try:
        return _looks_like_mask(mask, is_labelled) and not _looks_like_mask(photo, False)
    except ImageError:
        # It stays in the list, and is reported when it is read.
        return False


def _looks_like_mask(path: Path, may_be_soft: bool) -> bool:
    values = np.atleast_3d(RasterReader(path).read(WHOLE).stored).max(axis=2)
    # A sparse grid settles nearly every photo.
    if all(len(np.unique(part)) <= _MOST_LABELS for part in (values[::8, ::8], values)):
        return True
    peak = float(values.max())
    dark, light = np.mean(values < peak / 8), np.mean(values > peak * 7 / 8)
    return may_be_soft and bool(dark + light > _CLEAR_SHARE)
