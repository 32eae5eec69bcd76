"""Where in an image a model finds the evidence for a class."""

from contextlib import suppress
from itertools import product
from typing import Any

import cv2
import numpy as np
from sklearn.utils.validation import check_is_fitted

from textons._core.errors import DataError, ImageError
from textons._core.parallel import run_with
from textons._core.types import Float32, PathLike, Window
from textons._io.images.display import Bytes, as_rgb_bytes, encoded, shrunk
from textons._io.images.image_marks import HEAT_MAP, HEAT_MAP_MARK, marked_png
from textons._io.images.picture import ImageSource, Picture, open_picture
from textons._io.outputs.writing import atomic_write, check_replaceable
from textons.classification.classifier import TextureClassifier
from textons.classification.sliding_window import score_windows, spans

_SMALLEST_WINDOW = 40
_MOST_WINDOWS_ALONG = 15
_LONGEST_SIDE = 2048
_FOR, _AGAINST = np.array([[255, 110, 0], [0, 120, 255]], np.float32)
_STRONGEST_TINT = 0.5


def evidence_map(model: TextureClassifier, image: ImageSource, label: Any = None) -> Float32:
    """Map how strongly each part of an image speaks for a class.

    Overlapping windows, a quarter of the shorter side wide, are classified on their own and
    blended.

    Parameters
    ----------
    model : TextureClassifier
        A fitted model.
    image : path, array, bytes, binary file object or Masked
        The image.
    label : optional
        One of `model.classes_`; by default the one that the whole image gets.

    Returns
    -------
    float32 array of shape (rows, columns)
        How far `label` scores above the best other class around each pixel. NaN where masked.

    Examples
    --------
    >>> stripes, noise = np.indices((48, 48))[1] % 4 / 3, np.random.default_rng(0).random((48, 48))
    >>> model = TextureClassifier("lbp").fit([stripes, noise], ["stripes", "noise"])
    >>> evidence = evidence_map(model, np.hstack([stripes, noise]), "stripes")
    >>> evidence.shape, bool(evidence[24, 0] > 0 > evidence[24, -1])
    ((48, 96), True)
    """
    check_is_fitted(model)
    picture = open_picture(image)
    labels = model.classes_.tolist()
    label = model.predict([picture])[0] if label is None else label
    if label not in labels:
        raise DataError(f"the model has no class {label!r}")
    code, shape = labels.index(label), picture.pixels.shape[:2]
    side = max(min(shape) // 4, _SMALLEST_WINDOW, model.extractor_.minimum_side)

    def crop(window: Window) -> Picture | None:
        mask = None if picture.mask is None else np.ascontiguousarray(picture.mask[window])
        pixels = np.ascontiguousarray(picture.pixels[window])
        return Picture(pixels, mask) if mask is None or mask.any() else None

    down, across = (_spans(length, side) for length in shape)
    scores = np.full((len(down) * len(across), len(labels)), np.nan)
    with run_with(model.n_jobs):
        # Where the method can describe no window, the whole image stands for each.
        with suppress(ImageError):
            scores = score_windows(model, crop, list(product(down, across)))
        if np.isnan(scores).all():
            scores[:] = model.classifier_.class_scores(model.features(picture))
    leads = (scores[:, code] - np.delete(scores, code, axis=1).max(axis=1)).reshape(len(down), -1)
    known = np.isfinite(leads)
    rows, columns = _blend(down, shape[0]), _blend(across, shape[1])
    totals, weights = (
        rows.T @ part.astype(np.float32) @ columns for part in (np.where(known, leads, 0), known)
    )
    evidence = np.asarray(totals / np.maximum(weights, 1e-20), np.float32)
    if picture.mask is not None:
        evidence[~picture.mask] = np.nan
    return evidence


def write_heat_map(
    path: PathLike, model: TextureClassifier, image: ImageSource, label: Any = None
) -> None:
    """Draw an image's `evidence_map` over it: orange for the class, and blue against it.

    Parameters
    ----------
    path : path
        The PNG file to write. It is at most 2,048 pixels each way, and replaces only a heat map.
    model, image, label
        As for `evidence_map`.

    Examples
    --------
    >>> import tempfile, textons
    >>> stripes, noise = np.indices((48, 48))[1] % 4 / 3, np.random.default_rng(0).random((48, 48))
    >>> model = TextureClassifier("lbp").fit([stripes, noise], ["stripes", "noise"])
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     write_heat_map(f"{folder}/map.png", model, np.hstack([stripes, noise]))
    ...     textons.read_image(f"{folder}/map.png").shape
    (48, 96, 3)
    """
    check_replaceable(path, HEAT_MAP)
    picture = open_picture(image)
    drawing = _tinted(picture, evidence_map(model, picture, label))
    with atomic_write(path, HEAT_MAP) as temporary:
        temporary.write_bytes(marked_png(encoded(drawing, "png"), HEAT_MAP_MARK))


def _tinted(picture: Picture, evidence: Float32) -> Bytes:
    """The picture in grey, tinted orange for the class and blue against it, and black if masked."""
    grey = as_rgb_bytes(shrunk(picture.grey, _LONGEST_SIDE))
    small = cv2.resize(evidence, grey.shape[1::-1], interpolation=cv2.INTER_NEAREST)[..., None]
    strength = np.nan_to_num(small)
    tint = _STRONGEST_TINT * np.abs(strength) / max(float(np.abs(strength).max()), 1e-20)
    mixed = grey * (1 - tint) + np.where(strength > 0, _FOR, _AGAINST) * tint
    return np.where(np.isnan(small), 0, mixed).round().astype(np.uint8)


def _spans(length: int, side: int) -> list[slice]:
    """Overlapping slices of about `side` pixels, or wider ones where those would be too many."""
    side = min(max(side, 2 * length // (_MOST_WINDOWS_ALONG + 1)), length)
    return spans(length, side, slack=0.1)


def _blend(slices: list[slice], length: int) -> Float32:
    """`(slices, length)` weights, which fall smoothly from each slice's centre."""
    centres = np.array([[(span.start + span.stop - 1) / 2] for span in slices])
    deviation = (slices[0].stop - slices[0].start) / 4
    return np.asarray(np.exp(-(((np.arange(length) - centres) / deviation) ** 2) / 2), np.float32)
