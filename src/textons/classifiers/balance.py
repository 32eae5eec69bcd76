"""A gain and an offset for each class's score, which give small classes an equal chance.

A small class loses because its scores are shrunk, which weighting its images does not repair.
"""

from collections.abc import Mapping

import numpy as np

from textons._core.types import Float64, Int64
from textons.classifiers.held_out import class_shares, margins, soft_errors

# Class sizes that differ by less than this factor count as even.
EVEN_SIZES = 1.1
# A class of up to this size is assumed to lead the others by a minimum on its own images.
FEW_IMAGES = 12
# That minimum is this many deviations of the class's score on the other classes' images.
_LEAST_DEVIATIONS = 2.8
# For a class of one, it is at most this fraction of that one training image's lead.
_SHARE_OF_LONE_LEAD = 0.3
_MOST_GAIN = 12.0
# Shrinks the slope against log size towards zero when the sizes hardly vary.
_SLOPE_PENALTY = 0.05
# The offsets to try, in median margins for each unit of log size.
_OFFSET_SLOPES = np.sinh(np.linspace(0, 4, 81)) / 4
_OFFSET_PENALTY = 0.02


def class_sizes(codes: Int64, groups_per_class: Int64) -> Float64:
    """Return each class's size: the geometric mean of its numbers of images and of groups."""
    return np.asarray(np.sqrt(np.bincount(codes) * groups_per_class))


def offset_balance(held_out: Float64, codes: Int64, sizes: Float64) -> Float64:
    """Return `(2, classes)` gains of 1, and offsets that favour the smaller classes.

    An offset is proportional to ln(largest size / size). The factor is the one with the least
    held-out error, in which every class counts alike. This assumes nothing about how the scores are
    distributed.
    """
    tested = np.isfinite(held_out).all(axis=1)
    held_out, codes = held_out[tested], codes[tested]
    shares = class_shares(codes)
    usual = max(float(np.median(np.abs(margins(held_out, codes)))), 1e-30)
    offsets = usual * np.outer(_OFFSET_SLOPES, np.log(sizes.max() / sizes))
    errors = [soft_errors(margins(held_out + each, codes), usual) @ shares for each in offsets]
    best = np.argmin(errors + _OFFSET_PENALTY * np.arcsinh(_OFFSET_SLOPES))
    return np.array([np.ones(len(sizes)), offsets[best]])


def level_balance(
    held_out: Float64, trained: Mapping[int, Float64], codes: Int64, sizes: Float64
) -> Float64:
    """Return `(2, classes)` gains and offsets that make all sizes of class score alike.

    A class's held-out score has one level on its own images and another on the rest. Both are
    fitted as lines in log size, and mapped to those of the largest class.

    Held-out scores underrate a class of few images. With one image there is no score, and with
    three the textons learned from them push them apart. So such a class is assumed to lead by at
    least a fraction of its lead in `trained`: the mean scores of its images from the fit that
    included them.
    """
    tested = np.isfinite(held_out).all(axis=1)
    members = np.eye(len(sizes))[codes[tested]]
    means = members.T @ held_out[tested] / np.maximum(members.sum(axis=0), 1)[:, None]
    for code, scores in trained.items():
        if not len(others := held_out[tested & (codes != code)]):
            continue
        usual = others.mean(axis=0)
        whole_lead = max(scores[code] - usual[code], 1e-30)
        by_size = sizes[code] / (sizes[code] + 1 / _SHARE_OF_LONE_LEAD - 1)
        by_noise = _LEAST_DEVIATIONS * others[:, code].std() / whole_lead
        least = usual + max(min(by_size, by_noise), 1 / _MOST_GAIN / 2) * (scores - usual)
        if not members[:, code].any() or least[code] > means[code, code]:
            means[code] = least
    own = np.diag(means)
    rest = (means.sum(axis=0) - own) / (len(sizes) - 1)
    leads, rest, largest = _trend(own - rest, sizes), _trend(rest, sizes), sizes.argmax()
    gains = np.ones(len(sizes))
    if leads[largest] > 0:
        gains = leads[largest] / np.clip(leads, leads[largest] / _MOST_GAIN, leads[largest])
    return np.array([gains, rest[largest] - gains * rest])


def _trend(values: Float64, sizes: Float64) -> Float64:
    """Fit a line to `values` against log size, with a shrunk slope, and return its values."""
    steps = np.log(sizes) - np.log(sizes).mean()
    return np.asarray(values.mean() + steps * (steps @ values) / (steps @ steps + _SLOPE_PENALTY))
