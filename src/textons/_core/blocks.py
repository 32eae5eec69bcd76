"""Features as named blocks, each with its own distance."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, TypeAlias

import numpy as np

from textons._core.errors import ParameterError
from textons._core.stage import Stage
from textons._core.types import Count, Float32, Int64, NonNegative

#: One image's `(views, size)` array for each block. All have the same number of views.
Features: TypeAlias = Sequence[Float32]


def as_row(features: Features) -> Float32:
    """Views averaged and blocks side by side."""
    return np.concatenate([views.mean(axis=0) for views in features])


class Distance(Stage):
    """The base of distances, which say how two rows of a block are compared.

    A subclass gives `pairwise`.

    Attributes
    ----------
    histogram : bool
        Whether rows are histograms, which are never negative and may be square-rooted.
    vector : bool
        Whether each column means the same in every row, as linear classifiers need.

    Examples
    --------
    >>> from textons.classifiers import Manhattan
    >>> rows = np.array([[0, 0], [1, 2]], np.float32)
    >>> Manhattan().pairwise(rows, rows).tolist()
    [[0.0, 3.0], [3.0, 0.0]]
    """

    #: Whether rows are histograms, which are never negative and may be square-rooted.
    histogram: ClassVar[bool] = False
    #: Whether each column means the same in every row, as linear classifiers need.
    vector: ClassVar[bool] = True

    def pairwise(self, queries: Float32, references: Float32) -> Float32:
        """Measure the distance from every query to every reference.

        Parameters
        ----------
        queries, references : float32 array of shape (rows, size)
            C-ordered rows of one length.

        Returns
        -------
        float32 array of shape (queries, references)
            The distances.
        """
        raise NotImplementedError

    def adapted(self, rows: Float32) -> "Distance":
        """Return this distance with any statistics that it needs taken from the training rows."""
        return self

    def scaled(self, rows: Float32) -> Float32:
        """The rows in the units in which they are compared."""
        return rows


class Block(Stage, tag="block"):
    """A run of feature columns, with its name, its distance and its weight.

    Parameters
    ----------
    name : str
        The start of each column's name.
    size : int
        The number of columns.
    distance : Distance
        How two rows are compared.
    weight : float
        How much the block counts in a classifier.
    raised_weights : tuple of float
        Weights that a classifier may use instead, if the training set shows a clear gain.
    columns : tuple of str, optional
        The columns' names. By default they are numbered.

    Examples
    --------
    >>> from textons.classifiers import ChiSquare
    >>> Block("edges", 2, ChiSquare()).column_names()
    ['edges_0', 'edges_1']
    """

    name: str
    size: Count
    distance: Distance
    weight: NonNegative = 1.0
    raised_weights: tuple[NonNegative, ...] = ()
    columns: tuple[str, ...] | None = None

    def column_names(self) -> list[str]:
        """A stable name for each column."""
        return [f"{self.name}_{column}" for column in self.columns or range(self.size)]

    def as_vectors(self, rows: Float32, root: bool = True) -> Float32:
        """The rows as a linear classifier takes them: histograms square-rooted if `root`."""
        if not self.distance.vector:
            raise ParameterError(
                f"{self.name} features can only be compared by distance: "
                "use the nearest or svm classifier"
            )
        return np.sqrt(rows) if root and self.distance.histogram else self.distance.scaled(rows)


@dataclass(frozen=True, eq=False)
class FeatureSet:
    """The features of several images: for each block, one row for each view of each image.

    Parameters
    ----------
    blocks : tuple of Block
        What the columns are.
    values : tuple of float32 arrays of shape (rows, size)
        One array a block. The rows of an image are adjacent.
    views : int64 array of shape (images,)
        How many rows each image has.

    Examples
    --------
    >>> from textons.classifiers import ChiSquare
    >>> from textons.features import Block
    >>> images = [[np.ones((3, 2), np.float32)], [np.ones((1, 2), np.float32)]]
    >>> features = FeatureSet.stack([Block("edges", 2, ChiSquare())], images)
    >>> len(features), features.values[0].shape, features.owners.tolist()
    (2, (4, 2), [0, 0, 0, 1])
    """

    blocks: tuple[Block, ...]
    values: tuple[Float32, ...]
    views: Int64

    @classmethod
    def stack(
        cls, blocks: Sequence[Block], images: Iterable[Features], count: int | None = None
    ) -> "FeatureSet":
        """Join what an extractor returned for each image.

        Given their `count`, the images are read one at a time, and so are never held twice.
        """
        if count is None:
            images = list(images)
            count = len(images)
        values: list[Float32] = []
        views, end = np.zeros(count, np.int64), 0
        for image, features in enumerate(images):
            start, end = end, end + len(features[0])
            views[image] = end - start
            # Room for the rest, if they have as many views as this one.
            room = start + (count - image) * (end - start)
            values = values or [np.empty((room, rows.shape[1]), np.float32) for rows in features]
            for block, rows in zip(values, features, strict=True):
                if end > len(block):
                    block.resize((room, block.shape[1]), refcheck=False)
                block[start:end] = rows
        return cls(tuple(blocks), tuple(block[:end] for block in values), views)

    def __len__(self) -> int:
        return len(self.views)

    def __getitem__(self, images: Any) -> "FeatureSet":
        """The images at a slice, mask or array of indices."""
        views = self.views[images]
        rows = np.arange(views.sum()) + np.repeat(
            self.starts[images] - (views.cumsum() - views), views
        )
        return FeatureSet(self.blocks, tuple(values[rows] for values in self.values), views)

    @cached_property
    def starts(self) -> Int64:
        """The index of each image's first row."""
        return np.asarray(self.views.cumsum() - self.views)

    @cached_property
    def owners(self) -> Int64:
        """The index of the image that each row belongs to."""
        return np.repeat(np.arange(len(self)), self.views)

    def adapted(self) -> "FeatureSet":
        """Return the same features, with each block's distance adapted to the block's rows."""
        parts = zip(self.blocks, self.values, strict=True)
        blocks = (replace(block, distance=block.distance.adapted(rows)) for block, rows in parts)
        return replace(self, blocks=tuple(blocks))

    def block(self, index: int) -> "FeatureSet":
        """Return the features of one block, by its index."""
        return FeatureSet((self.blocks[index],), (self.values[index],), self.views)

    def pooled(self) -> "FeatureSet":
        """One row for each image: the mean of its views."""
        values = tuple(map(self.image_means, self.values))
        return FeatureSet(self.blocks, values, np.ones_like(self.views))

    def image_means(self, rows: Any) -> Any:
        """Average a `(rows, k)` array over each image's views."""
        if len(rows) == len(self):
            return rows
        return np.array([views.mean(axis=0) for views in np.split(rows, self.starts[1:])])
