"""One method trained and tested on many splits, which share the describing of images."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import NamedTuple

import numpy as np

from textons._backends import CPU, backend
from textons._core.blocks import Features, FeatureSet
from textons._core.parallel import parallel_map, run_options
from textons._core.types import Float32, Float64, Int64
from textons._io.images.picture import ImageSource, Picture, open_picture
from textons._run.runner import map_batches, until_error
from textons.classification.classifier import TextureClassifier
from textons.classification.describing import describe
from textons.classification.training import merge_views, training_views
from textons.classification.value_range import learn_range
from textons.classifiers.distances import block_distances
from textons.classifiers.held_out import margins
from textons.evaluation.feature_file import FeatureFile
from textons.evaluation.shared_extraction import extract_each
from textons.evaluation.splits import Split
from textons.features import Extractor
from textons.features.overview import split_overview, with_overview
from textons.methods.recipe import make_recipe

# With this many splits in a round, describing is a small part of its work.
_MOST_SHARING = 10
# Test features are kept if they take no more than this, or so many times the training features.
_FEW_BYTES, _TESTS_TO_TRAINING = 2**30, 4
# A round keeps at most this much in its file, unless a single split needs more.
_MOST_BYTES = 2**31
_SCORED_AT_ONCE = 16
# As a limit on views, it keeps them all.
_EVERY_VIEW = 2**31


@dataclass(frozen=True, eq=False)
class Experiment:
    """Images with their class and unit numbers. With `lookalikes`, mistakes are explained."""

    images: Sequence[ImageSource]
    codes: Int64
    units: Int64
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


def run_trials(
    model: TextureClassifier, experiment: Experiment, splits: Sequence[Split]
) -> list[Outcome]:
    """Fit a copy of the model to each split's training images alone, and classify the rest."""

    def fitted(split: Split) -> _Trial:
        images = [experiment.images[image] for image in split.train]
        extractor = make_recipe(model.method, model.classifier, model.settings).extractor
        return _Trial(split, extractor.fit(images, experiment.codes[split.train], model.seed))

    first = fitted(splits[0])
    # Only for its error: ranges that differ by class would pass for accuracy.
    learn_range(first.extractor, experiment.images)
    if first.extractor.learns:
        example = first.extractor.extract(open_picture(experiment.images[first.split.train[0]]))
        rounds = _rounds(chain([first], map(fitted, splits[1:])), example)
        return [found for each in rounds for found in _run(model, experiment, *each)]
    views = np.full((len(experiment.images), 1), _EVERY_VIEW)
    held = [found[0] for found in _features([first], experiment.images, views)]

    def run(split: Split) -> Outcome:
        tester = _Tester(model, experiment, _Trial(split, first.extractor), held.__getitem__)
        return Outcome(split, tester.all_verdicts(split.test.tolist(), held.__getitem__))

    return list(map(run, splits))


class _Trial(NamedTuple):
    split: Split
    extractor: Extractor


