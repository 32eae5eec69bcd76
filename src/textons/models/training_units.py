"""Which training images must be held out together."""

from collections.abc import Sequence

import numpy as np

from textons._core.blocks import FeatureSet
from textons._core.types import Int64
from textons.classifiers.bounded_nearest import bounded_distances
from textons.copies import find_copies, join_units
from textons.io.picture import ImageSource

_SAMPLED = 50
# Fewer copies than this hardly move what is learned from held-out images.
_LEAST_SHARE = 0.1
_COMPARED_AT_ONCE = 256


def training_units(
    images: Sequence[ImageSource], features: FeatureSet, codes: Int64, groups: Int64
) -> Int64:
    """The groups, joined where images are copies or overlapping crops of one picture.

    Held out alone, a copy would look perfectly easy, and every new image strange beside it. The
    search costs more than most methods, so a large set is searched only if a sample has copies.
    """
    if len(images) > 2 * _SAMPLED and _copied_share(images, features, codes, groups) < _LEAST_SHARE:
        return groups
    return join_units(groups, find_copies(images, codes).sources)


def _copied_share(
    images: Sequence[ImageSource], features: FeatureSet, codes: Int64, groups: Int64
) -> float:
    """The share of a sample that is a copy of its nearest image in another group."""
    sample = np.random.default_rng(0).choice(len(images), _SAMPLED, replace=False)
    queries, features = features[sample].adapted().pooled(), features.pooled()
    distances = []
    for start in range(0, len(images), _COMPARED_AT_ONCE):
        part = slice(start, start + _COMPARED_AT_ONCE)
        references = [rows[part] for rows in features.values]
        related = groups[sample, None] == groups[part]
        distances.append(bounded_distances(queries.blocks, queries.values, references, related))
    nearest = np.hstack(distances).argmin(axis=1)
    chosen, places = np.unique([sample, nearest], return_inverse=True)
    sources = find_copies([images[i] for i in chosen], codes[chosen]).sources[places.reshape(2, -1)]
    return float(np.mean((sources[0] == sources[1]) & (groups[sample] != groups[nearest])))
