"""Finding the same picture under several names, exactly or nearly."""

import hashlib
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from textons._core.parallel import spread
from textons._core.types import Float32, Int64
from textons.io.picture import ImageSource, for_each_image, open_picture

_THUMBNAIL = 64
_FREQUENCIES = 16
_LEAST_CORRELATION = 0.95
_ROWS_AT_ONCE = 512


class Duplicates(NamedTuple):
    """For each image, the first with the same pixels; and pairs of those that nearly agree."""

    originals: Int64
    near_pairs: list[tuple[int, int]]


class Notice(NamedTuple):
    """A kind of duplicate, what it means for the figures, and a line for each case."""

    title: str
    remark: str
    lines: list[str]


def duplicate_notices(
    identical: list[list[str]], near: list[tuple[str, str]], left_out: list[str]
) -> list[Notice]:
    """The wording that warnings and reports share."""
    notices = (
        Notice(
            "Identical pictures",
            "They are never on both sides of a split.",
            [" = ".join(paths) for paths in identical],
        ),
        Notice(
            "Near-duplicates",
            "They can flatter the accuracy. Remove one of each pair, or put both in one group.",
            [" ~ ".join(paths) for paths in near],
        ),
        Notice(
            "Test images left out",
            "They share a picture or a group with the training set.",
            left_out,
        ),
    )
    return [notice for notice in notices if notice.lines]


def find_duplicates(images: Sequence[ImageSource], minimum_side: int = 1) -> Duplicates:
    """Read each image once. Raises one `ImageError` that names all that cannot be used.

    Near-duplicates have the same coarse layout, whatever their size, compression, brightness and
    contrast, and also when mirrored or turned by quarters.
    """

    def fingerprint(image: ImageSource) -> tuple[bytes, Float32]:
        picture = open_picture(image)
        picture.require_side(minimum_side)
        digest = hashlib.sha256(str(picture.pixels.shape).encode())
        digest.update(picture.pixels.data)
        return digest.digest(), _layout(picture.grey)

    digests, layouts = zip(*for_each_image(fingerprint, images, "Checking images"), strict=True)
    first: dict[bytes, int] = {}
    originals = np.array([first.setdefault(digest, i) for i, digest in enumerate(digests)])
    distinct = list(first.values())
    pairs = _correlated(np.array(layouts)[distinct])
    return Duplicates(originals, [(distinct[a], distinct[b]) for a, b in pairs])


def _layout(grey: Float32) -> Float32:
    """Low cosine frequencies at unit length, whitened so that lighting does not dominate."""
    small = cv2.resize(grey, (_THUMBNAIL, _THUMBNAIL), interpolation=cv2.INTER_AREA)
    spectrum = cv2.dct(small.astype(np.float64))[:_FREQUENCIES, :_FREQUENCIES]
    brightness = abs(spectrum[0, 0])
    spectrum *= np.hypot(*np.indices(spectrum.shape))
    length = np.linalg.norm(spectrum)
    # What a flat picture leaves is rounding noise.
    return np.asarray(spectrum / length if length > 1e-4 * brightness else 0 * spectrum, np.float32)


def _correlated(layouts: Float32) -> list[tuple[int, int]]:
    """Each layout with the earlier one that is most like it, if they correlate enough."""
    flat = layouts.reshape(len(layouts), -1)
    # Mirroring a picture negates its odd frequencies.
    mirrors = np.float32(-1) ** np.outer((0, 1), np.arange(_FREQUENCIES)).astype(np.float32)
    signs = [np.outer(down, across) for down in mirrors for across in mirrors]

    def search(start: int) -> list[tuple[int, int]]:
        chunk = layouts[start : start + _ROWS_AT_ONCE]
        earlier = flat[: start + len(chunk)]
        best = np.zeros((len(chunk), len(earlier)), np.float32)
        for turned in (chunk, chunk.transpose(0, 2, 1)):
            for sign in signs:
                np.maximum(best, (turned * sign).reshape(len(chunk), -1) @ earlier.T, out=best)
        best = np.tril(best, start - 1)
        found = np.flatnonzero(best.max(axis=1) >= _LEAST_CORRELATION)
        return [(int(best[row].argmax()), start + int(row)) for row in found]

    return [pair for part in spread(search, range(0, len(flat), _ROWS_AT_ONCE)) for pair in part]
