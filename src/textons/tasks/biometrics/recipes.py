"""From a method's name to unfitted cues."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from textons._core.errors import ParameterError
from textons._core.parallel import spread
from textons._core.types import Int64
from textons.classifiers import NearestSubspace, ScoreFusion
from textons.classifiers.base import group_rows
from textons.features.competitive_code import CompetitiveCode, ShiftedHamming
from textons.features.pooled_sift import PooledSIFT
from textons.models.presets import METHODS
from textons.models.recipe import classifier_name, make_recipe
from textons.tasks.biometrics.cues import Cue, FisherCue, LineCue, TextureCue
from textons.tasks.biometrics.error_rates import equal_error
from textons.tasks.biometrics.regions import Crops

DEFAULT = "default"
#: Methods that compare a pair of templates in their own way, whatever rule is asked for.
FIXED_RULE = (DEFAULT, "compcode")

_MAX_SHIFT = 4
_ALIGNMENT_HANDS = 60
_ALIGNED_ERROR = 0.25


def make_cues(
    method: str, rule: str | None, settings: Mapping[str, Any], aligned: bool = True
) -> list[Cue]:
    """The cues of a named method. The default one uses positions only in `aligned` crops."""
    if method == DEFAULT:
        sift = PooledSIFT(position=float(aligned))
        return [FisherCue(sift), LineCue(CompetitiveCode(_MAX_SHIFT))]
    if method not in METHODS:
        names = ", ".join([DEFAULT, *METHODS])
        raise ParameterError(f"there is no method {method!r}; choose from: {names}")
    if method == "compcode":
        return [LineCue(make_recipe(method, None, {"max_shift": _MAX_SHIFT, **settings}).extractor)]
    if rule is None:
        rule = (
            "subspace" if classifier_name(METHODS[method].classifier) == "subspace" else "nearest"
        )
    extractor, classifier = make_recipe(method, rule, settings)
    if isinstance(classifier, ScoreFusion):
        classifier = classifier.classifier
    if isinstance(classifier, NearestSubspace):
        return [TextureCue(extractor, "subspace", classifier.penalty, classifier.root)]
    return [TextureCue(extractor)]


def are_aligned(crops: Crops, hands: Int64) -> bool:
    """Whether lines recur in the same places in one hand's images. True if that cannot be told."""
    pairs = [rows[[0, -1]] for rows in group_rows(hands) if len(rows) > 1][:_ALIGNMENT_HANDS]
    if len(pairs) < 2:
        return True
    codes = np.array(
        spread(lambda row: CompetitiveCode().vector(crops[row]), np.ravel(pairs).tolist())
    )
    scores = -ShiftedHamming(_MAX_SHIFT).pairwise(codes[::2], codes[1::2])
    same = np.eye(len(pairs), dtype=np.bool_)
    return equal_error(scores[same], scores[~same]).rate < _ALIGNED_ERROR
