"""Class scores as probabilities."""

from typing import Self

import numpy as np

from textons._core.stage import Stage, fitted
from textons._core.types import Float64, Int64, Positive

# Before any held-out image is seen, a training image's own lead is worth about these log-odds.
_USUAL_LOG_ODDS = 16.0
_PRIOR_DEVIATION = 0.3


class Calibration(Stage, tag="calibration"):
    """softmax(β·scores), with the β that is most probable given the held-out training scores.

    A log-normal prior keeps β sensible when few images, or none, can be held out.
    """

    sharpness_: Positive = fitted()

    def fit(self, held_out: Float64, codes: Int64, lead: float) -> Self:
        """`lead` is how far a training image's own class scores above the others, on average."""
        known = np.isfinite(held_out).all(axis=1)
        scores = held_out[known] - held_out[known].max(axis=1, keepdims=True)
        own = scores[np.arange(len(scores)), codes[known]]
        steps = np.linspace(-5, 5, 201)
        candidates = _USUAL_LOG_ODDS / max(lead, 1e-6) * np.exp(steps)
        losses = [(np.log(np.exp(b * scores).sum(axis=1)) - b * own).sum() for b in candidates]
        self.sharpness_ = float(candidates[np.argmin(losses + (steps / _PRIOR_DEVIATION) ** 2 / 2)])
        return self

    def probabilities(self, scores: Float64) -> Float64:
        """`(images, classes)`, each row summing to 1."""
        odds = np.exp(self.sharpness_ * (scores - scores.max(axis=1, keepdims=True)))
        return np.asarray(odds / odds.sum(axis=1, keepdims=True))
