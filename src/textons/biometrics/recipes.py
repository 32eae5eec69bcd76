"""From a method's name to an unfitted cue."""

from collections.abc import Mapping
from typing import Any

from textons._core.errors import ParameterError
from textons.biometrics.cues import Cue, FisherCue, LineCue, TextureCue
from textons.classifiers import NearestSubspace, ScoreFusion
from textons.features.pooled_sift import PooledSIFT
from textons.methods.presets import METHODS
from textons.methods.recipe import classifier_name, make_recipe
from textons.methods.settings import full_settings

DEFAULT = "default"
#: Methods that compare a pair of templates in their own way, whatever rule is asked for.
FIXED_RULE = (DEFAULT, "compcode")

_MAX_SHIFT = 4


def make_cue(
    method: str, rule: str | None, settings: Mapping[str, Any], aligned: bool = True
) -> tuple[Cue, dict[str, str]]:
    """A named method's cue and all its settings. The default uses positions only if `aligned`."""
    if method == DEFAULT:
        return FisherCue(PooledSIFT(position=float(aligned))), {}
    if method not in METHODS:
        names = ", ".join([DEFAULT, *METHODS])
        raise ParameterError(f"there is no method {method!r}; choose from: {names}")
    if method == "compcode":
        rule, settings = None, {"max_shift": _MAX_SHIFT, **settings}
    elif rule is None:
        rule = (
            "subspace" if classifier_name(METHODS[method].classifier) == "subspace" else "nearest"
        )
    extractor, classifier = make_recipe(method, rule, settings)
    resolved = full_settings(method, classifier, settings)
    if method == "compcode":
        return LineCue(extractor), resolved
    if isinstance(classifier, ScoreFusion):
        classifier = classifier.classifier
    if isinstance(classifier, NearestSubspace):
        return TextureCue(extractor, "subspace", classifier.penalty, classifier.root), resolved
    return TextureCue(extractor), resolved
