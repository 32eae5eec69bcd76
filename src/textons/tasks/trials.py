"""One method trained and tested on many splits, which share the describing of images."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import NamedTuple

import numpy as np

from textons._core.blocks import Features, FeatureSet
from textons._core.errors import ImageError
from textons._core.parallel import spread
from textons._core.types import Float32, Float64, Int64
from textons.classifiers import Classifier
from textons.classifiers.distances import block_distances
from textons.features import Extractor
from textons.io.picture import ImageSource, open_picture
from textons.models.extraction import extract, succeeded
from textons.models.recipe import Recipe
from textons.models.training import (
    EVERY_VIEW,
    describe,
    merge_views,
    shared_features,
    training_views,
)
from textons.models.value_range import learn_range
from textons.tasks.feature_file import FeatureFile, spare_bytes
from textons.tasks.splits import Split

# With this many splits in a round, describing is a small part of its work.
_MOST_SHARING = 10
# Test features are kept if they take no more than this, or so many times the training features.
_FEW_BYTES, _TESTS_TO_TRAINING = 2**30, 4
_SCORED_AT_ONCE = 16


@dataclass(frozen=True, eq=False)
class Experiment:
    """Images with their class and unit numbers. With `lookalikes`, mistakes are explained."""

    images: Sequence[ImageSource]
    codes: Int64
    units: Int64
    seed: int = 0
    lookalikes: bool = False


class Verdict(NamedTuple):
    """A test image's class. A mistake's `lookalikes` are training images of that and of its own.

    `margin` is the score of its own class less the best of the others.
    """

    given: int
    margin: float
    lookalikes: tuple[int, ...] = ()


class Outcome(NamedTuple):
    """The verdict on each test image of a split."""

    split: Split
    verdicts: dict[int, Verdict]

    @property
    def predicted(self) -> Int64:
        """The classes given, in the order of `split.test`."""
        return np.array([self.verdicts[image].given for image in self.split.test.tolist()])

    @property
    def margins(self) -> Float64:
        """The margins, in the same order."""
        return np.array([self.verdicts[image].margin for image in self.split.test.tolist()])


def run_trials(recipe: Recipe, experiment: Experiment, splits: Sequence[Split]) -> list[Outcome]:
    """Fit the recipe to each split's training images alone, and classify its test images."""

    def fitted(split: Split) -> _Trial:
        images = [experiment.images[image] for image in split.train]
        codes = experiment.codes[split.train]
        return _Trial(split, recipe.extractor.fresh().fit(images, codes, experiment.seed))

    first = fitted(splits[0])
    # Only for its error: ranges that differ by class would pass for accuracy.
    learn_range(first.extractor, experiment.images)
    if recipe.extractor.learns:
        example = first.extractor.extract(open_picture(experiment.images[first.split.train[0]]))
        rounds = _rounds(chain([first], map(fitted, splits[1:])), example)
        return [found for each in rounds for found in _run(recipe.classifier, experiment, *each)]
    views = np.full((len(experiment.images), 1), EVERY_VIEW)
    held = [found[0] for found in shared_features([first.extractor], experiment.images, views)]

    def run(split: Split) -> Outcome:
        trial = _Trial(split, first.extractor)
        judge = _Judge(recipe.classifier, experiment, trial, held.__getitem__)
        return Outcome(split, judge.all_verdicts(split.test.tolist(), held.__getitem__))

    return list(map(run, splits))


class _Trial(NamedTuple):
    split: Split
    extractor: Extractor


class _Judge:
    """One split's classifier, fitted on what `read` gives for its training images."""

    def __init__(
        self,
        classifier: Classifier,
        experiment: Experiment,
        trial: _Trial,
        read: Callable[[int], Features],
    ) -> None:
        self._codes, self._train = experiment.codes, (train := trial.split.train)
        rows = (merge_views(read(image), training_views(len(train))) for image in train.tolist())
        features = FeatureSet.stack(trial.extractor.blocks, rows, len(train))
        self._classifier = classifier.fresh()
        self._classifier.fit(features, self._codes[train], experiment.units[train])
        self._references: list[Float32] | None = None
        if experiment.lookalikes and not trial.split.repeat:
            self._references = [features.image_means(rows) for rows in features.values]

    def verdicts(self, images: list[int], rows: list[Features]) -> list[Verdict]:
        """Classify a few test images."""
        scored = self._classifier.class_scores(FeatureSet.stack(self._classifier.blocks_, rows))
        found = []
        for own, features, scores in zip(self._codes[images], rows, scored, strict=True):
            given, margin = int(scores.argmax()), float(scores[own] - np.delete(scores, own).max())
            found.append(Verdict(given, margin, self._lookalikes(features, given, own)))
        return found

    def all_verdicts(
        self, images: list[int], read: Callable[[int], Features]
    ) -> dict[int, Verdict]:
        """Classify any number, on every core."""
        chunks = [images[i : i + _SCORED_AT_ONCE] for i in range(0, len(images), _SCORED_AT_ONCE)]
        found = spread(lambda chunk: self.verdicts(chunk, list(map(read, chunk))), chunks)
        return dict(zip(images, chain.from_iterable(found), strict=True))

    def _lookalikes(self, features: Features, given: int, own: int) -> tuple[int, ...]:
        if self._references is None or given == own:
            return ()
        near = np.flatnonzero(np.isin(self._codes[self._train], (given, own)))
        references = [values[near] for values in self._references]
        distances = block_distances(self._classifier.blocks_, merge_views(features, 1), references)
        ranked = self._train[near[np.argsort(distances.sum(axis=0)[0], kind="stable")]]
        of_given = self._codes[ranked] == given
        return int(ranked[of_given][0]), int(ranked[~of_given][0])


