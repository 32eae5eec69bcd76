"""Images to labels."""

from collections.abc import Iterator
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from textons._core.blocks import FeatureSet
from textons._core.errors import ImageError
from textons._core.parallel import running, spread, stream
from textons._core.stage import Stage, fitted, unstored
from textons._core.types import Float64, Int64, PathLike, Seed
from textons.classifiers import Classifier
from textons.classifiers.base import encode_groups, encode_labels
from textons.classifiers.calibration import Calibration
from textons.classifiers.familiarity import Familiarity
from textons.features import Extractor
from textons.io.picture import ImageSource, check_images, check_readable, open_picture
from textons.models.extraction import training_features
from textons.models.recipe import make_recipe
from textons.models.storage import load_stage, save_stage
from textons.models.telling_textons import TellingTextons


class Prediction(NamedTuple):
    """An image's most probable label, that probability, and whether it resembles no class."""

    label: Any
    confidence: float
    unfamiliar: bool


class TextureClassifier(ClassifierMixin, Stage):  # type: ignore[misc]
    """A scikit-learn classifier of images, given as paths, arrays or `Masked`, of any sizes.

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
        Threads; by default every core.
    progress
        Whether to show progress bars; by default not.
    """

    method: str | Extractor = "auto"
    classifier: str | Classifier | None = None
    settings: dict[str, Any] | None = None
    seed: Seed = 0
    n_jobs: int | None = unstored(None)
    progress: bool | None = unstored(None)

    extractor_: Extractor = fitted()
    classifier_: Classifier = fitted()
    calibration_: Calibration = fitted()
    familiarity_: Familiarity = fitted()
    telling_textons_: TellingTextons = fitted()
    class_sizes_: Int64 = fitted("classes")

    @property
    def classes_(self) -> NDArray[Any]:
        """The labels, in the order of the columns of `predict_proba`."""
        return self.classifier_.classes_

    def fit(self, X: Any, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Learn from images and labels. `groups` names the specimen or person that each shows."""
        self.check_parameters()
        images = check_images(X)
        codes = encode_labels(y, len(images))[1]
        units = encode_groups(groups, len(images))
        extractor, classifier = make_recipe(self.method, self.classifier, self.settings)
        with running(self.n_jobs, self.progress):
            check_readable(images, extractor.minimum_side)
            features = training_features(extractor.fit(images, codes, self.seed), images)
            classifier.fit(features, y, units)
            lead = _training_lead(classifier, features, codes)
            self.calibration_ = Calibration().fit(classifier.held_out_scores_, codes, lead)
            self.familiarity_ = Familiarity().fit(features, codes, units)
            self.telling_textons_ = TellingTextons().fit(extractor, images, codes)
        self.extractor_, self.classifier_ = extractor, classifier
        self.class_sizes_ = np.bincount(codes)
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        """Each image's label."""
        best = self.class_scores(X).argmax(axis=1)
        return np.asarray(self.classes_[best])

    def predict_proba(self, X: Any) -> Float64:
        """`(images, classes)` probabilities, calibrated on held-out training images."""
        scores = self.class_scores(X)
        return self.calibration_.probabilities(scores)

    def class_scores(self, X: Any) -> Float64:
        """`(images, classes)` scores, higher meaning closer."""
        check_is_fitted(self)

        def score(image: ImageSource) -> Float64:
            return self.classifier_.class_scores(self.features(image))

        with running(self.n_jobs, self.progress):
            return np.concatenate(spread(score, check_images(X), "Classifying"))

    def predictions(self, X: Any) -> Iterator[Prediction | ImageError]:
        """Yield each image's `Prediction` in order, or its error, which does not stop the rest."""
        check_is_fitted(self)
        with running(self.n_jobs, self.progress):
            return stream(self._prediction, check_images(X), "Classifying")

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
        if len(self.class_sizes_) != len(self.classes_):
            raise ValueError("the class sizes do not match the classes")

    def _prediction(self, image: ImageSource) -> Prediction | ImageError:
        try:
            features = self.features(image)
        except ImageError as error:
            return error
        scores = self.classifier_.class_scores(features)
        best = int(scores.argmax())
        confidence = float(self.calibration_.probabilities(scores)[0, best])
        unfamiliar = bool(self.familiarity_.unfamiliar(features)[0])
        return Prediction(self.classifier_.labels_[best], confidence, unfamiliar)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array, tags.input_tags.string = False, True
        return tags


def load(path: PathLike) -> TextureClassifier:
    """Read a saved model. Nothing in the file is run. Raises `ModelFileError`."""
    return load_stage(path, TextureClassifier)


def _training_lead(classifier: Classifier, features: FeatureSet, codes: Int64) -> float:
    """How far above the other classes a training image's own class scores, on a sample."""
    sample = slice(None, None, -(-len(codes) // 50))
    scores = classifier.class_scores(features[sample])
    lead = scores[np.arange(len(scores)), codes[sample]] - scores.mean(axis=1)
    return float(lead.mean() * scores.shape[1] / (scores.shape[1] - 1))
