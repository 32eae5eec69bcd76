"""Classifiers of feature blocks, and the distances they use."""

from textons._core.blocks import Distance
from textons.classifiers.base import Classifier
from textons.classifiers.distances import ChiSquare, SquaredEuclidean
from textons.classifiers.fusion import ScoreFusion
from textons.classifiers.nearest import NearestNeighbour
from textons.classifiers.ridge import Ridge
from textons.classifiers.subspace import NearestSubspace
from textons.classifiers.svm import KernelSVM

__all__ = [
    "ChiSquare",
    "Classifier",
    "Distance",
    "KernelSVM",
    "NearestNeighbour",
    "NearestSubspace",
    "Ridge",
    "ScoreFusion",
    "SquaredEuclidean",
]
