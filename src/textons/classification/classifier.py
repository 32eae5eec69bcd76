"""Images to labels."""

from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from textons._core.blocks import Features, FeatureSet
from textons._core.errors import DataError, ImageError
from textons._core.parallel import run_with
from textons._core.stage import Stage, fitted, unstored
from textons._core.types import Float64, Int64, PathLike, Seed
from textons._io.datasets.dataset import Dataset
from textons._io.images.picture import ImageSource, Picture, open_picture
from textons._run.runner import map_batches, skipping_errors, until_error
from textons._store.storage import load_stage, save_stage
from textons.classification.describing import describe, in_range
from textons.classification.inputs import image_list, own_labels
from textons.classification.suspect_labels import suspect_labels
from textons.classification.telling_textons import TellingTextons
from textons.classification.training import fit_extractor, training_features
from textons.classification.training_units import training_units
from textons.classification.value_range import ValueRange
from textons.classifiers import Classifier
from textons.classifiers.base import encode_groups, encode_labels
from textons.classifiers.calibration import Calibration
from textons.classifiers.familiarity import Familiarity
from textons.classifiers.overview_limits import OverviewLimits
from textons.features import Extractor
from textons.features.overview import OVERVIEW, split_overview, with_overview
from textons.methods.recipe import make_recipe
from textons.methods.settings import full_settings


class Prediction(NamedTuple):
    """What a model says of one image.

    Attributes
    ----------
    label : str, int, float or bool
        The most probable class.
    confidence : float
        Its probability.
    unfamiliar : bool
        Whether the image resembles no class.

    Examples
    --------
    >>> from textons import TextureClassifier
    >>> stripes, noise = np.indices((48, 48))[1] % 4 / 3, np.random.default_rng(0).random((48, 48))
    >>> model = TextureClassifier("lbp").fit([stripes, noise], ["stripes", "noise"])
    >>> label, confidence, unfamiliar = next(model.predictions([stripes]))
    >>> label, confidence > 0.5, unfamiliar
    ('stripes', True, False)
    """

    label: Any
    confidence: float
    unfamiliar: bool


class _Decision(NamedTuple):
    scores: Float64
    chances: Float64
    prediction: Prediction


