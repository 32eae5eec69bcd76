"""Seeds from a trained model, which classifies overlapping windows of the whole image."""

from itertools import product

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import maximum_filter, minimum_filter
from sklearn.utils.validation import check_is_fitted

from textons._core.types import Bools, Int64, Window
from textons._io.images.picture import Picture, PictureReader
from textons._io.images.windows import cut_into_tiles
from textons.classification.classifier import TextureClassifier
from textons.classification.sliding_window import score_windows, spans
from textons.classification.value_range import require_range

_SIDES = (48, 64, 96, 128, 192)
# Each side is tried on a grid of this many windows each way.
_TRIALS = 5
# Small windows find small regions, which is worth this much of the model's confidence.
_SLACK = 0.03
_MANY_WINDOWS = 1000
_SURVEY_SIDE = 512


class ModelSeeds:
    """Marks the centre of each window with its class, if the windows beside it mostly agree.

    `side` is the windows' width; by default the smallest at which the model is about as
    confident as at any. `values` and `names` list only the classes that are found.
    """

    def __init__(self, reader: PictureReader, model: TextureClassifier, side: int | None) -> None:
        check_is_fitted(model)
        self._reader, self._model = reader, model
        smallest = model.extractor_.minimum_side
        if min(reader.shape) < smallest or (side or smallest) < smallest:
            reader.refuse(
                f"this model needs an image and a window of at least {smallest}x{smallest} pixels"
            )
        self._require_range()
        self.side = min(side or self._chosen_side(smallest), *reader.shape)
        down, across = (spans(length, self.side) for length in reader.shape)
        grid = self._classes(down, across)
        if not grid.any():
            reader.refuse(
                f"no window of {self.side} pixels lies mostly inside the mask; "
                "give a smaller window"
            )
        grid = _agreed(grid)
        self.values: list[int] = np.unique(grid[grid > 0]).tolist()
        self.names = [str(model.classes_[value - 1]) for value in self.values]
        # The last row and column stand for the pixels that are near no centre.
        self._grid = np.pad(np.searchsorted([0, *self.values], grid), (0, 1)).astype(np.int16)
        self._owners = self._nearest(down), self._nearest(across)

    def read(self, window: Window) -> NDArray[np.int16]:
        """Each pixel's class, numbered from 1 in the order of `values`, or 0."""
        return self._grid[self._owners[0][window[0]]][:, self._owners[1][window[1]]]

    def _require_range(self) -> None:
        """Judge the image's range by its brightest part, since any one window may be dark."""
        tiles = cut_into_tiles(self._reader.shape, _SURVEY_SIDE)
        parts = map(self._reader.read, tiles[:: len(tiles) // _TRIALS**2 + 1])
        brightest = max(parts, key=lambda part: float(part.pixels.max()))
        require_range(self._model.value_range_, self._model.extractor_, brightest)

    def _classes(self, down: list[slice], across: list[slice]) -> Int64:
        """Each window's class from 1, or 0.

        In a large image every second window each way is classified first, which still covers it.
        One between them is classified only if those around it disagree.
        """
        grid = np.full((len(down), len(across)), -1)

        def classify_where(wanted: Bools) -> None:
            windows = [(down[row], across[column]) for row, column in np.argwhere(wanted)]
            scores = score_windows(self._model, self._read_if_inside, windows, "Classifying")
            grid[wanted] = np.where(np.isnan(scores[:, 0]), 0, scores.argmax(axis=1) + 1)

        if grid.size > _MANY_WINDOWS:
            rows, columns = (np.arange(count) % 2 == 0 for count in grid.shape)
            rows[-1] = columns[-1] = True
            classify_where(first := np.outer(rows, columns))
            highest = maximum_filter(grid, 3)
            lowest = minimum_filter(np.where(first, grid, grid.max()), 3)
            np.copyto(grid, highest, where=~first & (lowest == highest) & (highest > 0))
        classify_where(grid < 0)
        return grid

    def _nearest(self, slices: list[slice]) -> Int64:
        """For each row or column, the slice whose central quarter it lies in, or -1."""
        owners = np.full(slices[-1].stop, -1)
        for index, span in enumerate(slices):
            owners[span][3 * self.side // 8 : 5 * self.side // 8] = index
        return owners

    def _chosen_side(self, smallest: int) -> int:
        shape = self._reader.shape
        sides = [side for side in _SIDES if smallest <= side <= min(shape) / 3]
        if not sides:
            return max(smallest, min(_SIDES[0], min(shape) // 2))
        means = np.array([self._mean_confidence(side) for side in sides])
        return sides[int(np.argmax(means >= means.max() - _SLACK))]

    def _mean_confidence(self, side: int) -> float:
        down, across = (spans(length, side, _TRIALS) for length in self._reader.shape)
        scores = score_windows(self._model, self._read_if_inside, list(product(down, across)))
        # A small window is unlike the training images, yet must take one of their classes.
        chances = self._model.calibration_.probabilities(scores[~np.isnan(scores[:, 0])])
        return float(chances.max(axis=1).mean()) if len(chances) else 0.0

    def _read_if_inside(self, window: Window) -> Picture | None:
        """The window's picture, if its centre and at least half of its pixels count."""
        picture = self._reader.read(window)
        mask = picture.mask
        if mask is None or (mask[len(mask) // 2, len(mask) // 2] and mask.mean() >= 0.5):
            return picture
        return None


def _agreed(grid: Int64) -> Int64:
    """Clear the windows that straddle a boundary or stand alone.

    A class that has a third of some 3x3 neighbourhood is kept, where it is best supported.
    """

    def around(marked: Bools) -> NDArray[np.float32]:
        sums = cv2.boxFilter(marked.astype(np.float32), -1, (3, 3), normalize=False)
        return np.asarray(sums, np.float32)

    voters = np.maximum(around(grid > 0), 1)
    kept = np.zeros_like(grid)
    for label in np.unique(grid[grid > 0]):
        support = (grid == label) * around(grid == label) / voters
        if support.max() > 0.3:
            kept[support >= min(support.max(), 0.75)] = label
    return kept if kept.any() else grid
