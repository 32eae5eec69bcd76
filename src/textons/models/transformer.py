"""Images to vectors."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from textons._core.errors import DataError
from textons._core.parallel import running
from textons._core.stage import Stage, fitted, unstored
from textons._core.types import Float32, PathLike, Seed
from textons.features import Extractor
from textons.io.picture import check_readable
from textons.models.classifier import TextureClassifier
from textons.models.extraction import check_resources, extract, succeeded, vectors_of
from textons.models.inputs import image_list, own_labels
from textons.models.recipe import make_recipe
from textons.models.storage import save_stage


class TextureFeatures(TransformerMixin, Stage, tag="texture-features"):  # type: ignore[misc]
    """A scikit-learn transformer from images to one row each: views averaged, blocks joined.

    Its parameters and `X` are those of `TextureClassifier`. Fitted without labels, a method that
    learns textons for each class treats the images as one class. After
    `set_output(transform="pandas")` it returns a data frame with named columns.
    """

    method: str | Extractor = "auto"
    settings: dict[str, Any] | None = None
    seed: Seed = 0
    n_jobs: int | None = unstored(None)
    progress: bool | None = unstored(None)
    device: str | None = unstored(None)

    extractor_: Extractor = fitted()

    @classmethod
    def from_model(cls, model: TextureClassifier) -> Self:
        """The features of a trained model, ready to `transform`."""
        check_is_fitted(model)
        features = cls(**{name: getattr(model, name) for name in cls().get_params()})
        features.extractor_ = model.extractor_
        return features

    def fit(self, X: Any, y: ArrayLike | None = None) -> Self:
        """Learn what the method needs, if anything."""
        self.check_parameters()
        images = image_list(X)
        y = own_labels(X) if y is None else y
        labels = np.zeros(len(images)) if y is None else np.asarray(y)
        if labels.shape != (len(images),):
            raise DataError(f"{len(images)} images need as many labels")
        extractor = make_recipe(self.method, settings=self.settings).extractor
        with running(self.n_jobs, self.progress, self.device):
            check_resources(images)
            if extractor.learns:
                check_readable(images, extractor.minimum_side)
            codes = np.unique(labels, return_inverse=True)[1]
            self.extractor_ = extractor.fit(images, codes, self.seed)
        return self

    def transform(self, X: Any) -> Float32:
        """`(images, features)`. Raises `ImageError` for the first image that cannot be used."""
        check_is_fitted(self)
        images, extractor = image_list(X), self.extractor_
        with running(self.n_jobs, self.progress, self.device):
            rows = succeeded(
                extract(lambda few, _: vectors_of(extractor, few), images, "Describing images")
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
