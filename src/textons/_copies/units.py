"""The sets of images that no split may part."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from textons._core.types import Int64


def join_units(groups: Int64, sources: Int64) -> Int64:
    """Number the sets of images that must stay on one side of a split.

    Groups are merged wherever they share a picture. `sources` gives, for each image, an image that
    comes from the same picture.
    """
    count = groups.max() + 1
    links = coo_array((np.ones(len(groups)), (groups, groups[sources])), (count, count))
    return np.asarray(connected_components(links, directed=False)[1][groups], np.int64)
