"""What an evaluation finds, as plain data."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any, Literal, TypeAlias

import numpy as np

from textons._core.types import Int64
from textons._io.datasets.dataset import Dataset
from textons.classifiers.base import group_rows
from textons.evaluation.copy_notices import Notice, duplicate_notices
from textons.evaluation.metrics import Rate, area_under_roc, success_rate
from textons.evaluation.trials import Experiment, Outcome

Interval: TypeAlias = tuple[float, float]
Figure: TypeAlias = Literal["accuracy", "balanced_accuracy"]


@dataclass(frozen=True)
class ClassResult:
    """The recall and precision of one class, with their intervals.

    Recall is None if the class was never tested, and precision if it was never predicted.
    """

    label: str
    images: int
    recall: float | None
    recall_interval: Interval | None
    precision: float | None
    precision_interval: Interval | None


@dataclass(frozen=True)
class GroupResult:
    """The accuracy on the images of one specimen or person."""

    group: str
    images: int
    accuracy: float


@dataclass(frozen=True)
class Sample:
    """An image of the data set, with its mask and label."""

    path: str
    mask: str | None
    label: str


@dataclass(frozen=True)
class Mistake:
    """An image that was given the wrong class.

    `lookalikes`, if asked for, are the nearest training images of the predicted and the true class.
    """

    image: Sample
    predicted: str
    lookalikes: list[Sample]


@dataclass(frozen=True)
class HeldOutPrediction:
    """The predictions for one image by the models that were fitted without it.

    `predicted` is the label given most often. `margin` is the mean of the score of the image's own
    label less the best of the others, so the lowest margins mark the labels that are likeliest
    wrong. Both are None if the image was never tested.
    """

    path: str
    label: str
    predicted: str | None
    tested: int
    wrong: int
    # Its last digits depend on how the images were batched.
    margin: float | None = field(compare=False)


@dataclass(frozen=True)
class Result:
    """One method at one training size, over all its splits. Intervals are for 95% confidence.

    `confusion` counts tests, by true class and then given class. On a learning curve, `mistakes`
    are those of the first repeat. `weakest_class` has the lowest recall. `auroc`, for two classes,
    is the mean over the splits that test both. `predictions` has an entry for every image.
    """

    method: str
    classifier: str
    settings: dict[str, str]
    train_per_class: int | None
    accuracy: float
    accuracy_interval: Interval
    balanced_accuracy: float
    balanced_accuracy_interval: Interval
    split_accuracies: list[float]
    per_class: list[ClassResult]
    per_group: list[GroupResult]
    confusion: list[list[int]]
    mistakes: list[Mistake]
    weakest_class: ClassResult
    auroc: float | None
    predictions: list[HeldOutPrediction] = field(repr=False)

    def rate(self, figure: Figure) -> Rate:
        """The accuracy or the balanced accuracy, with its interval."""
        if figure == "accuracy":
            return Rate(self.accuracy, self.accuracy_interval)
        return Rate(self.balanced_accuracy, self.balanced_accuracy_interval)


@dataclass(frozen=True)
class Evaluation:
    """What `evaluate` found: the results, and what they were measured on.

    Attributes
    ----------
    results : list of Result
        One for each method and training size.
    protocol : {"folds", "learning curve", "test set"}
        How the images were split.
    splits : int
        The number of splits; on a learning curve, at each size.
    seed : int
        The seed of the splits and the models.
    classes : list of str
        The labels, in the order of the confusion matrices.
    images : int
        The number of images.
    groups : int or None
        The number of groups, if any were given.
    identical : list of lists of str
        Sets of files with the same pixels.
    near_duplicates : list of pairs of str
        Near-copies or overlapping crops.
    left_out : list of str
        The test images that shared a picture or a group with the training set.
    scenes : list of lists of str
        Sets of repeated shots.
    allow_overlaps : bool
        Whether near-copies could lie on both sides of a split.
    leading_figure : {"accuracy", "balanced_accuracy"}
        The one to judge methods by: balanced accuracy if the classes are uneven.
    """

    results: list[Result]
    protocol: Literal["folds", "learning curve", "test set"]
    splits: int
    seed: int
    classes: list[str]
    images: int
    groups: int | None
    identical: list[list[str]]
    near_duplicates: list[tuple[str, str]]
    left_out: list[str]
    scenes: list[list[str]]
    allow_overlaps: bool
    leading_figure: Figure

    @property
    def ranking(self) -> list[Result]:
        """Each method at its largest size, best first by the leading figure."""
        finals = {result.method: result for result in self.results}
        return sorted(finals.values(), key=lambda result: -result.rate(self.leading_figure).value)

    @property
    def summary(self) -> str:
        """The data and the protocol, in a sentence."""
        groups = f" in {self.groups} groups" if self.groups else ""
        how = {
            "folds": f"{self.splits}-fold cross-validation",
            "learning curve": f"{self.splits} random split{'s' * (self.splits > 1)} at each size",
            "test set": f"{sum(map(sum, self.results[0].confusion))} of them held out for testing",
        }[self.protocol]
        return f"{self.images} images of {len(self.classes)} classes{groups}; {how}."

    @property
    def duplicate_notices(self) -> list[Notice]:
        """What the reader should know about repeated pictures, if anything."""
        return duplicate_notices(
            self.identical, self.near_duplicates, self.scenes, self.left_out, self.allow_overlaps
        )


def summarise(
    outcomes: Sequence[Outcome], experiment: Experiment, data: Dataset, **identity: Any
) -> Result:
    """Pool the tests of splits of one size. `identity` is the method, classifier and settings."""
    classes = sorted(set(data.labels))
    images = np.concatenate([outcome.split.test for outcome in outcomes])
    given = np.concatenate([outcome.predicted for outcome in outcomes])
    truth, units = experiment.codes[images], experiment.units[images]
    right = (given == truth).astype(np.float64)
    by_split = [float(np.mean(o.predicted == experiment.codes[o.split.test])) for o in outcomes]
    # Random draws add the variance of their mean. Folds add none, as they test every image once.
    drawing = float(np.var(by_split, ddof=1)) / len(by_split) if outcomes[-1].split.repeat else 0.0
    reuse = float(np.mean([np.isin(images, outcome.split.train) for outcome in outcomes]))

    def class_rate(chosen: Any) -> Rate | tuple[None, None]:
        if not chosen.any():
            return None, None
        return success_rate(right[chosen], images[chosen], units[chosen], reuse=reuse)

    def distinct(chosen: Any) -> int:
        return len(np.unique(images[chosen]))

    accuracy = success_rate(right, images, units, added=drawing, reuse=reuse)
    balanced = success_rate(right, images, units, truth, added=drawing, reuse=reuse)
    per_class = [
        ClassResult(name, distinct(truth == k), *class_rate(truth == k), *class_rate(given == k))
        for k, name in enumerate(classes)
    ]
    per_group = []
    if data.groups is not None:
        names, numbers = np.unique(np.array(data.groups)[images], return_inverse=True)
        per_group = [
            GroupResult(str(name), distinct(tests), float(right[tests].mean()))
            for name, tests in zip(names, group_rows(numbers), strict=True)
        ]
    return Result(
        **identity,
        train_per_class=outcomes[0].split.size,
        accuracy=accuracy.value,
        accuracy_interval=accuracy.interval,
        balanced_accuracy=balanced.value,
        balanced_accuracy_interval=balanced.interval,
        split_accuracies=by_split,
        per_class=per_class,
        per_group=per_group,
        confusion=_confusion(truth, given, len(classes)),
        mistakes=_mistakes(outcomes, data, classes),
        weakest_class=weakest_first(per_class)[0],
        auroc=_auroc(outcomes, experiment.codes) if len(classes) == 2 else None,
        predictions=_predictions(outcomes, data, classes),
    )


def weakest_first(classes: Sequence[ClassResult]) -> list[ClassResult]:
    """Sort classes by rising recall, then by size. Those that were never tested come last."""
    return sorted(classes, key=lambda each: (each.recall is None, each.recall, each.images))


def _auroc(outcomes: Sequence[Outcome], codes: Int64) -> float | None:
    """Average the splits' areas under the ROC curve, since each model has its own scale."""
    areas = []
    for outcome in outcomes:
        positive = codes[outcome.split.test] == 1
        if positive.any() and not positive.all():
            areas.append(area_under_roc(np.where(positive, 1, -1) * outcome.margins, positive))
    return float(np.mean(areas)) if areas else None


