"""What a feature extractor is, and how several are joined."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import Self

import numpy as np

from textons._backends import CPU, Backend, is_portable, portable
from textons._core.blocks import Block, Features, as_row
from textons._core.errors import ImageError
from textons._core.parallel import parallel_map
from textons._core.stage import Stage, fit_only, fitted
from textons._core.types import Float32, Int64
from textons._io.images.picture import ImageSource, Picture
from textons._run.runner import attempt, until_error


class Extractor(Stage):
    """The base of extractors, which turn a picture into blocks of features.

    A subclass gives `blocks` and `extract`. Pass an extractor as the method of a
    `TextureClassifier` or of `TextureFeatures`.

    Examples
    --------
    >>> from textons import TextureFeatures
    >>> from textons.classifiers import Manhattan
    >>> from textons.features import Block
    >>> class Brightness(Extractor, tag="example-mean"):
    ...     blocks = (Block("brightness", 1, Manhattan()),)
    ...
    ...     def extract(self, picture):
    ...         return [picture.grey.mean(keepdims=True)]
    >>> TextureFeatures(Brightness()).fit_transform([np.eye(2)]).tolist()
    [[0.5]]
    """

    @property
    def learns(self) -> bool:
        """Whether it needs training images before it can extract."""
        return False

    @property
    def minimum_side(self) -> int:
        """The shortest side, in pixels, of a picture that it can describe."""
        return 1

    @property
    def blocks(self) -> tuple[Block, ...]:
        """What `extract` returns, once fitted."""
        raise NotImplementedError

    def fit(self, images: Sequence[ImageSource], codes: Int64, seed: int = 0) -> Self:
        """Learn from training images and their class numbers."""
        return self

    def extract(self, picture: Picture) -> Features:
        """A `(views, size)` array for each block. Safe to call from several threads."""
        raise NotImplementedError

    def extract_batch(
        self, pictures: Sequence[Picture], backend: Backend
    ) -> list[Features | ImageError]:
        """Each picture's `extract`, or its error. It runs on the backend if the stages can."""
        if backend != CPU and is_portable(self):
            return self._extract_on_device(pictures, backend)
        return parallel_map(partial(attempt, self.extract), pictures)

    @property
    def exported(self) -> "Extractor":
        """The extractor whose features are exported as columns. It is usually this one."""
        return self

    def vector(self, picture: Picture) -> Float32:
        """The exported features as one row: views averaged, blocks side by side."""
        return as_row(self.exported.extract(picture))

    def column_names(self) -> list[str]:
        """A name for each value of `vector`."""
        return [name for block in self.exported.blocks for name in block.column_names()]

    def _extract_on_device(
        self, pictures: Sequence[Picture], backend: Backend
    ) -> list[Features | ImageError]:
        """What `extract_batch` does for a class that is `portable`."""
        raise NotImplementedError


@portable
class Combined(Extractor, tag="combined"):
    """Joins the blocks of several extractors.

    A part with one view is repeated for the others' views.

    Parameters
    ----------
    parts : tuple of Extractor
        The extractors, in the order of their blocks.

    Attributes
    ----------
    parts_ : list of Extractor
        Their fitted copies.

    Examples
    --------
    >>> from textons import TextureFeatures
    >>> from textons.features import GLCM, LBP
    >>> image = np.random.default_rng(0).random((64, 64))
    >>> TextureFeatures(Combined((LBP(8, 1), GLCM()))).fit_transform([image]).shape
    (1, 36)
    """

    parts: tuple[Extractor, ...] = fit_only()

    parts_: list[Extractor] = fitted()

    @property
    def learns(self) -> bool:
        return any(part.learns for part in self.parts or self.parts_)

    @property
    def minimum_side(self) -> int:
        return max(part.minimum_side for part in self.parts or self.parts_)

    @property
    def blocks(self) -> tuple[Block, ...]:
        return tuple(block for part in self.parts_ for block in part.blocks)

    def fit(self, images: Sequence[ImageSource], codes: Int64, seed: int = 0) -> Self:
        self.parts_ = [part.fresh().fit(images, codes, seed) for part in self.parts]
        return self

    def extract(self, picture: Picture) -> Features:
        return joined_features([part.extract(picture) for part in self.parts_])

    def _extract_on_device(
        self, pictures: Sequence[Picture], backend: Backend
    ) -> list[Features | ImageError]:
        found = zip(*(part.extract_batch(pictures, backend) for part in self.parts_), strict=True)
        return [attempt(joined_features, until_error(by_part)) for by_part in found]


def joined_features(by_part: Iterable[Features]) -> Features:
    """The blocks of all the parts. A block with one view is repeated for the others' views."""
    blocks = [rows for part in by_part for rows in part]
    views = max(map(len, blocks))
    return [
        rows if len(rows) == views else np.broadcast_to(rows, (views, rows.shape[1]))
        for rows in blocks
    ]
