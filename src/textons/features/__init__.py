"""Feature extractors: a picture becomes named blocks of features."""

from textons._core.blocks import Block, FeatureSet
from textons.features.base import Combined, Extractor
from textons.features.bif import BIFColumns
from textons.features.codebook import Channel, Codebook
from textons.features.competitive_code import CompetitiveCode
from textons.features.dlbp import CircularGabor, DominantLBP
from textons.features.glcm import GLCM
from textons.features.lbp import LBP, CompletedLBP, LBPVariance
from textons.features.mfs import MultifractalSpectrum
from textons.features.network import NetworkFeatures
from textons.features.pipeline import TextonPipeline
from textons.features.regions import RegionHistograms, RegionSignatures, signature
from textons.features.registered import RegisteredViews
from textons.features.responses import GaborMoments, ResponseQuantiles
from textons.features.wmfs import WaveletSpectrum

__all__ = [
    "GLCM",
    "LBP",
    "BIFColumns",
    "Block",
    "Channel",
    "CircularGabor",
    "Codebook",
    "Combined",
    "CompetitiveCode",
    "CompletedLBP",
    "DominantLBP",
    "Extractor",
    "FeatureSet",
    "GaborMoments",
    "LBPVariance",
    "MultifractalSpectrum",
    "NetworkFeatures",
    "RegionHistograms",
    "RegionSignatures",
    "RegisteredViews",
    "ResponseQuantiles",
    "TextonPipeline",
    "WaveletSpectrum",
    "signature",
]
