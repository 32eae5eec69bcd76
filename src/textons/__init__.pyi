from . import classifiers, descriptors, dictionaries, encoders, features
from ._core.errors import (
    DataError,
    ImageError,
    MissingExtraError,
    ModelFileError,
    OutputError,
    ParameterError,
    TextonsError,
)
from .io.datasets import Dataset, load_dataset
from .io.images import read_image
from .io.picture import Masked
from .models.classifier import Prediction, TextureClassifier, load
from .models.transformer import TextureFeatures

__all__ = [
    "DataError",
    "Dataset",
    "ImageError",
    "Masked",
    "MissingExtraError",
    "ModelFileError",
    "OutputError",
    "ParameterError",
    "Prediction",
    "TextonsError",
    "TextureClassifier",
    "TextureFeatures",
    "classifiers",
    "descriptors",
    "dictionaries",
    "encoders",
    "features",
    "load",
    "load_dataset",
    "read_image",
]
