"""What a feature extractor is, and how several are joined."""

from collections.abc import Iterator, Sequence
from typing import Self

import numpy as np

from textons._backends import CPU, Backend, is_portable, portable
from textons._core.blocks import Block, Features, as_row
from textons._core.errors import ImageError
from textons._core.parallel import spread
from textons._core.stage import Stage, fit_only, fitted
from textons._core.types import Float32, Int64
from textons.io.picture import ImageSource, Picture


class Extractor(Stage):
    """Turns a picture into blocks of features. A subclass gives `blocks` and `extract`."""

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

    def vector(self, picture: Picture) -> Float32:
        """The features as one row: views averaged, blocks side by side."""
        return as_row(self.extract(picture))

    def column_names(self) -> list[str]:
        """A name for each value of `vector`."""
        return [name for block in self.blocks for name in block.column_names()]

    @classmethod
    def extract_each(cls, fits: Sequence[Self], picture: Picture) -> list[Features]:
        """Features under several fits of the same parameters and seed, which may share work."""
        if not fits[0].learns:
            return [fits[0].extract(picture)] * len(fits)
        return [fit.extract(picture) for fit in fits]

    @classmethod
    def extract_batch(
        cls, fits: Sequence[Self], pictures: Sequence[Picture], backend: Backend
    ) -> list[list[Features] | ImageError]:
        """Each picture's `extract_each`, or its error; on the backend if the stages can use it."""
        if backend != CPU and is_portable(fits[0]):
            return cls._extract_on_device(fits, pictures, backend)

        def extract_one(picture: Picture) -> list[Features] | ImageError:
            try:
                return cls.extract_each(fits, picture) if fits[1:] else [fits[0].extract(picture)]
            except ImageError as error:
                return error

        return spread(extract_one, pictures)

    @classmethod
    def _extract_on_device(
        cls, fits: Sequence[Self], pictures: Sequence[Picture], backend: Backend
    ) -> list[list[Features] | ImageError]:
        """What `extract_batch` does for a class that is `portable`."""
        raise NotImplementedError


@portable
class Combined(Extractor, tag="combined"):
    """The blocks of several extractors. A part with one view is repeated for the others' views."""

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
        return self.extract_each([self], picture)[0]

    @classmethod
    def extract_each(cls, fits: Sequence[Self], picture: Picture) -> list[Features]:
        return _joined([parts[0].extract_each(parts, picture) for parts in _fits_by_part(fits)])

    @classmethod
    def _extract_on_device(
        cls, fits: Sequence[Self], pictures: Sequence[Picture], backend: Backend
    ) -> list[list[Features] | ImageError]:
        found = [parts[0].extract_batch(parts, pictures, backend) for parts in _fits_by_part(fits)]
        results: list[list[Features] | ImageError] = []
        for by_part in zip(*found, strict=True):
            errors = [part for part in by_part if isinstance(part, ImageError)]
            results.append(errors[0] if errors else _joined(by_part))
        return results


def _fits_by_part(fits: Sequence[Combined]) -> Iterator[tuple[Extractor, ...]]:
    return zip(*(fit.parts_ for fit in fits), strict=True)


def _joined(by_part: Sequence[list[Features]]) -> list[Features]:
    """Each fit's blocks from all the parts, with equally many views."""
    joined = [[rows for part in parts for rows in part] for parts in zip(*by_part, strict=True)]
    views = max(len(rows) for rows in joined[0])
    return [
        [
            rows if len(rows) == views else np.broadcast_to(rows, (views, rows.shape[1]))
            for rows in features
        ]
        for features in joined
    ]
