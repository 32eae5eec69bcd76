"""Many images to features, on every core."""

from collections.abc import Sequence

import numpy as np

from textons._core.blocks import Features, FeatureSet
from textons._core.parallel import stream
from textons._core.types import Float32
from textons.features import Extractor
from textons.io.picture import ImageSource, open_picture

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
    most = training_views(len(images))

    def extract(image: ImageSource) -> Features:
        return merge_views(extractor.extract(open_picture(image)), most)

    # Rows go straight to their place, so that the features are never held twice.
    values: list[Float32] = []
    views = np.zeros(len(images), np.int64)
    filled = 0
    for image, features in enumerate(stream(extract, images, "Describing images")):
        values = values or [
            np.empty((len(images) * most, f.shape[1]), np.float32) for f in features
        ]
        views[image] = len(features[0])
        for block, rows in zip(values, features, strict=True):
            block[filled : filled + len(rows)] = rows
        filled += len(features[0])
    return FeatureSet(extractor.blocks, tuple(block[:filled] for block in values), views)
