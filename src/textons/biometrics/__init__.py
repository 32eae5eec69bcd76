"""Recognise people by the texture of their hands."""

from textons.biometrics.crop_export import save_crops
from textons.biometrics.crops import cut_region
from textons.biometrics.enrolled import Decision
from textons.biometrics.error_rates import equal_error
from textons.biometrics.evaluation import Evaluation, evaluate
from textons.biometrics.gallery import Gallery, Identification
from textons.biometrics.matcher import Matcher, load_matcher
from textons.biometrics.performance import Performance
from textons.biometrics.samples import Samples, load_subjects

__all__ = [
    "Decision",
    "Evaluation",
    "Gallery",
    "Identification",
    "Matcher",
    "Performance",
    "Samples",
    "cut_region",
    "equal_error",
    "evaluate",
    "load_matcher",
    "load_subjects",
    "save_crops",
]
