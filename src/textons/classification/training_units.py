"""Which training images must be held out together."""

from collections.abc import Sequence

import numpy as np

from textons._copies import find_copies, join_units
from textons._core.blocks import FeatureSet
from textons._core.types import Int64
from textons._io.images.picture import ImageSource
from textons.classifiers.bounded_nearest import bounded_distances
from textons.classifiers.held_out import class_shares

_SAMPLED = 50
# Fewer copies than this hardly move what is learned from held-out images.
_LEAST_SHARE = 0.1
_COMPARED_AT_ONCE = 256


def training_units(
    images: Sequence[ImageSource], features: FeatureSet, codes: Int64, groups: Int64
) -> Int64:
    """Return each image's group, after merging groups that share copies or overlapping crops.

    A copy that is held out alone gets a perfect score, which would make every new image seem
    unfamiliar. The search for copies costs more than most methods, so a large set is searched only
    if a sample of it has copies.
    """
    if len(images) > 2 * _SAMPLED and not _has_copies(images, features, codes, groups):
        return groups
    return join_units(groups, find_copies(images, codes).sources)


def _has_copies(
    images: Sequence[ImageSource], features: FeatureSet, codes: Int64, groups: Int64
) -> bool:
    """Whether many of a sample, or most of one class in it, are copies of their nearest image."""
    # Every class is sampled alike, since users make copies of their rarest.
    sample = np.random.default_rng(0).choice(len(images), _SAMPLED, False, class_shares(codes))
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
    copied = (sources[0] == sources[1]) & (groups[sample] != groups[nearest])
    counts, sizes = np.bincount(codes[sample], copied), np.bincount(codes[sample])
    return bool(copied.mean() >= _LEAST_SHARE or ((counts >= 2) & (2 * counts > sizes)).any())
