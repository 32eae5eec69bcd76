"""The first two steps of every fit: learning the extractor, and describing the training images."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from textons._core.blocks import Features, FeatureSet
from textons._core.errors import ImageError
from textons._core.types import Int64
from textons._io.images.picture import ImageSource, Picture
from textons._run.runner import (
    check_readable,
    check_resources,
    map_batches,
    skipping_errors,
    until_error,
)
from textons.classification.describing import describe
from textons.classification.value_range import ValueRange, learn_range
from textons.features import Extractor

# Each view is a training row, which helps when images are few. Beyond this many rows, views are
# merged to save time and memory.
_TRAINING_ROWS = 2500


def fit_extractor(
    extractor: Extractor, images: Sequence[ImageSource], codes: Int64, seed: int
) -> ValueRange | None:
    """Check what could stop the long work, fit the extractor, and return the images' range."""
    check_resources(images)
    if extractor.learns:
        check_readable(images, extractor.minimum_side)
    return learn_range(extractor.fit(images, codes, seed), images)


def training_features(extractor: Extractor, images: Sequence[ImageSource]) -> FeatureSet:
    """The features that a classifier is fitted on. Raises `ImageError`, naming every bad image."""
    merge = partial(merge_views, most=training_views(len(images)))

    def work(pictures: list[Picture], _: list[int]) -> list[Features | ImageError]:
        return skipping_errors(partial(map, merge), describe(extractor, pictures))

    try:
        described = until_error(map_batches(work, images, "Describing images"))
        return FeatureSet.stack(extractor.blocks, described, len(images))
    except ImageError:
        check_readable(images, extractor.minimum_side)
        raise


def training_views(image_count: int) -> int:
    """Return how many views each training image may keep, given the number of images."""
    return max(_TRAINING_ROWS // image_count, 1)


def merge_views(features: Features, most: int) -> Features:
    """Average neighbouring views until at most `most` remain."""
    if len(features[0]) <= most:
        return features
    runs = np.array_split(np.arange(len(features[0])), most)
    return [np.array([rows[run].mean(axis=0) for run in runs]) for rows in features]
