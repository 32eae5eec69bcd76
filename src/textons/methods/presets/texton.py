"""The published methods that count textons."""

from typing import Annotated, Literal

from msgspec import Meta

from textons._core.types import Count, NonNegative, Positive, Size
from textons.classifiers import KernelSVM, NearestNeighbour, NearestSubspace
from textons.descriptors import MR8, Descriptor, Patches, RandomProjection, SortedRings
from textons.descriptors.patches import Width
from textons.descriptors.rings import Variant
from textons.dictionaries import KMeans, RegularisedLeastSquares
from textons.encoders import NearestTexton, TwoStageRidge
from textons.encoders.two_stage_ridge import Histograms
from textons.features import Channel, Extractor, TextonPipeline
from textons.methods.presets.method import Method

Projected = Literal[Variant, "patch"]


def counted(name: str, descriptor: Descriptor, n_textons: int) -> Channel:
    """The classical channel: k-means for each class, and a histogram of nearest textons."""
    return Channel(name, descriptor, KMeans(n_textons), NearestTexton())


def teisf(
    n_textons: Size = 40,
    n_kept: Size = 7,
    code_penalty: Positive = 1.0,
    cohesion: NonNegative = 1.0,
    histograms: Histograms = "both",
    stride: Size = 1,
    pad: bool = True,
) -> Extractor:
    """MR8 responses encoded by two-stage ridge regression (Xie 2012)."""
    dictionary = RegularisedLeastSquares(n_textons, penalty=code_penalty, cohesion=cohesion)
    encoder = TwoStageRidge(n_kept, code_penalty, histograms)
    return TextonPipeline((Channel("mr8", MR8(), dictionary, encoder),), stride=stride, pad=pad)


def vz_mr8(n_textons: Size = 40, stride: Size = 1, pad: bool = True) -> Extractor:
    """Histograms of MR8 textons (Varma and Zisserman 2005)."""
    return TextonPipeline((counted("mr8", MR8(), n_textons),), stride=stride, pad=pad)


def hayman(n_textons: Size = 40, stride: Size = 1, pad: bool = True) -> Extractor:
    """Histograms of MR8 textons with a chi-square SVM (Hayman et al. 2004)."""
    return vz_mr8(n_textons, stride, pad)


def vz_patch(
    n_textons: Size = 40, width: Width = 9, stride: Size = 2, pad: bool = True
) -> Extractor:
    """Histograms of raw patch textons (Varma and Zisserman 2009)."""
    channel = counted("patch", Patches(width), n_textons)
    return TextonPipeline((channel,), stride=stride, pad=pad, n_samples=20_000)


def srp(
    variants: Annotated[tuple[Projected, ...], Meta(min_length=1)] = ("radial-diff", "circular"),
    width: Width = 13,
    n_dims: Size | None = None,
    n_textons: Size = 40,
    stride: Size = 2,
    pad: bool = True,
    n_samples: Count = 20_000,
) -> Extractor:
    """Textons of sorted random projections (Liu, Fieguth and Kuang 2011)."""

    def channel(variant: Projected) -> Channel:
        source = (
            Patches(width, normalise=False)
            if variant == "patch"
            else SortedRings((variant,), width, normalise=False)
        )
        return counted(variant, RandomProjection(source, n_dims), n_textons)

    channels = tuple(map(channel, dict.fromkeys(variants)))
    return TextonPipeline(channels, stride=stride, pad=pad, n_samples=n_samples)


METHODS = (
    Method("teisf", teisf, NearestSubspace(), fused=True),
    Method("srp", srp, KernelSVM()),
    Method("vz-mr8", vz_mr8, NearestNeighbour()),
    Method("vz-patch", vz_patch, NearestNeighbour()),
    Method("hayman", hayman, KernelSVM()),
)
