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
from .io.datasets import Dataset, find_images, load_dataset
from .io.picture import Masked, Picture, read_image
from .models.classifier import Prediction, TextureClassifier
from .models.suspect_labels import SuspectLabel
from .models.transformer import TextureFeatures
from .report.evaluation import write_evaluation_report
from .tasks.evaluation import evaluate
from .tasks.evaluation_results import Evaluation
from .tasks.evidence import evidence_map, write_heat_map
from .tasks.feature_export import export_features
from .tasks.loading import load
from .tasks.prediction_table import write_predictions
from .tasks.segmentation import Segmentation, segment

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
