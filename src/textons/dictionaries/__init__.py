"""Dictionaries: a sample of descriptors becomes textons."""

from textons.dictionaries.base import Dictionary
from textons.dictionaries.kmeans import KMeans
from textons.dictionaries.least_squares import RegularisedLeastSquares
from textons.dictionaries.merged import MergedKMeans
from textons.dictionaries.mixture import GaussianMixture
from textons.dictionaries.sparse import SparseDictionary

__all__ = [
    "Dictionary",
    "GaussianMixture",
    "KMeans",
    "MergedKMeans",
    "RegularisedLeastSquares",
    "SparseDictionary",
]
