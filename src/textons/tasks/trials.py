"""One method trained and tested on many splits, which share the describing of images."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from textons._core.blocks import Features, FeatureSet
from textons._core.parallel import spread
from textons._core.types import Int64
from textons.classifiers.distances import block_distances
from textons.features import Extractor
from textons.io.picture import ImageSource, open_picture
from textons.models.extraction import merge_views, training_views
from textons.models.recipe import Recipe
from textons.tasks.splits import Split

# The features held at one time. A single split may need more.
MEMORY_BYTES = 3 * 2**29
_SCORED_AT_ONCE = 32


@dataclass(frozen=True, eq=False)
class Experiment:
    """Images with their class and unit numbers. With `lookalikes`, mistakes are explained."""

    images: Sequence[ImageSource]
    codes: Int64
    units: Int64
    seed: int = 0
    lookalikes: bool = False


@dataclass(frozen=True, eq=False)
class Outcome:
    """The class given to each test image of a split.

    `lookalikes` leads from a mistaken image to the nearest training images of the class that it
    was given and of its own.
    """

    split: Split
    predicted: Int64
    lookalikes: dict[int, tuple[int, int]]


def run_trials(recipe: Recipe, experiment: Experiment, splits: Sequence[Split]) -> list[Outcome]:
    """Fit the recipe to each split's training images alone, and classify its test images."""
    if not recipe.extractor.learns:
        return _run_unlearned(recipe, experiment, splits)
    trials = (
        _Trial(recipe, experiment, split, _fitted(recipe.extractor, experiment, split))
        for split in splits
    )
    return [outcome for batch in _batches(trials) for outcome in _run_batch(experiment, batch)]


class _Trial:
    """One split's own extractor and classifier."""

    def __init__(
        self, recipe: Recipe, experiment: Experiment, split: Split, extractor: Extractor
    ) -> None:
        self.experiment, self.split, self.extractor = experiment, split, extractor
        self.classifier = recipe.classifier.fresh()
        self.train, self.test = set(split.train.tolist()), set(split.test.tolist())
        self.views = training_views(len(split.train))
        self.held: dict[int, Features] = {}
        self._predicted: dict[int, int] = {}
        self._lookalikes: dict[int, tuple[int, int]] = {}
        self._references: Features | None = None

    def hold(self, image: int, features: Features) -> None:
        """Keep an image's features until `learn`."""
        self.held[image] = merge_views(features, self.views) if image in self.train else features

    def learn(self) -> None:
        """Fit the classifier, and judge the test images that were held."""
        train = self.split.train
        features = FeatureSet.stack(self.extractor.blocks, map(self.held.pop, train.tolist()))
        self.classifier.fit(features, self.experiment.codes[train], self.experiment.units[train])
        if self.experiment.lookalikes and not self.split.repeat:
            self._references = [features.image_means(rows) for rows in features.values]
        waiting = sorted(self.held)
        chunks = [waiting[i : i + _SCORED_AT_ONCE] for i in range(0, len(waiting), _SCORED_AT_ONCE)]
        spread(lambda images: self.judge(images, list(map(self.held.pop, images))), chunks)

    def judge(self, images: list[int], rows: list[Features]) -> None:
        """Classify test images."""
        blocks, codes, train = self.classifier.blocks_, self.experiment.codes, self.split.train
        predicted = self.classifier.predict(FeatureSet.stack(blocks, rows)).tolist()
        for image, features, given in zip(images, rows, predicted, strict=True):
            self._predicted[image] = given
            if self._references is not None and given != codes[image]:
                near = np.flatnonzero(np.isin(codes[train], (given, codes[image])))
                references = [values[near] for values in self._references]
                distances = block_distances(blocks, merge_views(features, 1), references)
                ranked = train[near[np.argsort(distances.sum(axis=0)[0], kind="stable")]]
                of_given = codes[ranked] == given
                self._lookalikes[image] = int(ranked[of_given][0]), int(ranked[~of_given][0])

    def finish(self) -> Outcome:
        """The outcome, once every test image is judged. What was learned is let go."""
        del self.classifier, self._references
        predicted = np.array([self._predicted[image] for image in self.split.test.tolist()])
        return Outcome(self.split, predicted, self._lookalikes)


@dataclass(frozen=True)
class _Batch:
    """Trials that share the describing. With `holds_tests`, no image is described twice."""

    trials: list[_Trial]
    holds_tests: bool


def _fitted(extractor: Extractor, experiment: Experiment, split: Split) -> Extractor:
    images = [experiment.images[image] for image in split.train]
    return extractor.fresh().fit(images, experiment.codes[split.train], experiment.seed)


def _run_unlearned(
    recipe: Recipe, experiment: Experiment, splits: Sequence[Split]
) -> list[Outcome]:
    extractor = _fitted(recipe.extractor, experiment, splits[0])
    features = spread(
        lambda image: extractor.extract(open_picture(image)), experiment.images, "Describing images"
    )
    outcomes = []
    for split in splits:
        trial = _Trial(recipe, experiment, split, extractor)
        for image in trial.train | trial.test:
            trial.hold(image, features[image])
        trial.learn()
        outcomes.append(trial.finish())
    return outcomes


def _batches(trials: Iterator[_Trial]) -> Iterator[_Batch]:
    """As many trials at a time as their training features fit in memory."""
    first = next(trials)
    example = first.extractor.extract(open_picture(first.experiment.images[first.split.train[0]]))
    views = len(example[0])
    most_rows = MEMORY_BYTES // sum(rows[0].nbytes for rows in example)

    def training_rows(batch: list[_Trial]) -> int:
        return sum(len(trial.train) * min(trial.views, views) for trial in batch)

    def closed(batch: list[_Trial]) -> _Batch:
        trained = set().union(*(trial.train for trial in batch))
        test_rows = views * sum(len(trial.test & trained) for trial in batch)
        return _Batch(batch, training_rows(batch) + test_rows <= most_rows)

    batch: list[_Trial] = []
    for trial in chain([first], trials):
        if batch and training_rows([*batch, trial]) > most_rows:
            yield closed(batch)
            batch = []
        batch.append(trial)
    yield closed(batch)


def _run_batch(experiment: Experiment, batch: _Batch) -> list[Outcome]:
    def extract(image: int, trials: list[_Trial]) -> Iterator[tuple[_Trial, Features]]:
        fits = [trial.extractor for trial in trials]
        picture = open_picture(experiment.images[image])
        return zip(trials, fits[0].extract_each(fits, picture), strict=True)

    def hold(image: int) -> None:
        trials = [
            trial
            for trial in batch.trials
            if image in trial.train or (batch.holds_tests and image in trial.test)
        ]
        for trial, features in extract(image, trials):
            trial.hold(image, features)

    def judge(image: int) -> None:
        for trial, features in extract(image, [t for t in batch.trials if image in t.test]):
            trial.judge([image], [features])

    trained: set[int] = set().union(*(trial.train for trial in batch.trials))
    tested: set[int] = set().union(*(trial.test for trial in batch.trials))
    spread(hold, sorted(trained), "Describing images")
    for trial in batch.trials:
        trial.learn()
    spread(judge, sorted(tested - trained if batch.holds_tests else tested), "Classifying")
    return [trial.finish() for trial in batch.trials]
