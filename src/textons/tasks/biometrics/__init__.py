"""Recognise people by the texture of their hands."""

from textons.tasks.biometrics.crop_export import save_crops
from textons.tasks.biometrics.enrolled import Decision
from textons.tasks.biometrics.error_rates import equal_error
from textons.tasks.biometrics.evaluation import Evaluation, evaluate
from textons.tasks.biometrics.gallery import Gallery, Identification
from textons.tasks.biometrics.matcher import Matcher, load_matcher
from textons.tasks.biometrics.performance import Performance
from textons.tasks.biometrics.regions import cut_region
from textons.tasks.biometrics.samples import Samples, load_subjects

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
