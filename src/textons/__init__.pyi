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
from ._core.stage import fitted
from ._io.datasets.dataset import Dataset, find_images, load_dataset
from ._io.images.picture import Masked, Picture, read_image
from ._loading import load
from .classification.classifier import Prediction, TextureClassifier
from .classification.evidence import evidence_map, write_heat_map
from .classification.feature_export import export_features
from .classification.suspect_labels import SuspectLabel
from .classification.transformer import TextureFeatures
from .evaluation.prediction_table import write_predictions
from .evaluation.results import Evaluation
from .evaluation.task import evaluate
from .report.evaluation import write_evaluation_report
from .segmentation import Segmentation, segment

__all__ = [
    "ClusterError",
    "DataError",
    "Dataset",
    "Evaluation",
    "ImageError",
    "Masked",
    "MissingExtraError",
    "ModelFileError",
    "OutputError",
    "ParameterError",
    "Picture",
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
    "export_features",
    "features",
    "find_images",
    "fitted",
    "load",
    "load_dataset",
    "read_image",
    "segment",
    "write_evaluation_report",
    "write_heat_map",
    "write_predictions",
]
