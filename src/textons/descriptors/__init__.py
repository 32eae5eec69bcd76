"""Local descriptors: an image tile becomes one vector for each of many points."""

from textons.descriptors.base import Descriptor, Points, weber
from textons.descriptors.mr8 import MR8
from textons.descriptors.patches import Patches
from textons.descriptors.projection import RandomProjection
from textons.descriptors.rings import SortedRings
from textons.descriptors.sift import DenseSIFT
from textons.descriptors.tone import Tone

__all__ = [
    "MR8",
    "DenseSIFT",
    "Descriptor",
    "Patches",
    "Points",
    "RandomProjection",
    "SortedRings",
    "Tone",
    "weber",
]
