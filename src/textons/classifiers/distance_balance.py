"""An equal chance for small classes, under rules whose scores are minus distances."""

import numpy as np

from textons._core.blocks import FeatureSet
from textons._core.types import Float64, Int64
from textons.classifiers.base import Classifier, encode_groups, group_rows, groups_per_class

_MOST_QUERIES = 200
_MOST_POWER = 1.0


def distance_balance(
    rule: Classifier,
    features: FeatureSet,
    codes: Int64,
    groups: Int64,
    sizes: Float64,
    share: float,
) -> Float64 | None:
    """Return `(2, classes)` gains and offsets that undo how distances fall with class size.

    Distances fall as a power of the size. The power is measured by fitting again with every class
    cut down, and comparing the distances of the images left out with their `held_out_scores_`. Only
    the fraction `share` of it is undone, because a growing class nears other classes' images more
    slowly than its own.
    """
    counts, rng = groups_per_class(codes, groups), np.random.default_rng(0)
    keep = max(min(counts.min(), counts.max() // 2), 1)
    kept = np.zeros(len(codes), bool)
    for images in group_rows(codes):
        chosen = rng.permutation(np.unique(groups[images]))[:keep]
        kept[images] = np.isin(groups[images], chosen)
    tested = np.isfinite(rule.held_out_scores_).all(axis=1)
    queries = rng.permutation(np.flatnonzero(~kept & tested))[:_MOST_QUERIES]
    own = codes[queries]
    growth = np.log((counts[own] - 1) / keep)
    if not growth.any():
        return None
    small = rule.fresh()
    small.labels_, small.blocks_, small.balance_ = rule.labels_, rule.blocks_, None
    small.learn(features[kept], codes[kept], encode_groups(groups[kept], kept.sum()))
    far = -small.class_scores(features[queries])[np.arange(len(own)), own]
    near = -rule.held_out_scores_[queries, own]
    # A copy of another image lies at no distance, whatever the size of its class.
    distinct = near > 1e-3 * np.abs(far)
    fall = np.log(np.maximum(far[distinct] / near[distinct], 1)).sum()
    power = min(share * fall / max(growth[distinct].sum(), 1e-9), _MOST_POWER)
    return np.array([(sizes / sizes.max()) ** power, np.zeros(len(sizes))])
