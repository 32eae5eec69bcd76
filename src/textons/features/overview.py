"""A few figures that say what kind of picture this is, whatever its class."""

import numpy as np

from textons._core.blocks import Block, Features, FeatureSet
from textons._core.types import Float32
from textons._io.images.picture import Picture
from textons._kernels.lags import lag_gaps
from textons.classifiers.distances import SquaredEuclidean
from textons.classifiers.overview_limits import FIGURES, GREY
from textons.features.base import Combined, Extractor

OVERVIEW = Block("overview", len(FIGURES), SquaredEuclidean(), columns=FIGURES)

_LAGS = 5
_USUAL_PIXELS = 2**14
_LEAST_ROWS = 32
_TINY = 1e-12


class Overview(Extractor):
    """The logarithms of a picture's brightness, contrast, grain and colourfulness, and its hue.

    With g(k) the mean gap between pixels k apart, contrast is g(4) over the brightness, and the
    grain is g(2k) / g(k) for k = 1, 2, 4 and 8. Noise has no grain: all four ratios are 1.
    """

    @property
    def blocks(self) -> tuple[Block, ...]:
        return (OVERVIEW,)

    def extract(self, picture: Picture) -> Features:
        grey = picture.grey
        inside = np.ones(grey.shape, bool) if picture.mask is None else picture.mask
        step = max(min(int(inside.sum()) // _USUAL_PIXELS, len(grey) // _LEAST_ROWS), 1)
        if not inside[::step].any():
            step = 1
        rows, counted = grey[::step], True if picture.mask is None else inside[::step]
        brightness = float(np.abs(rows).mean(where=counted)) + _TINY
        gaps = np.log(lag_gaps(grey, inside, _LAGS, step) / brightness + 1e-6)
        colour = red = yellow = 0.0
        if picture.pixels.ndim == 3:
            r, g, b = np.moveaxis(picture.pixels[::step], 2, 0) / np.float32(brightness)
            planes = np.abs(r - g) + np.abs(g - b), r - g, (r + g) / 2 - b
            colour, red, yellow = (float(plane.mean(where=counted)) for plane in planes)
        figures = np.log(brightness), gaps[2], *np.diff(gaps), np.log(colour + GREY), red, yellow
        return [np.array([figures], np.float32)]


def with_overview(extractor: Extractor) -> Extractor:
    """A fitted extractor's blocks and then the overview, from one reading of each image."""
    both = Combined(())
    both.parts_ = [extractor, Overview()]
    return both


def split_overview(both: FeatureSet) -> tuple[FeatureSet, Float32]:
    """The features, and one overview for each image, from what `with_overview` gave."""
    return FeatureSet(both.blocks[:-1], both.values[:-1], both.views), both.values[-1][both.starts]
