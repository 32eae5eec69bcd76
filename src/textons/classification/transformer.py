"""Images to vectors."""

from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from textons._core.errors import DataError
from textons._core.parallel import run_with
from textons._core.stage import Stage, fitted, unstored
from textons._core.types import Float32, Int64, PathLike, Seed
from textons._run.runner import map_batches, until_error
from textons._store.storage import save_stage
from textons.classification.classifier import TextureClassifier
from textons.classification.describing import vectors
from textons.classification.inputs import image_list, own_labels
from textons.classification.training import fit_extractor
from textons.classification.value_range import ValueRange
from textons.classifiers.base import require_labels
from textons.features import Extractor
from textons.methods.recipe import make_recipe

# Up to this many, each image may well be a class of its own.
_FEW_IMAGES = 20


class TextureFeatures(TransformerMixin, Stage, tag="texture-features"):  # type: ignore[misc]
    """A scikit-learn transformer that turns each image into one row of features.

    A row holds the blocks side by side, each averaged over the image's views. `X` is as for
    `TextureClassifier`. Fitted without labels, or to the targets of a regression, a method that
    learns textons for each class treats the images as one class. After
    `set_output(transform="pandas")` it returns a data frame with named columns.

    Parameters
    ----------
    method : str or Extractor
        A name that `textons methods` lists, or an extractor of your own.
    settings : dict, optional
        Values for the method's settings.
    seed, n_jobs, progress, device
        As for `TextureClassifier`.

    Attributes
    ----------
    extractor_ : Extractor
        The fitted extractor.

    Examples
    --------
    >>> image = np.random.default_rng(0).random((64, 64))
    >>> features = TextureFeatures("lbp").fit([image])
    >>> features.transform([image, image.T]).shape, features.get_feature_names_out()[0]
    ((2, 54), 'lbp_p8_r1_0')
    """

    method: str | Extractor = "auto"
    settings: dict[str, Any] | None = None
    seed: Seed = 0
    n_jobs: int | None = unstored(None)
    progress: bool | None = unstored(None)
    device: str | None = unstored(None)

    extractor_: Extractor = fitted()
    value_range_: ValueRange | None = fitted()

    @classmethod
    def from_model(cls, model: TextureClassifier) -> Self:
        """The features of a trained model, ready to `transform`."""
        check_is_fitted(model)
        features = cls(**{name: getattr(model, name) for name in cls().get_params()})
        features.extractor_, features.value_range_ = model.extractor_, model.value_range_
        return features

    def fit(self, X: Any, y: ArrayLike | None = None) -> Self:
        """Learn what the method needs, if anything.

        Parameters
        ----------
        X : list of images, Dataset or data frame
            The images, in any form that the class takes.
        y : array of shape (images,), optional
            The labels, for a method that learns textons for each class.

        Returns
        -------
        TextureFeatures
            This transformer, fitted.
        """
        self.check_parameters()
        images = image_list(X)
        codes = _class_codes(own_labels(X) if y is None else y, len(images))
        extractor = make_recipe(self.method, settings=self.settings).extractor
        with run_with(self.n_jobs, self.progress, self.device):
            self.value_range_ = fit_extractor(extractor, images, codes, self.seed)
        self.extractor_ = extractor
        return self

    def transform(self, X: Any) -> Float32:
        """Compute each image's features.

        Parameters
        ----------
        X : list of images, Dataset or data frame
            The images, in any form that the class takes.

        Returns
        -------
        float32 array of shape (images, features)
            `get_feature_names_out` names the columns.

        Raises
        ------
        ImageError
            For the first image that cannot be used.
        """
        check_is_fitted(self)
        work = partial(vectors, self.extractor_, self.value_range_)
        with run_with(self.n_jobs, self.progress, self.device):
            rows = until_error(
                map_batches(lambda few, _: work(few), image_list(X), "Describing images")
            )
            return np.array(list(rows))

    def save(self, path: PathLike) -> None:
        """Write what was learned to one file, which `textons.load` reads."""
        check_is_fitted(self)
        save_stage(self, path)

    def get_feature_names_out(self, input_features: object = None) -> NDArray[np.object_]:
        """The name of each column."""
        check_is_fitted(self)
        return np.array(self.extractor_.column_names(), object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array, tags.input_tags.string = False, True
        return tags


def _class_codes(y: ArrayLike | None, count: int) -> Int64:
    """Each image's class number, or zeros if the targets are no classes."""
    no_classes = np.zeros(count, np.int64)
    if y is None:
        return no_classes
    if np.shape(y)[:1] != (count,):
        raise DataError(f"{count} images need as many labels")
    if np.shape(y)[1:] not in ((), (1,)):
        return no_classes
    labels = np.array(np.ravel(y).tolist())
    if labels.dtype.kind == "f" and (labels % 1 > 0).any():
        return no_classes
    require_labels(y)
    classes, codes = np.unique(labels, return_inverse=True)
    # Whole numbers that seldom recur are counts or measurements.
    is_measured = labels.dtype.kind in "fiu" and count > _FEW_IMAGES and len(classes) > count / 2
    return no_classes if is_measured else codes
