"""The methods that need no textons: binary patterns, co-occurrence, fractals, basic features."""

from textons._core.types import Fraction
from textons.classifiers import KernelSVM, NearestNeighbour
from textons.classifiers.shifted import Shift
from textons.features.base import Combined, Extractor
from textons.features.bif import BIFColumns, ScaleCount, Sigma
from textons.features.dlbp import FREQUENCIES, CircularGabor, Coverage, DominantLBP, Frequencies
from textons.features.glcm import GLCM, Distances, Levels
from textons.features.lbp import (
    LBP,
    RADII,
    CompletedLBP,
    LBPVariance,
    PointCounts,
    Radii,
    VarianceBins,
    Variant,
)
from textons.features.mfs import (
    MEASURES,
    LargestRadius,
    Measures,
    MultifractalSpectrum,
    SpectrumBins,
)
from textons.features.wmfs import AngleCount, Binning, WaveletLevels, WaveletSpectrum
from textons.methods.presets.method import Method


def lbp(points: PointCounts = (), radius: Radii = RADII) -> Extractor:
    """Uniform local binary patterns (Ojala et al. 2002). Empty points: 8 × radius, up to 24."""
    return LBP(points, radius)


def lbp_var(points: PointCounts = (), radius: Radii = RADII, bins: VarianceBins = 16) -> Extractor:
    """Local binary patterns jointly with local variance (Ojala et al. 2002)."""
    return LBPVariance(points, radius, bins)


def clbp(points: PointCounts = (), radius: Radii = RADII, variant: Variant = "S/M/C") -> Extractor:
    """Completed local binary patterns: sign, magnitude and centre (Guo et al. 2010)."""
    return CompletedLBP(points, radius, variant)


def dlbp(
    points: PointCounts = (),
    radius: Radii = RADII,
    coverage: Coverage = 0.8,
    gabor: bool = True,
    frequencies: Frequencies = FREQUENCIES,
) -> Extractor:
    """Dominant local binary patterns with circular Gabor bands (Liao et al. 2009)."""
    patterns = DominantLBP(points, radius, coverage)
    return Combined((patterns, CircularGabor(frequencies))) if gabor else patterns


def glcm(levels: Levels = 32, distance: Distances = (1,)) -> Extractor:
    """Statistics of grey-level co-occurrence matrices (Haralick et al. 1973)."""
    return GLCM(levels, distance)


def mfs(
    measures: Measures = MEASURES, bins: SpectrumBins = 26, radius: LargestRadius = 8
) -> Extractor:
    """Multifractal spectra of intensity, gradient and Laplacian (Xu et al. 2009)."""
    return MultifractalSpectrum(measures, bins, radius)


def wmfs(
    n_angles: AngleCount = 8,
    levels: WaveletLevels = 3,
    bins: SpectrumBins = 26,
    binning: Binning = "logarithmic",
) -> Extractor:
    """Multifractal spectra of wavelet coefficients and leaders (Xu et al. 2010)."""
    return WaveletSpectrum(n_angles, levels, bins, binning)


def bif(
    sigma: Sigma = 1.0, n_scales: ScaleCount = 8, max_shift: Shift = 4, flatness: Fraction = 0.0
) -> Extractor:
    """Columns of basic image features, matched across scales (Crosier and Griffin 2010)."""
    return BIFColumns(sigma, n_scales, max_shift, flatness)


METHODS = (
    Method("lbp", lbp, NearestNeighbour()),
    Method("lbp-var", lbp_var, NearestNeighbour()),
    Method("clbp", clbp, NearestNeighbour()),
    Method("dlbp", dlbp, NearestNeighbour()),
    Method("glcm", glcm, NearestNeighbour()),
    Method("mfs", mfs, NearestNeighbour()),
    Method("wmfs", wmfs, KernelSVM()),
    Method("bif", bif, NearestNeighbour()),
)
