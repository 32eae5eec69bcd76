"""Seeds from a trained model, which classifies overlapping windows of the whole image."""

from dataclasses import replace
from itertools import product

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import maximum_filter, minimum_filter
from sklearn.utils.validation import check_is_fitted

from textons._core.errors import ImageError
from textons._core.parallel import spread
from textons._core.types import Int64, Window
from textons.io.picture import PictureReader
from textons.io.windows import cut_into_tiles
from textons.models.classifier import TextureClassifier
from textons.models.value_range import require_range

_SIDES = (48, 64, 96, 128, 192)
# Each side is tried on a grid of this many windows each way.
_TRIALS = 5
# Small windows find small regions, which is worth this much of the model's confidence.
_SLACK = 0.03
_MANY_WINDOWS = 1000
_SURVEY_SIDE = 512


class ModelSeeds:
    """Each window's class holds around its centre, where the windows beside it mostly agree.

    `side` is the windows' width; by default the smallest at which the model is about as
    confident as at any. Only the classes that are found are listed.
    """

    def __init__(self, reader: PictureReader, model: TextureClassifier, side: int | None) -> None:
        check_is_fitted(model)
        self._reader, self._model = reader, model
        smallest = model.extractor_.minimum_side
        if min(reader.shape) < smallest or (side or smallest) < smallest:
            raise ImageError(
                f"{reader.name}: this model needs an image and a window of at least "
                f"{smallest}x{smallest} pixels"
            )
        self._require_range()
        self.side = min(side or self._chosen_side(smallest), *reader.shape)
        tops, lefts = (self._starts(length) for length in reader.shape)
        grid = self._classes(tops, lefts)
        if not grid.any():
            raise ImageError(
                f"{reader.name}: no window of {self.side} pixels lies mostly inside the mask; "
                "give a smaller window"
            )
        grid = _agreed(grid)
        self.values: list[int] = np.unique(grid[grid > 0]).tolist()
        self.names = [str(model.classes_[value - 1]) for value in self.values]
        # The last row and column stand for the pixels that are near no centre.
        self._grid = np.pad(np.searchsorted([0, *self.values], grid), (0, 1)).astype(np.int16)
        self._owners = [self._nearest(tops, reader.shape[0]), self._nearest(lefts, reader.shape[1])]

    def read(self, window: Window) -> NDArray[np.int16]:
        return self._grid[self._owners[0][window[0]]][:, self._owners[1][window[1]]]

    def _require_range(self) -> None:
        """Judge the image's range by its brightest part, since any one window may be dark."""
        windows = cut_into_tiles(self._reader.shape, _SURVEY_SIDE)
        parts = map(self._reader.read, windows[:: len(windows) // _TRIALS**2 + 1])
        brightest = max(parts, key=lambda part: float(part.pixels.max()))
        require_range(self._model.value_range_, self._model.extractor_, brightest)

    def _classes(self, tops: Int64, lefts: Int64) -> Int64:
        """Each window's class from 1, or 0.

        In a large image every second window each way is classified first, which still covers it.
        One between them is classified only if those around it disagree.
        """
        grid = np.full((len(tops), len(lefts)), -1)

        def classify_where(wanted: NDArray[np.bool_]) -> None:
            corners = [(tops[row], lefts[column]) for row, column in np.argwhere(wanted)]
            grid[wanted] = [label for label, _ in self._classify(corners, self.side, "Classifying")]

        if grid.size > _MANY_WINDOWS:
            down, across = (np.arange(count) % 2 == 0 for count in grid.shape)
            down[-1] = across[-1] = True
            classify_where(first := np.outer(down, across))
            highest = maximum_filter(grid, 3)
            lowest = minimum_filter(np.where(first, grid, grid.max()), 3)
            np.copyto(grid, highest, where=~first & (lowest == highest) & (highest > 0))
        classify_where(grid < 0)
        return grid

    def _starts(self, length: int) -> Int64:
        """Where windows start, each overlapping the last by at least a half."""
        count = -(-2 * (length - self.side) // self.side) + 1
        return np.linspace(0, length - self.side, count).round().astype(np.int64)

    def _nearest(self, starts: Int64, length: int) -> Int64:
        """For each row or column, the window whose central quarter it lies in, or -1."""
        owners = np.full(length, -1)
        for index, start in enumerate(starts):
            owners[start + 3 * self.side // 8 : start + 5 * self.side // 8] = index
        return owners

    def _chosen_side(self, smallest: int) -> int:
        shape = self._reader.shape
        sides = [side for side in _SIDES if smallest <= side <= min(shape) / 3]
        if not sides:
            return max(smallest, min(_SIDES[0], min(shape) // 2))

        def confidence(side: int) -> float:
            tops, lefts = (np.linspace(0, length - side, _TRIALS).astype(int) for length in shape)
            found = self._classify(list(product(tops, lefts)), side, None)
            return float(np.mean([chance for label, chance in found if label] or 0))

        means = np.array([confidence(side) for side in sides])
        return sides[int(np.argmax(means >= means.max() - _SLACK))]

    def _classify(
        self, corners: list[tuple[int, int]], side: int, title: str | None
    ) -> list[tuple[int, float]]:
        """Each window's class from 1 and its probability, or zeros if it is mostly masked."""

        def classify(corner: tuple[int, int]) -> tuple[int, float]:
            top, left = corner
            picture = self._reader.read((slice(top, top + side), slice(left, left + side)))
            if picture.mask is not None:
                centre = picture.mask[side // 2, side // 2]
                if not centre or picture.mask.mean() < 0.5:
                    return 0, 0.0
            try:
                scores = self._model.class_scores([replace(picture, storage=None)])
            except ImageError:
                if picture.mask is None:
                    raise
                # The mask is too ragged here for the model's method.
                return 0, 0.0
            # A small window is unlike the training images, yet must take one of their classes.
            (chances,) = self._model.calibration_.probabilities(scores)
            return int(chances.argmax()) + 1, float(chances.max())

        return spread(classify, corners, title)


def _agreed(grid: Int64) -> Int64:
    """Clear the windows that straddle a boundary or stand alone.

    A class that has a third of some 3x3 neighbourhood is kept, where it is best supported.
    """

    def around(marked: NDArray[np.bool_]) -> NDArray[np.float32]:
        sums = cv2.boxFilter(marked.astype(np.float32), -1, (3, 3), normalize=False)
        return np.asarray(sums, np.float32)

    voters = np.maximum(around(grid > 0), 1)
    kept = np.zeros_like(grid)
    for label in np.unique(grid[grid > 0]):
        support = (grid == label) * around(grid == label) / voters
        if support.max() > 0.3:
            kept[support >= min(support.max(), 0.75)] = label
    return kept if kept.any() else grid
