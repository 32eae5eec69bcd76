"""Comparing methods on the same leak-proof splits."""

import logging
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import groupby
from typing import Annotated, Any

import numpy as np
from msgspec import Meta

from textons._copies import find_copies, join_units
from textons._core.errors import DataError, ParameterError
from textons._core.parallel import run_with
from textons._core.stage import conform
from textons._core.types import Count, Int64, Seed
from textons._io.datasets.dataset import Dataset
from textons._io.messages import listing
from textons._run.runner import check_resources
from textons.classification.classifier import TextureClassifier
from textons.classifiers import Classifier
from textons.classifiers.base import encode_groups, encode_labels, group_rows
from textons.evaluation.copy_notices import duplicate_notices
from textons.evaluation.metrics import are_uneven
from textons.evaluation.results import Evaluation, summarise
from textons.evaluation.splits import Split, Splitter
from textons.evaluation.trials import Experiment, run_trials
from textons.features import Extractor
from textons.methods.recipe import classifier_name, make_recipe
from textons.methods.settings import full_settings

Method = str | Extractor


def evaluate(
    data: Dataset,
    methods: Method | Sequence[Method] = ("auto",),
    *,
    classifier: str | Classifier | None = None,
    settings: Mapping[str, Any] | None = None,
    folds: int | None = None,
    train_per_class: int | Sequence[int] | None = None,
    repeats: int = 10,
    test: Dataset | None = None,
    allow_overlaps: bool = False,
    seed: int = 0,
    lookalikes: bool = False,
    n_jobs: int | None = None,
    progress: bool | None = None,
    device: str | None = None,
) -> Evaluation:
    """Train and test each method on the same splits, which keep groups and copies together.

    Give at most one of `folds`, `train_per_class` and `test`. The default is five folds, or as many
    as the smallest class allows. Copies and overlapping crops are reported as warnings too.

    Parameters
    ----------
    data : Dataset
        Labelled images, as `load_dataset` returns them. Their groups are kept whole.
    methods : str, Extractor or a sequence of them
        Names that `textons methods` lists, or extractors of your own.
    classifier : str or Classifier, optional
        In place of each method's own.
    settings : dict, optional
        Each goes to the methods that have it, and at least one must.
    folds : int, optional
        How many stratified folds to cross-validate on.
    train_per_class : int or sequence of int, optional
        The sizes of a learning curve.
    repeats : int
        How often each of those sizes is drawn at random.
    test : Dataset, optional
        A separate test set. Its images that share a picture or group with `data` are left out. By
        default it is the `test/` folder beside `data`'s `train/`, if there is one.
    allow_overlaps : bool
        Whether near-copies and overlapping crops may lie on both sides, as they do in published
        protocols and in tests on turned copies. Identical pictures and groups never do.
    seed : int
        Fixes the splits and the models.
    lookalikes : bool
        Whether to find the training images that each mistake resembles.
    n_jobs, progress, device
        As for `TextureClassifier`.

    Returns
    -------
    Evaluation
        Its `results` hold a `Result` for each method and training size, with accuracies, 95%
        intervals, a confusion matrix and the mistakes. `ranking` lists the methods, best first.

    Examples
    --------
    >>> import tempfile
    >>> from textons import load_dataset
    >>> from pathlib import Path
    >>> from PIL import Image
    >>> rng = np.random.default_rng(0)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     for label, levels in [("speckled", 2), ("grainy", 256)] * 3:
    ...         Path(folder, label).mkdir(exist_ok=True)
    ...         image = Image.fromarray(rng.integers(levels, size=(32, 32), dtype=np.uint8))
    ...         image.save(Path(folder, label, f"{rng.integers(10**6)}.png"))
    ...     evaluation = evaluate(load_dataset(folder), "lbp")
    >>> evaluation.summary, evaluation.results[0].accuracy
    ('6 images of 2 classes; 3-fold cross-validation.', 1.0)
    """
    if sum(option is not None for option in (folds, train_per_class, test)) > 1:
        raise ParameterError("choose one of folds, training images per class and a test set")
    if folds is None and train_per_class is None:
        test = _test_set(data, test)
    folds = conform("folds", folds, Annotated[int, Meta(ge=2)] | None)
    sizes = None if train_per_class is None else _sizes(train_per_class)
    repeats, seed = conform("repeats", repeats, Count), conform("seed", seed, Seed)
    named = _named([methods] if isinstance(methods, str | Extractor) else methods)
    own_settings = _share_settings(named, classifier, settings or {})
    recipes = {name: make_recipe(named[name], classifier, own_settings[name]) for name in named}

    everything = _joined(data, test)
    labels, codes = encode_labels(everything.labels, len(everything))
    with run_with(n_jobs, progress, device):
        images, paths = everything.images, everything.paths
        check_resources(images)
        side = max(recipe.extractor.minimum_side for recipe in recipes.values())
        copies = find_copies(images, codes, side)
        groups = encode_groups(everything.groups, len(everything))
        units = join_units(groups, copies.originals if allow_overlaps else copies.sources)
        identical = [
            [paths[i] for i in same] for same in group_rows(copies.originals) if len(same) > 1
        ]
        near = [(paths[a], paths[b]) for a, b in copies.links if groups[a] != groups[b]]
        scenes = [[paths[i] for i in shots] for shots in copies.scenes if np.ptp(groups[shots])]
        unit_name = "distinct image" if everything.groups is None else "group"
        splitter = Splitter(labels.tolist(), codes, units, unit_name)
        left_out = []
        with _blaming([] if allow_overlaps else near):
            if test is not None:
                splits = [_held_out(units, len(data))]
                untested = np.setdiff1d(range(len(data), len(paths)), splits[0].test)
                left_out = [paths[i] for i in untested]
            elif sizes:
                splits = splitter.draws(sizes, repeats, seed)
            else:
                splits = splitter.folds(folds, seed)
        # Overlaps inside a given training set or test set change no split, so need no warning.
        trained = set(data.paths)
        urgent = [(a, b) for a, b in near if test is None or (a in trained) != (b in trained)]
        notices = duplicate_notices(identical, urgent, scenes, left_out, allow_overlaps)
        for title, remark, lines in notices:
            warnings.warn(f"{title}. {remark}{listing(lines)}", stacklevel=2)
        parts = [codes] if test is None else [codes[splits[0].train], codes[splits[0].test]]

        experiment = Experiment(images, codes, units, lookalikes)
        models = {
            name: TextureClassifier(named[name], classifier, own_settings[name], seed)
            for name in named
        }
        results = [
            summarise(
                list(outcomes),
                experiment,
                everything,
                method=name,
                classifier=classifier_name(recipe.classifier),
                settings=full_settings(named[name], recipe.classifier, own_settings[name]),
            )
            for name, recipe in recipes.items()
            for _, outcomes in groupby(
                run_trials(models[name], experiment, splits), lambda outcome: outcome.split.size
            )
        ]
    return Evaluation(
        results,
        protocol="learning curve" if sizes else "folds" if test is None else "test set",
        splits=repeats if sizes else len(splits),
        seed=seed,
        classes=labels.tolist(),
        images=len(everything),
        groups=None if everything.groups is None else len(set(everything.groups)),
        identical=identical,
        near_duplicates=near,
        left_out=left_out,
        scenes=scenes,
        allow_overlaps=allow_overlaps,
        leading_figure="balanced_accuracy" if any(map(are_uneven, parts)) else "accuracy",
    )


