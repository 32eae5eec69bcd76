"""What a classifier is."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, check_non_negative, validate_data

from textons._core.blocks import Block, FeatureSet
from textons._core.errors import DataError
from textons._core.parallel import run_with
from textons._core.stage import Stage, fitted
from textons._core.types import Bools, Float32, Float64, Int64
from textons.classifiers.balance import (
    EVEN_SIZES,
    FEW_IMAGES,
    class_sizes,
    level_balance,
    offset_balance,
)
from textons.classifiers.distances import ChiSquare


class Classifier(ClassifierMixin, Stage):  # type: ignore[misc]
    """The base of classifiers: a scikit-learn classifier of features.

    It takes a `FeatureSet`, or a matrix with a histogram in each row. Every view of a training
    image is a sample, and a query's scores are averaged over its views. When the classes differ in
    size, all scores are rescaled so that each class has an equal chance. A subclass gives `learn`
    and `score_rows`.

    Attributes
    ----------
    labels_ : list
        The classes, sorted.
    blocks_ : tuple of Block
        The blocks that it was fitted on.
    held_out_scores_ : float64 array of shape (images, classes)
        Each training image's scores from a fit without it or its group, and NaN where no such fit
        knew its class.
    balance_ : float64 array of shape (2, classes) or None
        A gain and an offset for each class's score, or None if the classes are even.

    Examples
    --------
    >>> from textons.classifiers import NearestNeighbour
    >>> X, y = [[9, 1], [8, 2], [7, 3], [3, 7], [2, 8], [1, 9]], ["oak"] * 3 + ["elm"] * 3
    >>> NearestNeighbour().fit(X, y).held_out_scores_.shape
    (6, 2)
    """

    labels_: list[bool | int | float | str] = fitted()
    blocks_: tuple[Block, ...] = fitted()
    #: A gain and an offset for each class's score, or None if the classes are even.
    balance_: Float64 | None = fitted("2 classes")

    @property
    def classes_(self) -> NDArray[Any]:
        """The labels, in the order of the columns of `class_scores`."""
        return np.array(self.labels_)

    @property
    def ignores_batches(self) -> bool:
        """Whether an image's scores are the same, to the bit, whatever is scored along with it."""
        return False

    def fit(self, X: FeatureSet | ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Learn from features and labels.

        Parameters
        ----------
        X : FeatureSet or array of shape (images, bins)
            The features, or one histogram an image.
        y : array of shape (images,)
            The labels, of at least two classes.
        groups : array of shape (images,), optional
            The specimen or person that each image shows. A group is always held out together.

        Returns
        -------
        Classifier
            This classifier, fitted.
        """
        self.check_parameters()
        if not isinstance(X, FeatureSet):
            rows, y = validate_data(self, X, y, dtype=np.float32, order="C")
            X = self._histograms(rows)
        classes, codes = encode_labels(y, len(X))
        units = encode_groups(groups, len(X))
        X = X.adapted()
        self.labels_, self.blocks_, self.balance_ = classes.tolist(), X.blocks, None
        counts = groups_per_class(codes, units)
        sizes = class_sizes(codes, counts)
        with run_with():
            scores = self.learn(X, codes, units)
            scores[(counts[codes] < 2) | ~np.isfinite(scores).all(axis=1)] = np.nan
            self.held_out_scores_ = scores
            if sizes.max() > EVEN_SIZES * sizes.min():
                self.balance_ = self.find_balance(X, codes, units, sizes)
        self.held_out_scores_ = self._balanced(scores)
        return self

    def class_scores(self, X: FeatureSet | ArrayLike) -> Float64:
        """`(images, classes)` scores, higher meaning closer."""
        check_is_fitted(self, "labels_")
        if not isinstance(X, FeatureSet):
            X = self._histograms(validate_data(self, X, dtype=np.float32, order="C", reset=False))
        if [rows.shape[1] for rows in X.values] != [block.size for block in self.blocks_]:
            raise DataError("these features are not of the kind that the classifier was fitted on")
        with run_with():
            return self._balanced(np.asarray(X.image_means(self.score_rows(X)), np.float64))

    def predict(self, X: FeatureSet | ArrayLike) -> NDArray[Any]:
        """The class with the highest score."""
        best = self.class_scores(X).argmax(axis=1)
        return np.asarray(self.classes_[best])

    def learn(self, features: FeatureSet, codes: Int64, groups: Int64) -> Float64:
        """Fit to class and group numbers, one an image, and return the held-out scores."""
        raise NotImplementedError

    def score_rows(self, features: FeatureSet) -> Float32 | Float64:
        """`(rows, classes)` scores for every view, or already one row an image."""
        raise NotImplementedError

    def find_balance(
        self, features: FeatureSet, codes: Int64, groups: Int64, sizes: Float64
    ) -> Float64 | None:
        """Compute `balance_` for classes of uneven `sizes`, from the unbalanced held-out scores."""
        if self._untested(codes).any():
            return self._level_balance(features, codes, sizes)
        return offset_balance(self.held_out_scores_, codes, sizes)

    def _level_balance(self, features: FeatureSet, codes: Int64, sizes: Float64) -> Float64 | None:
        untested = self._untested(codes)
        if untested.all():
            return None
        small = np.flatnonzero((sizes <= FEW_IMAGES) & (sizes < sizes.max()))
        trained = {
            code: self.class_scores(features[codes == code]).mean(axis=0)
            for code in np.union1d(small, codes[untested]).tolist()
        }
        return level_balance(self.held_out_scores_, trained, codes, sizes)

    def _untested(self, codes: Int64) -> Bools:
        """Mark the images of the classes that have no held-out scores."""
        return ~np.isin(codes, codes[np.isfinite(self.held_out_scores_).all(axis=1)])

    def _balanced(self, scores: Float64) -> Float64:
        return scores if self.balance_ is None else scores * self.balance_[0] + self.balance_[1]

    def _histograms(self, rows: Float32) -> FeatureSet:
        check_non_negative(rows, type(self).__name__)
        block = Block("histogram", rows.shape[1], ChiSquare())
        return FeatureSet((block,), (rows,), np.ones(len(rows), np.int64))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = True
        return tags


class SampleClassifier(Classifier):
    """A classifier that keeps training rows, sorted by class, to measure distances to."""

    samples_: list[Float32] = fitted()
    counts_: Int64 = fitted("classes")

    def keep(self, features: FeatureSet, codes: Int64, rows: Int64) -> None:
        """Store these rows, which are already in the order of their classes."""
        self.samples_ = [values[rows] for values in features.values]
        self.counts_ = np.bincount(codes[features.owners[rows]], minlength=len(self.labels_))

    def check_state(self) -> None:
        shapes = [(self.counts_.sum(), block.size) for block in self.blocks_]
        if (
            len(self.counts_) != len(self.labels_)
            or self.counts_.min() < 1
            or [samples.shape for samples in self.samples_] != shapes
        ):
            raise ValueError("the stored samples do not match the classes and features")


def encode_labels(y: ArrayLike, count: int) -> tuple[NDArray[Any], Int64]:
    """The sorted classes and each label's number, for `count` images of at least two classes."""
    labels = np.asarray(y)
    if labels.shape != (count,):
        raise DataError(f"{count} images need as many labels, not an array of {labels.shape}")
    require_labels(y)
    # Few images a class are normal here, though scikit-learn would warn of a regression target.
    if labels.dtype.kind not in "Uiub":
        check_classification_targets(labels[:20])
    classes, codes = np.unique(labels, return_inverse=True)
    if len(classes) < 2:
        raise DataError(f"only one class was found ({classes[0]}): add images of at least one more")
    return classes, codes


def require_labels(y: ArrayLike) -> None:
    """Raise `DataError` if a label is None, NaN, pandas' NA or NaT, or blank text."""
    for index, label in enumerate(np.asarray(y, object).ravel()):
        # Missing values are not equal to themselves.
        if label is None or str(label == label) != "True" or not str(label).strip():
            raise DataError(
                f"the label of image {index} is empty ({label!r}); fill it in or leave it out"
            )


def encode_groups(groups: ArrayLike | None, count: int) -> Int64:
    """Each image's group number. Without groups, every image is one of its own."""
    if groups is None:
        return np.arange(count)
    if np.shape(groups) != (count,):
        raise DataError(f"{count} images need as many groups")
    return np.unique(groups, return_inverse=True)[1]


def groups_per_class(codes: Int64, groups: Int64) -> Int64:
    """How many distinct groups have an image of each class."""
    return np.bincount(np.unique([codes, groups], axis=1)[0])


def group_rows(groups: Int64) -> list[Int64]:
    """Return an array of the indices of each distinct value, in the order of the values."""
    order = np.argsort(groups, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(groups[order])) + 1)
