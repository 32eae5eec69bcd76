"""Finding the images that come from one picture: copies, edited copies and overlapping crops."""

from textons.copies.search import Copies, find_copies, find_originals

__all__ = ["Copies", "find_copies", "find_originals"]
