"""The methods with sparse textons."""

from textons._core.types import Count, Positive, Size
from textons.classifiers import NearestNeighbour
from textons.descriptors import MR8, Patches
from textons.descriptors.patches import Width
from textons.dictionaries.sparse import SparseDictionary
from textons.encoders.lasso import Lasso
from textons.features import Channel, Extractor, TextonPipeline
from textons.methods.presets.method import Method


def sr_mr8(
    n_textons: Size = 40,
    code_penalty: Positive = 1.0,
    n_nearest: Count | None = 100,
    stride: Size = 1,
    pad: bool = True,
) -> Extractor:
    """MR8 responses encoded by the lasso on sparse textons (Xie 2012)."""
    dictionary = SparseDictionary(n_textons, penalty=code_penalty)
    channel = Channel("mr8", MR8(), dictionary, Lasso(code_penalty, n_nearest))
    return TextonPipeline((channel,), stride=stride, pad=pad)


def sr_patch(
    n_textons: Size = 40,
    code_penalty: Positive = 2.0,
    n_nearest: Count | None = 100,
    width: Width = 9,
    stride: Size = 1,
) -> Extractor:
    """Raw patches encoded by the lasso on sparse textons (Xie 2012)."""
    dictionary = SparseDictionary(n_textons, penalty=code_penalty)
    channel = Channel("patch", Patches(width), dictionary, Lasso(code_penalty, n_nearest))
    return TextonPipeline((channel,), stride=stride, n_samples=20_000)


METHODS = (
    Method("sr-mr8", sr_mr8, NearestNeighbour()),
    Method("sr-patch", sr_patch, NearestNeighbour()),
)