class _Tester:
    """One split's model, fitted on the features that `read` gives for its training images."""

    def __init__(
        self,
        model: TextureClassifier,
        experiment: Experiment,
        trial: _Trial,
        read: Callable[[int], Features],
    ) -> None:
        self._codes, self._train = experiment.codes, (train := trial.split.train)
        rows = (merge_views(read(image), training_views(len(train))) for image in train.tolist())
        features = FeatureSet.stack(with_overview(trial.extractor).blocks, rows, len(train))
        labels = self._codes[train], experiment.units[train]
        # Only the classifier decides a label, and the rest of the model can be large.
        self._classifier = (
            model.fresh()._fit_described(trial.extractor, features, *labels).classifier_
        )
        self._references: Sequence[Float32] | None = None
        if experiment.lookalikes and not trial.split.repeat:
            self._references = split_overview(features)[0].pooled().values

    def verdicts(self, images: list[int], rows: list[Features]) -> list[Verdict]:
        """Classify a few test images."""
        rows = [features[:-1] for features in rows]
        scored = self._classifier.class_scores(FeatureSet.stack(self._classifier.blocks_, rows))
        own = self._codes[images]
        found = zip(
            rows, scored.argmax(axis=1).tolist(), margins(scored, own).tolist(), own, strict=True
        )
        return [
            Verdict(given, margin, self._lookalikes(features, given, code))
            for features, given, margin, code in found
        ]

    def all_verdicts(
        self, images: list[int], read: Callable[[int], Features]
    ) -> dict[int, Verdict]:
        """Classify any number, on every core."""
        chunks = [images[i : i + _SCORED_AT_ONCE] for i in range(0, len(images), _SCORED_AT_ONCE)]
        found = parallel_map(lambda chunk: self.verdicts(chunk, list(map(read, chunk))), chunks)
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
    most_rows = _MOST_BYTES // row_bytes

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
    model: TextureClassifier, experiment: Experiment, trials: list[_Trial], keeps_tests: bool
) -> list[Outcome]:
    """Describe the images that train any of the trials, fit each in turn, then test on the rest."""
    views = np.zeros((len(experiment.images), len(trials)), np.int64)
    untested = np.zeros_like(views)
    for number, (split, _) in enumerate(trials):
        views[split.train, number] = training_views(len(split.train))
        untested[split.test, number] = _EVERY_VIEW
    trained = np.flatnonzero(views.any(axis=1)).tolist()
    if keeps_tests:
        views[trained] += untested[trained]
        untested[trained] = 0
    testers, outcomes = {}, []
    with FeatureFile() as kept:
        described = _features(trials, [experiment.images[i] for i in trained], views[trained])
        for image, found in zip(trained, described, strict=True):
            for number, features in found.items():
                kept[number, image] = features

        def read(number: int, image: int) -> Features:
            return kept[number, image]

        for number, trial in enumerate(trials):
            tester = _Tester(model, experiment, trial, partial(read, number))
            ready = trial.split.test[untested[trial.split.test, number] == 0].tolist()
            outcomes.append(Outcome(trial.split, tester.all_verdicts(ready, partial(read, number))))
            if untested[:, number].any():
                testers[number] = tester
            # Some classifiers hold every training row.
            del tester
    if rest := np.flatnonzero(untested.any(axis=1)).tolist():
        work = partial(_test, trials, testers, untested[rest], rest)
        tested = until_error(map_batches(work, [experiment.images[i] for i in rest], "Classifying"))
        for image, verdicts in zip(rest, tested, strict=True):
            for number, verdict in verdicts.items():
                outcomes[number].verdicts[image] = verdict
    return outcomes


def _features(
    trials: list[_Trial], images: Sequence[ImageSource], views: Int64
) -> Iterator[dict[int, Features]]:
    """Each image's features, by the number of the trial. Raises `ImageError`.

    `views` is `(images, trials)`: the most views to keep, or 0 where a trial has no use for it.
    """
    return until_error(map_batches(partial(_describe, trials, views), images, "Describing images"))


def _describe(
    trials: list[_Trial], views: Int64, pictures: list[Picture], numbers: list[int]
) -> Iterator[dict[int, Features]]:
    used = np.flatnonzero(views[numbers].any(axis=0)).tolist()
    fits = [with_overview(trials[number].extractor) for number in used]
    found: Iterable[Sequence[Features]]
    if backend(run_options().device) == CPU:
        found = (extract_each(fits, picture) for picture in pictures)
    else:
        found = zip(*(until_error(describe(fit, pictures)) for fit in fits), strict=True)
    for most, by_fit in zip(views[numbers], found, strict=True):
        pairs = zip(used, by_fit, strict=True)
        yield {trial: merge_views(rows, most[trial]) for trial, rows in pairs if most[trial]}


def _test(
    trials: list[_Trial],
    testers: dict[int, _Tester],
    views: Int64,
    places: list[int],
    pictures: list[Picture],
    numbers: list[int],
) -> list[dict[int, Verdict]]:
    """A batch's verdicts, by trial. `places` are the images' numbers in the experiment."""
    described = list(_describe(trials, views, pictures, numbers))
    verdicts: list[dict[int, Verdict]] = [{} for _ in pictures]
    for trial, tester in testers.items():
        if own := [i for i, found in enumerate(described) if trial in found]:
            rows = [described[i][trial] for i in own]
            given = tester.verdicts([places[numbers[i]] for i in own], rows)
            for i, verdict in zip(own, given, strict=True):
                verdicts[i][trial] = verdict
    return verdicts