def _predictions(
    outcomes: Sequence[Outcome], data: Dataset, classes: list[str]
) -> list[HeldOutPrediction]:
    def prediction(image: int, path: str, label: str) -> HeldOutPrediction:
        verdicts = [each.verdicts[image] for each in outcomes if image in each.verdicts]
        if not verdicts:
            return HeldOutPrediction(path, label, None, 0, 0, None)
        given = Counter(classes[verdict.given] for verdict in verdicts)
        margin = fmean(verdict.margin for verdict in verdicts)
        wrong = len(verdicts) - given[label]
        return HeldOutPrediction(
            path, label, max(given, key=given.__getitem__), len(verdicts), wrong, margin
        )

    return list(map(prediction, range(len(data)), data.paths, data.labels))


def _confusion(truth: Int64, given: Int64, count: int) -> list[list[int]]:
    counts = np.bincount(truth * count + given, minlength=count**2).reshape(count, count)
    return [row.tolist() for row in counts]


def _mistakes(outcomes: Sequence[Outcome], data: Dataset, classes: list[str]) -> list[Mistake]:
    def sample(image: int) -> Sample:
        return Sample(data.paths[image], data.masks[image], data.labels[image])

    found = {}
    for outcome in (outcome for outcome in outcomes if not outcome.split.repeat):
        for image, (given, _, lookalikes) in outcome.verdicts.items():
            if classes[given] != data.labels[image]:
                found[image] = Mistake(sample(image), classes[given], list(map(sample, lookalikes)))
    return [found[image] for image in sorted(found)]
