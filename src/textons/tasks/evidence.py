"""Where in an image a model finds the evidence for a class."""

from itertools import product
from typing import Any

import cv2
import numpy as np
from sklearn.utils.validation import check_is_fitted

from textons._core.errors import DataError, ImageError
from textons._core.parallel import running, spread
from textons._core.types import Float32, PathLike
from textons.io.display import Bytes, as_rgb_bytes, encoded, shrunk
from textons.io.image_marks import HEAT_MAP, HEAT_MAP_MARK, marked_png
from textons.io.outputs import atomic_write, check_replaceable
from textons.io.picture import ImageSource, Picture, open_picture
from textons.models.classifier import TextureClassifier

_SMALLEST_WINDOW = 40
_MOST_WINDOWS_ALONG = 15
_LONGEST_SIDE = 2048
_FOR, _AGAINST = np.array([[255, 110, 0], [0, 120, 255]], np.float32)
_STRONGEST_TINT = 0.5


def evidence_map(model: TextureClassifier, image: ImageSource, label: Any = None) -> Float32:
    """For each pixel, how far `label` scores above every other class around it; NaN where masked.

    Overlapping windows, a quarter of the shorter side wide, are classified on their own and
    blended. The label is by default the one that the whole image gets.
    """
    check_is_fitted(model)
    picture = open_picture(image)
    labels = model.classes_.tolist()
    label = model.predict([picture])[0] if label is None else label
    if label not in labels:
        raise DataError(f"the model has no class {label!r}")
    code, shape = labels.index(label), picture.pixels.shape[:2]
    side = max(min(shape) // 4, _SMALLEST_WINDOW, model.extractor_.minimum_side)

    def lead(part: Picture) -> float:
        scores = model.classifier_.class_scores(model.features(part))[0]
        return float(scores[code] - np.delete(scores, code).max())

    def window_lead(window: tuple[slice, ...]) -> float:
        mask = None if picture.mask is None else np.ascontiguousarray(picture.mask[window])
        if mask is not None and not mask.any():
            return np.nan
        try:
            return lead(Picture(np.ascontiguousarray(picture.pixels[window]), mask))
        except ImageError:
            # Too little of the mask lies in this window.
            return np.nan

    down, across = (_spans(length, side) for length in shape)
    with running(model.n_jobs):
        leads = np.reshape(spread(window_lead, list(product(down, across))), (len(down), -1))
        known = np.isfinite(leads)
        if not known.any():
            leads, known = np.full_like(leads, lead(picture)), ~known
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
    """Draw an image's `evidence_map` over it, as a PNG file: orange for `label`, blue against."""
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
    """Runs that cover a length and overlap by about half."""
    side = min(max(side, 2 * length // (_MOST_WINDOWS_ALONG + 1)), length)
    starts = np.linspace(0, length - side, int(np.ceil(2 * (length - side) / side - 0.1)) + 1)
    return [slice(round(start), round(start) + side) for start in starts]


def _blend(spans: list[slice], length: int) -> Float32:
    """`(spans, length)` weights, falling smoothly from each span's centre."""
    centres = np.array([[(span.start + span.stop - 1) / 2] for span in spans])
    deviation = (spans[0].stop - spans[0].start) / 4
    return np.asarray(np.exp(-(((np.arange(length) - centres) / deviation) ** 2) / 2), np.float32)
