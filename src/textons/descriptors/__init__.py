"""Local descriptors: an image tile becomes one vector for each of many points."""

from textons.descriptors.affine import adapt_shapes
from textons.descriptors.banks import Gabor, LeungMalik, Schmid
from textons.descriptors.base import Descriptor, Points, weber
from textons.descriptors.detectors import Detector, HarrisCorners, LaplacianBlobs
from textons.descriptors.keypoints import KeypointSIFT
from textons.descriptors.local_fractal import LocalFractal
from textons.descriptors.mr8 import MR8
from textons.descriptors.patches import Patches
from textons.descriptors.projection import RandomProjection
from textons.descriptors.regions import RIFT, SPIN, AtRegions, RegionDescriptor, RegionSIFT
from textons.descriptors.rings import SortedRings
from textons.descriptors.scale_space import ScaleSpace
from textons.descriptors.sift import DenseSIFT
from textons.descriptors.tone import Tone

__all__ = [
    "MR8",
    "RIFT",
    "SPIN",
    "AtRegions",
    "DenseSIFT",
    "Descriptor",
    "Detector",
    "Gabor",
    "HarrisCorners",
    "KeypointSIFT",
    "LaplacianBlobs",
    "LeungMalik",
    "LocalFractal",
    "Patches",
    "Points",
    "RandomProjection",
    "RegionDescriptor",
    "RegionSIFT",
    "ScaleSpace",
    "Schmid",
    "SortedRings",
    "Tone",
    "adapt_shapes",
    "weber",
]
