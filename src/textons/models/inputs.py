"""What the estimators take as `X`."""

import os
from typing import Any

import numpy as np

from textons.io.datasets import Dataset
from textons.io.picture import ImageSource, Masked, check_images


def image_list(X: Any) -> list[ImageSource]:
    """The images of a list, a `Dataset`, or a data frame with a `path` and any `mask` column."""
    if isinstance(X, Dataset):
        return check_images(X.images)
    if "path" not in (columns := list(getattr(X, "columns", ()))):
        return check_images(X)
    masks = X["mask"] if "mask" in columns else [None] * len(X)
    pairs: Any = zip(check_images(X["path"]), masks, strict=True)
    return [Masked(path, mask) if _is_filled(mask) else path for path, mask in pairs]


def own_labels(X: Any) -> list[str] | None:
    """The labels of a `Dataset` that has them."""
    return X.labels if isinstance(X, Dataset) and all(X.labels) else None


def _is_filled(cell: object) -> bool:
    return bool(cell) if isinstance(cell, str) else isinstance(cell, os.PathLike | np.ndarray)
