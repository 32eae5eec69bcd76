"""Feature extractors: a picture becomes named blocks of features."""

from textons._core.blocks import Block, FeatureSet
from textons.features.base import Combined, Extractor
from textons.features.pipeline import Channel, TextonPipeline

__all__ = ["Block", "Channel", "Combined", "Extractor", "FeatureSet", "TextonPipeline"]
