"""From a method's name and settings to unfitted stages."""

from collections.abc import Mapping
from numbers import Real
from typing import Any, NamedTuple, TypeVar, get_origin, get_type_hints

from textons._core.errors import ParameterError
from textons._core.stage import conform, hints
from textons.classifiers import (
    Classifier,
    KernelSVM,
    NearestNeighbour,
    NearestSubspace,
    Ridge,
    ScoreFusion,
)
from textons.features import Extractor
from textons.methods.presets import METHODS

Entry = TypeVar("Entry")

CLASSIFIERS: dict[str, type[Classifier]] = {
    "nearest": NearestNeighbour,
    "subspace": NearestSubspace,
    "svm": KernelSVM,
    "ridge": Ridge,
}


class Recipe(NamedTuple):
    """An extractor and a classifier, neither yet fitted."""

    extractor: Extractor
    classifier: Classifier


def make_recipe(
    method: str | Extractor,
    classifier: str | Classifier | None = None,
    settings: Mapping[str, Any] | None = None,
) -> Recipe:
    """Build named stages, or copy given ones. A setting may be text, as typed after `--set`."""
    settings = dict(settings or {})
    preset = None if isinstance(method, Extractor) else _look_up(METHODS, method, "method")
    usual = preset.classifier if preset else Ridge()
    if isinstance(classifier, Classifier):
        rule = classifier.fresh()
    else:
        kind = (
            type(usual) if classifier is None else _look_up(CLASSIFIERS, classifier, "classifier")
        )
        rule = usual.fresh() if isinstance(usual, kind) else kind()
    own, rule_settings = preset.settings if preset else {}, rule.get_params(deep=False)
    if unknown := settings.keys() - own.keys() - rule_settings.keys():
        raise ParameterError(
            f"{preset.name if preset else 'this method'} with the {classifier_name(rule)} "
            f"classifier has no setting {min(unknown)!r}; "
            f"it has: {', '.join([*own, *rule_settings]) or 'none'}"
        )
    rule.set_params(**_typed(type(rule), {k: v for k, v in settings.items() if k not in own}))
    if preset is None:
        assert isinstance(method, Extractor)
        extractor = method.fresh()
    else:
        extractor = preset.build(
            **_typed(preset.build, {k: settings[k] for k in own if k in settings})
        )
        if preset.fused and isinstance(rule, NearestNeighbour | NearestSubspace):
            rule = ScoreFusion(rule)
    extractor.check_parameters()
    rule.check_parameters()
    return Recipe(extractor, rule)


def classifier_name(classifier: Classifier) -> str:
    """The name that `--classifier` takes, or else the class's."""
    if isinstance(classifier, ScoreFusion):
        return classifier_name(classifier.rule)
    names = (name for name, kind in CLASSIFIERS.items() if isinstance(classifier, kind))
    return next(names, type(classifier).__name__)


def _look_up(table: Mapping[str, Entry], name: object, what: str) -> Entry:
    if not isinstance(name, str) or name not in table:
        raise ParameterError(f"there is no {what} {name!r}; choose from: {', '.join(table)}")
    return table[name]


def _typed(owner: Any, settings: dict[str, Any]) -> dict[str, Any]:
    typed = {}
    for name, value in settings.items():
        if get_origin(get_type_hints(owner)[name]) is tuple:
            if isinstance(value, str):
                value = [item.strip() for item in value.split(",") if item.strip()]
            elif isinstance(value, Real):
                value = [value]
        elif isinstance(value, str) and value.lower() == "none":
            value = None
        typed[name] = conform(name, value, hints(owner)[name], parse=True)
    return typed
