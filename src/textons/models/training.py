"""The features that classifiers are fitted on, for one model or for several at once."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from textons._core.blocks import Features, FeatureSet
from textons._core.errors import ImageError
from textons._core.types import Int64
from textons.features import Extractor
from textons.io.picture import ImageSource
from textons.models.extraction import extract, features_of, succeeded

#: As a limit on views, it keeps them all.
EVERY_VIEW = 2**31
# Separate views make up for having few images. With many, they would only cost time and memory.
_TRAINING_ROWS = 2500


def training_views(image_count: int) -> int:
    """The most views that each of so many training images keeps apart."""
    return max(_TRAINING_ROWS // image_count, 1)


def merge_views(features: Features, most: int) -> Features:
    """Average neighbouring views until at most `most` remain."""
    if len(features[0]) <= most:
        return features
    runs = np.array_split(np.arange(len(features[0])), most)
    return [np.array([rows[run].mean(axis=0) for run in runs]) for rows in features]


def training_features(extractor: Extractor, images: Sequence[ImageSource]) -> FeatureSet:
    """The features that a classifier is fitted on."""
    views = np.full((len(images), 1), training_views(len(images)))
    described = (found[0] for found in shared_features([extractor], images, views))
    return FeatureSet.stack(extractor.blocks, described, len(images))


def shared_features(
    fits: Sequence[Extractor], images: Sequence[ImageSource], views: Int64
) -> Iterator[dict[int, Features]]:
    """Each image's features, by the number of the fit. Raises `ImageError`.

    `views` is `(images, fits)`: the most views to keep, or 0 where a fit has no use for an image.
    """
    return succeeded(extract(partial(describe, fits, views), images, "Describing images"))


def describe(
    fits: Sequence[Extractor], views: Int64, images: Sequence[ImageSource], numbers: range
) -> Iterator[dict[int, Features] | ImageError]:
    """One batch of `shared_features`."""
    limits = views[numbers.start : numbers.stop]
    used = np.flatnonzero(limits.any(axis=0)).tolist()
    for most, found in zip(limits, features_of([fits[i] for i in used], images), strict=True):
        if isinstance(found, ImageError):
            yield found
        else:
            pairs = zip(used, found, strict=True)
            yield {fit: merge_views(features, most[fit]) for fit, features in pairs if most[fit]}
