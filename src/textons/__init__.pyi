from . import biometrics, classifiers, descriptors, dictionaries, encoders, features
from ._core.errors import (
    ClusterError,
    DataError,
    ImageError,
    MissingExtraError,
    ModelFileError,
    OutputError,
    ParameterError,
    TextonsError,
)
from .io.datasets import Dataset, find_images, load_dataset
from .io.picture import Masked, read_image
from .models.classifier import Prediction, TextureClassifier
from .models.suspect_labels import SuspectLabel
from .models.transformer import TextureFeatures
from .tasks.evaluation import evaluate
from .tasks.evidence import evidence_map, write_heat_map
from .tasks.loading import load
from .tasks.prediction_table import write_predictions
from .tasks.segmentation import Segmentation, segment

__all__ = [
    "ClusterError",
    "DataError",
    "Dataset",
    "ImageError",
    "Masked",
    "MissingExtraError",
    "ModelFileError",
    "OutputError",
    "ParameterError",
    "Prediction",
    "Segmentation",
    "SuspectLabel",
    "TextonsError",
    "TextureClassifier",
    "TextureFeatures",
    "biometrics",
    "classifiers",
    "descriptors",
    "dictionaries",
    "encoders",
    "evaluate",
    "evidence_map",
    "features",
    "find_images",
    "load",
    "load_dataset",
    "read_image",
    "segment",
    "write_heat_map",
    "write_predictions",
]