def _test_set(data: Dataset, test: Dataset | None) -> Dataset | None:
    """Choose the test set: a data set's own `test/` folder if it has one, or else `test`.

    The data set is `test` if that is given, and otherwise `data`.
    """
    own: Dataset | None = getattr(data if test is None else test, "test", None)
    if own is not None:
        folder = own.paths[0][: -len(own.columns["path"][0]) - 1]
        logging.getLogger(__name__).info("Testing on the %d images of %s", len(own), folder)
    return own or test


@contextmanager
def _blaming(near: list[tuple[str, str]]) -> Iterator[None]:
    """Add the list of near-copies to an error about having too few images to split."""
    try:
        yield
    except DataError as error:
        if not near:
            raise
        raise DataError(
            f"{error}. Near-copies and overlapping crops count as one image, unless you give "
            f"--allow-overlaps (allow_overlaps=True):{listing([' ~ '.join(p) for p in near], 3)}"
        ) from None


def _sizes(train_per_class: int | Sequence[int]) -> list[int]:
    given = np.atleast_1d(train_per_class).tolist()
    return sorted(
        set(conform("train_per_class", given, Annotated[list[Count], Meta(min_length=1)]))
    )


def _named(methods: Sequence[Method]) -> dict[str, Method]:
    """Name each method. An extractor gets its class's name, with a number if that recurs."""
    named: dict[str, Method] = {}
    for number, method in enumerate(dict.fromkeys(methods), 1):
        name = method if isinstance(method, str) else type(method).__name__
        named[f"{name} {number}" if name in named else name] = method
    if not named:
        raise ParameterError("there is no method to evaluate")
    return named


def _share_settings(
    methods: dict[str, Method], classifier: str | Classifier | None, settings: Mapping[str, Any]
) -> dict[str, dict[str, Any]]:
    known = {
        name: full_settings(method, make_recipe(method, classifier).classifier, {})
        for name, method in methods.items()
    }
    every = dict.fromkeys(key for keys in known.values() for key in keys)
    if unknown := settings.keys() - every.keys():
        raise ParameterError(
            f"there is no setting {min(unknown)!r} in {' or '.join(methods)}; "
            f"choose from: {', '.join(every) or 'none'}"
        )
    return {name: {k: v for k, v in settings.items() if k in keys} for name, keys in known.items()}


def _joined(data: Dataset, test: Dataset | None) -> Dataset:
    for part in (data, data if test is None else test):
        if not isinstance(part, Dataset) or not len(part) or "" in part.labels:
            raise DataError("evaluation needs labelled images, as load_dataset returns them")
    if test is None:
        return data
    if unknown := sorted(set(test.labels) - set(data.labels)):
        raise DataError(
            "these test classes have no training images; add some, or remove the class:"
            + listing(unknown)
        )
    if (data.groups is None) != (test.groups is None):
        raise DataError("give groups for both the training and the test set, or for neither")
    return Dataset(
        data.paths + test.paths,
        data.labels + test.labels,
        data.masks + test.masks,
        groups=data.groups + test.groups if data.groups and test.groups else None,
    )


def _held_out(units: Int64, training_count: int) -> Split:
    test = np.flatnonzero(~np.isin(units, units[:training_count]))
    if not len(test):
        raise DataError(
            "every test image shares its picture or its group with a training image; "
            "test on other images, or cross-validate instead"
        )
    return Split(np.arange(training_count), test)
