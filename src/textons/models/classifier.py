"""Images to labels."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from textons._core.blocks import FeatureSet
from textons._core.errors import DataError, ImageError
from textons._core.parallel import running
from textons._core.stage import Stage, fitted, unstored
from textons._core.types import Float32, Float64, Int64, PathLike, Seed
from textons.classifiers import Classifier, NearestNeighbour
from textons.classifiers.base import encode_groups, encode_labels
from textons.classifiers.calibration import Calibration
from textons.classifiers.distances import ChiSquare
from textons.classifiers.familiarity import Familiarity
from textons.classifiers.overview_limits import OverviewLimits
from textons.features import Combined, Extractor
from textons.features.overview import OVERVIEW, Overview
from textons.io.datasets import Dataset
from textons.io.picture import ImageSource, check_readable, open_picture
from textons.models.extraction import check_resources, extract, features_of, succeeded
from textons.models.inputs import image_list, own_labels
from textons.models.recipe import make_recipe
from textons.models.settings import full_settings
from textons.models.storage import load_stage, save_stage
from textons.models.suspect_labels import suspect_labels
from textons.models.telling_textons import TellingTextons
from textons.models.training import training_features
from textons.models.training_units import training_units
from textons.models.value_range import ValueRange, learn_range, require_range

Result = TypeVar("Result")


class Prediction(NamedTuple):
    """An image's most probable label, that probability, and whether it resembles no class."""

    label: Any
    confidence: float
    unfamiliar: bool


class TextureClassifier(ClassifierMixin, Stage, tag="texture-classifier"):  # type: ignore[misc]
    """A scikit-learn classifier of images, given as paths, arrays or `Masked`, of any sizes.

    `X` is a list of those, a `Dataset`, or a data frame with a `path` and any `mask` column.

    Parameters
    ----------
    method
        A name that `textons methods` lists, or an `Extractor` of your own.
    classifier
        "nearest", "subspace", "svm", "ridge" or a `Classifier`; by default the method's own.
    settings
        Values for the settings of the method and the classifier.
    seed
        The same seed and images give the same model, for any `n_jobs`.
    n_jobs
        How many cores to use; by default all.
    progress
        Whether to show progress bars; by default not.
    device
        Where features are computed: "cpu", "cuda", or by default "auto". Like `n_jobs` and
        `progress` it is not saved; on a loaded model, use `set_params`.
    patches
        Whether to keep a few small patches of the training images, which the report of
        `textons inspect` shows. By default a model holds no pixels.
    """

    method: str | Extractor = "auto"
    classifier: str | Classifier | None = None
    settings: dict[str, Any] | None = None
    seed: Seed = 0
    n_jobs: int | None = unstored(None)
    progress: bool | None = unstored(None)
    device: str | None = unstored(None)
    patches: bool = False

    #: Every setting that it was trained with, as `--set` takes them.
    settings_: dict[str, str] = fitted()
    extractor_: Extractor = fitted()
    value_range_: ValueRange | None = fitted()
    classifier_: Classifier = fitted()
    calibration_: Calibration = fitted()
    familiarity_: Familiarity = fitted()
    #: None in a model from before 0.3.0.
    overview_limits_: OverviewLimits | None = fitted()
    telling_textons_: TellingTextons | None = fitted()
    class_sizes_: Int64 = fitted("classes")

    @property
    def classes_(self) -> NDArray[Any]:
        """The labels, in the order of the columns of `predict_proba`."""
        return self.classifier_.classes_

    def fit(self, X: Any, y: ArrayLike | None = None, groups: ArrayLike | None = None) -> Self:
        """Learn from images and labels. `groups` names the specimen or person that each shows.

        A `Dataset` brings its own labels and groups. Afterwards, `suspect_labels_` lists the images
        that look like another class when they are held out. It is not saved.
        """
        self.check_parameters()
        images = image_list(X)
        if (y := own_labels(X) if y is None else y) is None:
            raise DataError("fit needs labels: give y, or a Dataset from load_dataset")
        if groups is None and isinstance(X, Dataset):
            groups = X.groups
        codes = encode_labels(y, len(images))[1]
        units = encode_groups(groups, len(images))
        extractor, classifier = make_recipe(self.method, self.classifier, self.settings)
        with running(self.n_jobs, self.progress, self.device):
            check_resources(images)
            if extractor.learns:
                check_readable(images, extractor.minimum_side)
            try:
                value_range = learn_range(extractor.fit(images, codes, self.seed), images)
                features, overviews = _apart(training_features(_with_overview(extractor), images))
            except ImageError:
                # This names every image that cannot be used, not just the first.
                check_readable(images, extractor.minimum_side)
                raise
            units = training_units(images, features, codes, units)
            held_out = classifier.fit(features, y, units).held_out_scores_
            lead = _training_lead(classifier, features, codes)
            self.calibration_ = Calibration().fit(held_out, codes, lead)
            self.familiarity_ = Familiarity().fit(features, codes, units, held_out)
            self.overview_limits_ = OverviewLimits().fit(overviews, codes)
            self.telling_textons_ = (
                TellingTextons().fit(extractor, images, codes) if self.patches else None
            )
        self.extractor_, self.classifier_ = extractor, classifier
        self.value_range_ = value_range
        self.settings_ = full_settings(self.method, classifier, self.settings or {})
        self.class_sizes_ = np.bincount(codes)
        chances = self.calibration_.probabilities(held_out)
        self.suspect_labels_ = suspect_labels(chances, codes, classifier.labels_)
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        """Each image's label."""
        best = self.class_scores(X).argmax(axis=1)
        return np.asarray(self.classes_[best])

    def predict_proba(self, X: Any) -> Float64:
        """`(images, classes)` probabilities, calibrated on held-out training images.

        They fade to equal ones for an image that resembles no class.
        """
        return np.array(list(succeeded(self._classified(X, _probabilities))))

    def class_scores(self, X: Any) -> Float64:
        """`(images, classes)` scores, higher meaning closer."""
        with running():
            return np.array(list(succeeded(self._classified(X, _scores))))

    def predictions(
        self, X: Any, *, flag_unfamiliar: bool = True
    ) -> Iterator[Prediction | ImageError]:
        """Yield each image's `Prediction` in order, or its error, which does not stop the rest.

        Without `flag_unfamiliar`, every image is taken to belong to one of the classes: none is
        flagged, and confidence does not fade.
        """
        return self._classified(X, partial(_predictions, flag_unfamiliar))

    def features(self, image: ImageSource) -> FeatureSet:
        """What the classifier sees of one image."""
        rows = self.extractor_.extract(open_picture(image))
        return FeatureSet.stack(self.classifier_.blocks_, [rows])

    def save(self, path: PathLike) -> None:
        """Write the model to one file, which `textons.load` reads."""
        check_is_fitted(self)
        save_stage(self, path)

    def check_state(self) -> None:
        stages = self.extractor_.blocks, self.classifier_.blocks_, self.familiarity_.blocks_
        if len({tuple(block.size for block in blocks) for blocks in stages}) != 1:
            raise ValueError("the classifier does not match the features")
        counts = {len(self.classes_), len(self.class_sizes_), len(self.familiarity_.limits_)}
        if self.overview_limits_ is not None:
            counts.add(len(self.overview_limits_.means_))
        if len(counts) != 1:
            raise ValueError("its parts do not have the same classes")

    def _classified(self, X: Any, judge: "_Judge[Result]") -> Iterator[Result | ImageError]:
        check_is_fitted(self)
        # Scoring several images at once is quicker, and for this rule it changes not even a bit.
        together = type(self.classifier_) is NearestNeighbour and all(
            type(block.distance) is ChiSquare for block in self.classifier_.blocks_
        )
        with running(self.n_jobs, self.progress, self.device):
            return extract(partial(_classify, self, judge), image_list(X), "Classifying", together)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array, tags.input_tags.string = False, True
        return tags


