"""The comparison methods that are built on filter banks."""

from textons._core.types import Size
from textons.classifiers import NearestNeighbour
from textons.classifiers.eigenspace import ClassGaussians, EigenspaceNeighbour
from textons.descriptors import MR8
from textons.descriptors.banks import Gabor, LeungMalik, Octaves, Orientations
from textons.descriptors.local_fractal import DiscRadius, LocalFractal, Quantity
from textons.dictionaries import KMeans
from textons.dictionaries.merged import MergedKMeans
from textons.encoders import NearestTexton
from textons.features import Channel, Extractor, TextonPipeline
from textons.features.registered import RegisteredViews, Shift
from textons.features.responses import GaborMoments, ResponseQuantiles
from textons.methods.presets.method import Method
from textons.methods.presets.texton import counted


def leung_malik(
    n_textons: Size = 40,
    n_merged: Size | None = None,
    n_views: Size = 1,
    max_shift: Shift = 8,
    stride: Size = 1,
    pad: bool = True,
) -> Extractor:
    """Textons of 48 filters, in one view or several registered ones (Leung and Malik 2001)."""
    dictionary = MergedKMeans(n_textons, n_merged=n_merged) if n_merged else KMeans(n_textons)
    if n_views > 1:
        return RegisteredViews(LeungMalik(), dictionary, n_views, max_shift, stride, pad)
    channel = Channel("lm", LeungMalik(), dictionary, NearestTexton())
    return TextonPipeline((channel,), stride=stride, pad=pad, n_samples=20_000)


def cula_dana(n_textons: Size = 200, stride: Size = 1, pad: bool = True) -> Extractor:
    """Shared Leung-Malik textons, compared by principal components (Cula and Dana 2004)."""
    channel = Channel("lm", LeungMalik(), KMeans(n_textons, per_class=False), NearestTexton())
    return TextonPipeline((channel,), stride=stride, pad=pad)


def broadhurst(n_quantiles: Size = 16, weber: bool = True, pad: bool = True) -> Extractor:
    """Quantiles of MR8 responses, with a Gaussian for each class (Broadhurst 2005)."""
    return ResponseQuantiles(MR8(normalise=weber), n_quantiles, pad)


def gabor(n_scales: Octaves = 4, n_orientations: Orientations = 6, pad: bool = True) -> Extractor:
    """Means and deviations of Gabor magnitudes (Manjunath and Ma 1996)."""
    return GaborMoments(Gabor(n_scales, n_orientations), pad)


def varma_garg(
    quantity: Quantity = "dimension",
    radius: DiscRadius = 8,
    n_textons: Size = 40,
    stride: Size = 1,
    pad: bool = True,
) -> Extractor:
    """Textons of the local fractal length or dimension of MR8 responses (Varma and Garg 2007)."""
    channel = counted(quantity, LocalFractal(quantity, radius), n_textons)
    return TextonPipeline((channel,), stride=stride, pad=pad)


METHODS = (
    Method("leung-malik", leung_malik, NearestNeighbour()),
    Method("cula-dana", cula_dana, EigenspaceNeighbour()),
    Method("broadhurst", broadhurst, ClassGaussians()),
    Method("gabor", gabor, NearestNeighbour()),
    Method("varma-garg", varma_garg, NearestNeighbour()),
)
