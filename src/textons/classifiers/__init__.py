"""Classifiers of feature blocks, and the distances they use."""

from textons._core.blocks import Distance
from textons.classifiers.base import Classifier
from textons.classifiers.bounded_nearest import BoundedNearestNeighbour
from textons.classifiers.distances import ChiSquare, SquaredEuclidean
from textons.classifiers.earth_movers import EarthMovers
from textons.classifiers.eigenspace import ClassGaussians, EigenspaceNeighbour
from textons.classifiers.fusion import ScoreFusion
from textons.classifiers.nearest import NearestNeighbour
from textons.classifiers.ridge import Ridge
from textons.classifiers.shifted import ShiftedBhattacharyya
from textons.classifiers.standardised import Manhattan, Standardised
from textons.classifiers.subspace import NearestSubspace
from textons.classifiers.svm import KernelSVM

__all__ = [
    "BoundedNearestNeighbour",
    "ChiSquare",
    "ClassGaussians",
    "Classifier",
    "Distance",
    "EarthMovers",
    "EigenspaceNeighbour",
    "KernelSVM",
    "Manhattan",
    "NearestNeighbour",
    "NearestSubspace",
    "Ridge",
    "ScoreFusion",
    "ShiftedBhattacharyya",
    "SquaredEuclidean",
    "Standardised",
]