def _rounds(trials: Iterator[_Trial], example: Features) -> Iterator[tuple[list[_Trial], bool]]:
    """Trials that share the describing, and whether their test features are kept as well."""
    views, row_bytes = len(example[0]), sum(rows[0].nbytes for rows in example)
    most_rows = spare_bytes() // row_bytes

    def training_rows(group: list[_Trial]) -> int:
        sizes = [len(trial.split.train) for trial in group]
        return sum(size * min(training_views(size), views) for size in sizes)

    def closed(group: list[_Trial]) -> tuple[list[_Trial], bool]:
        trained, rows = np.concatenate([trial.split.train for trial in group]), training_rows(group)
        tests = views * sum(int(np.isin(trial.split.test, trained).sum()) for trial in group)
        worthwhile = max(_FEW_BYTES // row_bytes, _TESTS_TO_TRAINING * rows)
        return group, tests <= min(worthwhile, most_rows - rows)

    group: list[_Trial] = []
    for trial in trials:
        if group and (len(group) == _MOST_SHARING or training_rows([*group, trial]) > most_rows):
            yield closed(group)
            group = []
        group.append(trial)
    yield closed(group)


def _run(
    classifier: Classifier, experiment: Experiment, trials: list[_Trial], keeps_tests: bool
) -> list[Outcome]:
    """Describe the images that train any of the trials, fit each in turn, then test on the rest."""
    views = np.zeros((len(experiment.images), len(trials)), np.int64)
    untested = np.zeros_like(views)
    for number, (split, _) in enumerate(trials):
        views[split.train, number] = training_views(len(split.train))
        untested[split.test, number] = EVERY_VIEW
    trained = np.flatnonzero(views.any(axis=1)).tolist()
    if keeps_tests:
        views[trained] += untested[trained]
        untested[trained] = 0
    fits, judges, outcomes = [trial.extractor for trial in trials], {}, []
    with FeatureFile() as kept:
        described = shared_features(fits, [experiment.images[i] for i in trained], views[trained])
        for image, found in zip(trained, described, strict=True):
            for number, features in found.items():
                kept[number, image] = features

        def read(number: int, image: int) -> Features:
            return kept[number, image]

        for number, trial in enumerate(trials):
            judge = _Judge(classifier, experiment, trial, partial(read, number))
            ready = trial.split.test[untested[trial.split.test, number] == 0].tolist()
            outcomes.append(Outcome(trial.split, judge.all_verdicts(ready, partial(read, number))))
            if untested[:, number].any():
                judges[number] = judge
            # Some classifiers hold every training row.
            del judge
    if rest := np.flatnonzero(untested.any(axis=1)).tolist():
        job = partial(_test, fits, judges, untested[rest], rest)
        tested = succeeded(extract(job, [experiment.images[i] for i in rest], "Classifying"))
        for image, verdicts in zip(rest, tested, strict=True):
            for number, verdict in verdicts.items():
                outcomes[number].verdicts[image] = verdict
    return outcomes


def _test(
    fits: list[Extractor],
    judges: dict[int, _Judge],
    views: Int64,
    places: list[int],
    images: Sequence[ImageSource],
    numbers: range,
) -> list[dict[int, Verdict] | ImageError]:
    """A batch's verdicts, by trial. `places` are the images' numbers in the experiment."""
    described = list(succeeded(describe(fits, views, images, numbers)))
    verdicts: list[dict[int, Verdict]] = [{} for _ in images]
    for trial, judge in judges.items():
        if own := [i for i, found in enumerate(described) if trial in found]:
            rows = [described[i][trial] for i in own]
            given = judge.verdicts([places[numbers[i]] for i in own], rows)
            for i, verdict in zip(own, given, strict=True):
                verdicts[i][trial] = verdict
    return list(verdicts)