class TextureClassifier(ClassifierMixin, Stage, tag="texture-classifier"):  # type: ignore[misc]
    """A scikit-learn classifier of images, given as paths, arrays or `Masked`, of any sizes.

    `X` is a list of those, a `Dataset`, or a data frame with a `path` and any `mask` column.

    Parameters
    ----------
    method : str or Extractor
        A name that `textons methods` lists, or an extractor of your own.
    classifier : {"nearest", "subspace", "svm", "ridge"} or Classifier, optional
        By default the method's own.
    settings : dict, optional
        Values for the settings of the method and the classifier.
    seed : int
        The same seed and images give the same model, for any `n_jobs`.
    n_jobs : int, optional
        How many cores to use; by default all.
    progress : bool, optional
        Whether to show progress bars; by default not.
    device : {"auto", "cpu", "cuda"}, optional
        Where features are computed; by default "auto". Like `n_jobs` and `progress` it is not
        saved; on a loaded model, use `set_params`.
    patches : bool
        Whether to keep a few small patches of the training images, which the report of
        `textons inspect` shows. By default a model holds no pixels.

    Attributes
    ----------
    classes_ : array of shape (classes,)
        The labels, in the order of the columns of `predict_proba`.
    class_sizes_ : int64 array of shape (classes,)
        The number of training images of each class.
    settings_ : dict of str
        Every setting that it was trained with, as `--set` takes them.
    extractor_ : Extractor
        The fitted extractor.
    classifier_ : Classifier
        The fitted classifier of its features.
    suspect_labels_ : list of SuspectLabel
        The training images that look like another class when they are held out, the most suspect
        first. It is not saved.

    Examples
    --------
    >>> stripes, noise = np.indices((48, 48))[1] % 4 / 3, np.random.default_rng(0).random((48, 48))
    >>> model = TextureClassifier("lbp").fit([stripes, noise], ["stripes", "noise"])
    >>> model.predict([stripes.T, noise.T]).tolist()
    ['stripes', 'noise']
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
        """Learn from images and labels.

        Parameters
        ----------
        X : list of images, Dataset or data frame
            The images, in any form that the class takes.
        y : array of shape (images,), optional
            The labels, of at least two classes. A `Dataset` brings its own labels and groups.
        groups : array of shape (images,), optional
            The specimen or person that each image shows.

        Returns
        -------
        TextureClassifier
            This model, fitted.
        """
        self.check_parameters()
        images = image_list(X)
        if (y := own_labels(X) if y is None else y) is None:
            raise DataError("fit needs labels: give y, or a Dataset from load_dataset")
        if groups is None and isinstance(X, Dataset):
            groups = X.groups
        codes = encode_labels(y, len(images))[1]
        units = encode_groups(groups, len(images))
        extractor = make_recipe(self.method, self.classifier, self.settings).extractor
        with run_with(self.n_jobs, self.progress, self.device):
            value_range = fit_extractor(extractor, images, codes, self.seed)
            described = training_features(with_overview(extractor), images)
            units = training_units(images, split_overview(described)[0], codes, units)
            self._fit_described(extractor, described, y, units)
            if self.patches:
                self.telling_textons_ = TellingTextons().fit(extractor, images, codes)
        self.value_range_ = value_range
        return self

    def _fit_described(
        self, extractor: Extractor, described: FeatureSet, y: ArrayLike, units: Int64
    ) -> Self:
        """The rest of `fit`, from features `with_overview`. `evaluate` shares them among splits."""
        features, overviews = split_overview(described)
        classifier = make_recipe(self.method, self.classifier, self.settings).classifier
        held_out = classifier.fit(features, y, units).held_out_scores_
        codes = encode_labels(y, len(features))[1]
        lead = _training_lead(classifier, features, codes)
        self.calibration_ = Calibration().fit(held_out, codes, lead)
        self.familiarity_ = Familiarity().fit(features, codes, units, held_out)
        self.overview_limits_ = OverviewLimits().fit(overviews, codes)
        self.extractor_, self.classifier_ = extractor, classifier
        self.value_range_ = self.telling_textons_ = None
        self.settings_ = full_settings(self.method, classifier, self.settings or {})
        self.class_sizes_ = np.bincount(codes)
        chances = self.calibration_.probabilities(held_out)
        self.suspect_labels_ = suspect_labels(chances, codes, classifier.labels_)
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        """Give each image a label.

        Parameters
        ----------
        X : list of images, Dataset or data frame
            The images, in any form that the class takes.

        Returns
        -------
        array of shape (images,)
            The class with the highest score.

        Raises
        ------
        ImageError
            For the first image that cannot be used.
        """
        with run_with():
            best = [each.scores.argmax() for each in until_error(self._decide(X, False))]
        return np.asarray(self.classes_[best])

    def predict_proba(self, X: Any) -> Float64:
        """Give each image a probability for every class, calibrated on held-out training images.

        Parameters
        ----------
        X : list of images, Dataset or data frame
            The images, in any form that the class takes.

        Returns
        -------
        float64 array of shape (images, classes)
            Each row sums to 1. It fades to equal values for an image that resembles no class.
        """
        return np.array([each.chances for each in until_error(self._decide(X, True))])

    def class_scores(self, X: Any) -> Float64:
        """Give each image the classifier's own score for every class.

        Parameters
        ----------
        X : list of images, Dataset or data frame
            The images, in any form that the class takes.

        Returns
        -------
        float64 array of shape (images, classes)
            A higher score means closer.
        """
        with run_with():
            return np.array([each.scores for each in until_error(self._decide(X, False))])

    def predictions(
        self, X: Any, *, flag_unfamiliar: bool = True
    ) -> Iterator[Prediction | ImageError]:
        """Classify images in order, and carry on past those that cannot be used.

        Parameters
        ----------
        X : list of images, Dataset or data frame
            The images, in any form that the class takes.
        flag_unfamiliar : bool
            If False, every image is taken to belong to one of the classes: none is flagged, and
            confidence does not fade.

        Returns
        -------
        iterator of Prediction or ImageError
            Each image's prediction, or its error.
        """
        decisions = self._decide(X, flag_unfamiliar)
        return (each if isinstance(each, ImageError) else each.prediction for each in decisions)

    def features(self, image: ImageSource) -> FeatureSet:
        """Return the features that the classifier is given for one image, with a row a view."""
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
        counts = {len(self.classes_), len(self.class_sizes_)}
        if self.overview_limits_ is not None:
            counts.add(len(self.overview_limits_.means_))
        if len(counts) != 1:
            raise ValueError("its parts do not have the same classes")

    def _decide(self, X: Any, doubting: bool) -> Iterator[_Decision | ImageError]:
        check_is_fitted(self)
        work, images = partial(self._decide_pictures, doubting), image_list(X)
        with run_with(self.n_jobs, self.progress, self.device):
            return map_batches(work, images, "Classifying", self.classifier_.ignores_batches)

    def _decide_pictures(
        self, doubting: bool, pictures: list[Picture], _: list[int]
    ) -> list[_Decision | ImageError]:
        extractor = with_overview(self.extractor_) if doubting else self.extractor_
        found = describe(extractor, in_range(self.value_range_, self.extractor_, pictures))
        return skipping_errors(partial(self._decide_features, doubting), found)

    def _decide_features(self, doubting: bool, rows: list[Features]) -> Iterator[_Decision]:
        features = FeatureSet.stack(self.classifier_.blocks_ + (OVERVIEW,) * doubting, rows)
        if doubting:
            features, overviews = split_overview(features)
        scores = self.classifier_.class_scores(features)
        best, strangeness = scores.argmax(axis=1), np.full(len(scores), -np.inf)
        if doubting:
            strangeness = self.familiarity_.strangeness(features, scores)
        if doubting and self.overview_limits_ is not None:
            strangeness = np.maximum(
                strangeness, self.overview_limits_.strangeness(overviews, best)
            )
        chances = self.calibration_.probabilities(scores, strangeness)
        labels = [self.classifier_.labels_[code] for code in best]
        predictions = map(Prediction, labels, chances.max(1).tolist(), (strangeness > 0).tolist())
        return map(_Decision, scores, chances, predictions)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array, tags.input_tags.string = False, True
        return tags


def load_model(path: PathLike) -> TextureClassifier:
    """Read a saved model. Nothing in the file is run. Raises `ModelFileError`."""
    return load_stage(path, TextureClassifier)


def _training_lead(classifier: Classifier, features: FeatureSet, codes: Int64) -> float:
    """How far above the other classes a training image's own class scores, on a sample."""
    sample = slice(None, None, -(-len(codes) // 50))
    scores = classifier.class_scores(features[sample])
    lead = scores[np.arange(len(scores)), codes[sample]] - scores.mean(axis=1)
    return float(lead.mean() * scores.shape[1] / (scores.shape[1] - 1))
