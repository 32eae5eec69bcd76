"""Folds that keep groups whole and classes balanced."""

import numpy as np

from textons._core.types import Int64
from textons.classifiers.base import group_rows, groups_per_class

_LEAST_IN_SHARE = 3


def stratified_folds(codes: Int64, groups: Int64, most: int, seed: int = 0) -> Int64:
    """Each image's fold, in as many folds up to `most` as leave every class in every training set.

    All are in fold 0 when no split does, as when a class has a single image or group.
    """
    folds = even_folds(codes, groups, min(most, groups_per_class(codes, groups).min()), seed)
    return folds if groups_per_class(codes, folds).min() > 1 else np.zeros_like(folds)


def even_folds(codes: Int64, groups: Int64, count: int, seed: int = 0) -> Int64:
    """Each image's fold, with every class spread over `count` folds as evenly as groups allow."""
    members = group_rows(groups)
    members = [members[index] for index in np.random.default_rng(seed).permutation(len(members))]
    members.sort(key=len, reverse=True)
    sizes = np.bincount(codes)
    folds, filled = np.zeros(len(codes), np.int64), np.zeros((count, len(sizes)))
    for images in members:
        shares = np.bincount(codes[images], minlength=len(sizes)) / sizes
        # Choose the fold with the fewest images of this group's classes; on a tie, the emptiest.
        fold = np.lexsort((filled.sum(axis=1), (filled @ shares).round(12)))[0]
        folds[images] = fold
        filled[fold] += shares
    return folds


def shares_of_every_class(codes: Int64, most: int) -> list[Int64]:
    """Split the images into up to `most` equal subsets, each of which has every class.

    The images of a small class are used in several subsets.
    """
    members = group_rows(codes)
    # With very many small classes, further shares would only repeat each other.
    count = min(most, max(len(codes) // (_LEAST_IN_SHARE * len(members)), 1))
    rng, runs = np.random.default_rng(0), []
    for images in members:
        needed = max(len(images), count * min(len(images), _LEAST_IN_SHARE))
        runs.append(np.array_split(np.resize(rng.permutation(images), needed), count))
    return [np.sort(np.concatenate(parts)) for parts in zip(*runs, strict=True)]
