"""What the estimators take as `X`."""

from typing import Any

import numpy as np

from textons._core.errors import DataError
from textons._io.datasets.dataset import Dataset
from textons._io.datasets.manifests import column_key
from textons._io.images.picture import ImageSource, Masked, check_images
from textons._io.images.sources import is_file


def image_list(X: Any) -> list[ImageSource]:
    """The images of a list, a `Dataset`, or a data frame with a `path` and any `mask` column.

    As in a manifest, column names may be in any case.
    """
    if isinstance(X, Dataset):
        return check_images(X.images)
    paths, masks = (_column(X, name) for name in ("path", "mask"))
    if paths is None:
        return check_images(X)
    pairs: Any = zip(check_images(paths), [None] * len(X) if masks is None else masks, strict=True)
    return [Masked(path, mask) if _is_filled(mask) else path for path, mask in pairs]


def own_labels(X: Any) -> list[str] | None:
    """The labels of a `Dataset` that has them."""
    return X.labels if isinstance(X, Dataset) and all(X.labels) else None


def _column(X: Any, name: str) -> Any:
    found = [each for each in getattr(X, "columns", ()) if column_key(str(each)) == name]
    if len(found) > 1:
        raise DataError(f"the data frame has two columns named {name!r}; rename one")
    return X[found[0]] if found else None


def _is_filled(cell: object) -> bool:
    if isinstance(cell, str):
        return bool(cell.strip())
    return is_file(cell) or isinstance(cell, np.ndarray)