def load_model(path: PathLike) -> TextureClassifier:
    """Read a saved model. Nothing in the file is run. Raises `ModelFileError`."""
    return load_stage(path, TextureClassifier)


_Judge = Callable[[TextureClassifier, FeatureSet, Float32], Iterable[Result]]


def _classify(
    model: TextureClassifier, judge: _Judge[Result], images: Sequence[ImageSource], _: range
) -> list[Result | ImageError]:
    """Judge a batch's usable images in one call."""
    check = partial(require_range, model.value_range_, model.extractor_)
    found = list(features_of([_with_overview(model.extractor_)], images, check))
    usable = [each[0] for each in found if not isinstance(each, ImageError)]
    blocks = *model.classifier_.blocks_, OVERVIEW
    judged = iter(judge(model, *_apart(FeatureSet.stack(blocks, usable))) if usable else ())
    return [each if isinstance(each, ImageError) else next(judged) for each in found]


def _with_overview(extractor: Extractor) -> Extractor:
    """A fitted extractor's blocks and then the overview, from one reading of each image."""
    both = Combined(())
    both.parts_ = [extractor, Overview()]
    return both


def _apart(both: FeatureSet) -> tuple[FeatureSet, Float32]:
    """The features and the overviews that `_with_overview` gave."""
    return FeatureSet(both.blocks[:-1], both.values[:-1], both.views), both.values[-1][both.starts]


def _strangeness(
    model: TextureClassifier, features: FeatureSet, overviews: Float32, scores: Float64
) -> Float64:
    """Above zero for an unfamiliar image."""
    found = model.familiarity_.strangeness(features, scores)
    if model.overview_limits_ is None:
        return found
    return np.maximum(found, model.overview_limits_.strangeness(overviews, scores.argmax(axis=1)))


def _scores(model: TextureClassifier, features: FeatureSet, _: Float32) -> Iterable[Float64]:
    return model.classifier_.class_scores(features)


def _probabilities(
    model: TextureClassifier, features: FeatureSet, overviews: Float32
) -> Iterable[Float64]:
    scores = model.classifier_.class_scores(features)
    strangeness = _strangeness(model, features, overviews, scores)
    return model.calibration_.probabilities(scores, strangeness)


def _predictions(
    flag: bool, model: TextureClassifier, features: FeatureSet, overviews: Float32
) -> Iterable[Prediction]:
    scores = model.classifier_.class_scores(features)
    labels = [model.classifier_.labels_[best] for best in scores.argmax(axis=1)]
    strangeness = _strangeness(model, features, overviews, scores) if flag else None
    confidences = model.calibration_.probabilities(scores, strangeness).max(axis=1).tolist()
    flags = [False] * len(labels) if strangeness is None else (strangeness > 0).tolist()
    return map(Prediction, labels, confidences, flags)


def _training_lead(classifier: Classifier, features: FeatureSet, codes: Int64) -> float:
    """How far above the other classes a training image's own class scores, on a sample."""
    sample = slice(None, None, -(-len(codes) // 50))
    scores = classifier.class_scores(features[sample])
    lead = scores[np.arange(len(scores)), codes[sample]] - scores.mean(axis=1)
    return float(lead.mean() * scores.shape[1] / (scores.shape[1] - 1))
