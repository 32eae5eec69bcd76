"""A recipe's settings, as `--set` takes them."""

from collections.abc import Mapping
from typing import Any

from textons._core.setting_text import setting_text
from textons.classifiers import Classifier, ScoreFusion
from textons.features import Extractor
from textons.methods.presets import METHODS


def full_settings(
    method: str | Extractor, classifier: Classifier, given: Mapping[str, Any]
) -> dict[str, str]:
    """Every setting of a method and its built classifier: as given, or else the default."""
    own = METHODS[method].settings if isinstance(method, str) and method in METHODS else {}
    rule = classifier.rule if isinstance(classifier, ScoreFusion) else classifier
    values = {**own, **rule.get_params(deep=False), **given}
    return {key: setting_text(value) for key, value in values.items()}
