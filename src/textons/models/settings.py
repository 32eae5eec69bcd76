"""A recipe's settings, as `--set` takes them."""

from collections.abc import Mapping
from typing import Any

from textons.classifiers import Classifier, ScoreFusion
from textons.features import Extractor
from textons.models.presets import METHODS


def full_settings(
    method: str | Extractor, classifier: Classifier, given: Mapping[str, Any]
) -> dict[str, str]:
    """Every setting of a method and its built classifier: as given, or else the default."""
    own = METHODS[method].settings if isinstance(method, str) and method in METHODS else {}
    rule = classifier.rule if isinstance(classifier, ScoreFusion) else classifier
    values = {**own, **rule.get_params(deep=False), **given}
    return {key: setting_text(value) for key, value in values.items()}


def setting_text(value: object) -> str:
    """A value as it is typed."""
    if isinstance(value, tuple | list):
        return ",".join(map(setting_text, value))
    return str(value).lower() if value is None or isinstance(value, bool) else str(value)


def settings_line(settings: Mapping[str, object], empty: str = "none") -> str:
    """KEY=VALUE pairs on one line."""
    return "  ".join(f"{key}={setting_text(value)}" for key, value in settings.items()) or empty
