"""Finding the images that come from one picture: copies, edited copies and overlapping crops."""

from textons._copies.search import Copies, find_copies, find_originals
from textons._copies.units import join_units

__all__ = ["Copies", "find_copies", "find_originals", "join_units"]
