"""Classifying overlapping windows of one image, each on its own."""

from collections.abc import Callable, Sequence
from math import ceil

import numpy as np

from textons._core.errors import ImageError
from textons._core.parallel import parallel_map
from textons._core.types import Float64, Window
from textons._io.images.picture import Picture
from textons.classification.classifier import TextureClassifier


def spans(length: int, side: int, count: int | None = None, slack: float = 0) -> list[slice]:
    """Spread slices of `side` pixels evenly over `length`.

    By default there are enough to overlap by half, less `slack` of one step over the whole length.
    """
    starts = np.linspace(0, length - side, count or ceil(2 * (length - side) / side - slack) + 1)
    return [slice(round(start), round(start) + side) for start in starts]


def score_windows(
    model: TextureClassifier,
    read: Callable[[Window], Picture | None],
    windows: Sequence[Window],
    label: str | None = None,
) -> Float64:
    """The model's `(windows, classes)` scores. `label` is the title of a progress bar.

    They are NaN where `read` gives None, or where too little is inside the mask for the method.
    """
    skipped = np.full(len(model.classes_), np.nan)

    def score(window: Window) -> Float64:
        if (picture := read(window)) is None:
            return skipped
        try:
            return np.asarray(model.classifier_.class_scores(model.features(picture))[0])
        except ImageError:
            if picture.mask is None:
                raise
            return skipped

    return np.reshape(parallel_map(score, windows, label), (len(windows), len(skipped)))
