"""Methods for aligned palm crops."""

from textons.classifiers import NearestNeighbour
from textons.features import Extractor
from textons.features.competitive_code import CompetitiveCode, Shift
from textons.methods.presets.method import Method


def compcode(max_shift: Shift = 2) -> Extractor:
    """Line directions of an aligned palm, compared under shifts (Kong and Zhang 2004)."""
    return CompetitiveCode(max_shift)


METHODS = (Method("compcode", compcode, NearestNeighbour()),)
