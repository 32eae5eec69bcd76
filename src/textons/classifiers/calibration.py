"""Class scores as probabilities."""

from typing import Self

import numpy as np
from scipy.special import expit, softmax

from textons._core.stage import Stage, fitted
from textons._core.types import Float64, Int64, Positive
from textons.classifiers.held_out import class_shares

# The prior on β is centred where a training image's lead over the others gives these log-odds.
_USUAL_LOG_ODDS = 16.0
_PRIOR_DEVIATION = 0.3
# At this strangeness an image is as likely to be of no class as of one.
_HALF_FADED = 0.5
_FADING = 3.0
_MOST_DOUBT = 0.999


class Calibration(Stage, tag="calibration"):
    """softmax(β·scores), with the β that is most probable given the held-out training scores.

    A log-normal prior keeps β sensible when few images, or none, can be held out. Every class
    counts alike. With `fades`, the probabilities of an unfamiliar image fade to equal ones.
    """

    fades: bool = True

    sharpness_: Positive = fitted()

    def fit(self, held_out: Float64, codes: Int64, lead: float) -> Self:
        """Choose β from held-out scores and class numbers.

        `lead` is how far a training image's own class scores above the others, on average. It sets
        the centre of the prior.
        """
        known = np.isfinite(held_out).all(axis=1)
        scores = held_out[known] - held_out[known].max(axis=1, keepdims=True)
        own = scores[np.arange(len(scores)), codes[known]]
        shares = known.sum() * class_shares(codes[known])
        steps = np.linspace(-5, 5, 201)
        candidates = _USUAL_LOG_ODDS / max(lead, 1e-6) * np.exp(steps)
        losses = [(np.log(np.exp(b * scores).sum(axis=1)) - b * own) @ shares for b in candidates]
        self.sharpness_ = float(candidates[np.argmin(losses + (steps / _PRIOR_DEVIATION) ** 2 / 2)])
        return self

    def probabilities(self, scores: Float64, strangeness: Float64 | None = None) -> Float64:
        """`(images, classes)`, each row summing to 1.

        Without `strangeness`, each image is taken to belong to one of the classes.
        """
        chances: Float64 = softmax(self.sharpness_ * scores, axis=1)
        if strangeness is None or not self.fades:
            return chances
        # Fading is never complete, so that the predicted class keeps the highest probability.
        doubt = _MOST_DOUBT * expit(_FADING * (strangeness[:, None] - _HALF_FADED))
        return np.asarray((1 - doubt) * chances + doubt / scores.shape[1])
