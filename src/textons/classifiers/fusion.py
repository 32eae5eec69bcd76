"""Weighted sums of class scores."""

import numpy as np

from textons._core.blocks import FeatureSet
from textons._core.stage import fit_only, fitted
from textons._core.types import Float64, Int64
from textons.classifiers.base import Classifier
from textons.classifiers.held_out import class_shares

_STEPS = np.linspace(0, 1, 21)


class ScoreFusion(Classifier, tag="score-fusion"):
    """Classifies each block on its own, and adds the scores with learned weights.

    The weights are those under which the held-out scores make the fewest errors.

    Parameters
    ----------
    classifier : Classifier
        A copy of it is fitted to each block.

    Attributes
    ----------
    members_ : list of Classifier
        The fitted copies.
    weights_ : float64 array of shape (blocks,)
        Their weights, which sum to 1.

    Examples
    --------
    >>> from textons.classifiers import NearestNeighbour
    >>> X, y = [[9, 1], [8, 2], [7, 3], [3, 7], [2, 8], [1, 9]], ["oak"] * 3 + ["elm"] * 3
    >>> ScoreFusion(NearestNeighbour()).fit(X, y).predict([[6, 4]]).tolist()
    ['oak']
    """

    classifier: Classifier = fit_only()

    members_: list[Classifier] = fitted()
    weights_: Float64 = fitted("members")

    @property
    def rule(self) -> Classifier:
        """The classifier that judges each block."""
        return self.classifier or self.members_[0]

    def learn(self, features: FeatureSet, codes: Int64, groups: Int64) -> Float64:
        self.members_ = [
            self.classifier.fresh().fit(features.block(index), codes, groups)
            for index in range(len(features.blocks))
        ]
        scores = np.array([member.held_out_scores_ for member in self.members_])
        self.weights_ = fusion_weights(scores, codes)
        return np.asarray(np.tensordot(self.weights_, scores, 1), np.float64)

    def score_rows(self, features: FeatureSet) -> Float64:
        scores = [member.class_scores(features.block(i)) for i, member in enumerate(self.members_)]
        return np.asarray(np.tensordot(self.weights_, scores, 1), np.float64)

    def find_balance(
        self, features: FeatureSet, codes: Int64, groups: Int64, sizes: Float64
    ) -> None:
        """The members balance their own scores."""

    def check_state(self) -> None:
        if not len(self.members_) == len(self.weights_) == len(self.blocks_):
            raise ValueError("the fused classifiers do not match the features")
        if any(len(member.labels_) != len(self.labels_) for member in self.members_):
            raise ValueError("the fused classifiers do not match the classes")


def fusion_weights(scores: Float64, codes: Int64) -> Float64:
    """Choose weights, summing to 1, that give the fewest errors on held-out scores.

    `scores` is `(sources, images, classes)`. Each source's weight is tried in steps of 0.05 against
    the rest. Every class counts alike, ties go to the most equal weights, and images with a NaN
    score are left out.
    """
    known = np.isfinite(scores).all(axis=(0, 2))
    scores, codes = scores[:, known], codes[known]
    costs = class_shares(codes)
    weights = equal = np.full(len(scores), 1 / len(scores))

    def rank(trial: Float64) -> tuple[float, float]:
        wrong = np.tensordot(trial, scores, 1).argmax(axis=1) != codes
        return round(costs[wrong].sum(), 9), float(np.abs(trial - equal).sum())

    for alone in np.eye(len(scores)):
        rest = weights * (1 - alone)
        if rest.any():
            trials = [share * alone + (1 - share) * rest / rest.sum() for share in _STEPS]
            weights = min([weights, *trials], key=rank)
    return weights
