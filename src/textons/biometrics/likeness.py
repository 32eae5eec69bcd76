"""Whether a picture is like those of the fit, and if not, how it differs."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Self

import cv2
import numpy as np

from textons._core.errors import ImageError
from textons._core.parallel import parallel_map
from textons._core.stage import Stage, fitted
from textons._core.types import Float64
from textons._io.images.masks import fill_outside
from textons._io.images.picture import Picture
from textons.biometrics.degraded import MILD, degraded
from textons.biometrics.detail import working_size
from textons.biometrics.samples import evenly_spaced

#: For each measure, what a picture is if it lies below the fit's, and if above. Earlier causes
#: bring later ones about, so only the first is named.
_CAUSES = (
    ("more covered by flat black or white", "less covered by flat black or white"),
    ("darker", "brighter"),
    ("more blurred", "sharper or noisier"),
    ("more evenly patterned", "more marked by spots, edges or writing"),
    ("smoother", "noisier"),
    ("more streaked across", "more streaked up and down"),
    ("fainter", "harsher in contrast"),
)
#: How far each measure, a logarithm, may always go beyond the fit's range. A turned picture is
#: free to have empty corners, and the exposure to change by a stop.
_LEAST_MARGINS = (0.5, 0.7, 0.1, 0.2, 0.1, 0.5, 0.3)
_MOST_PICTURES = 300


class Likeness(Stage, tag="likeness"):
    """The range of a few measures in a fit's pictures and in mildly degraded copies of them."""

    #: The lowest and highest accepted.
    limits_: Float64 = fitted("2 7")

    def fit(self, pictures: Sequence[Picture], hands: int) -> Self:
        """Learn from pictures of so many different hands. Fewer give wider margins."""

        def measure(row: int) -> list[Float64]:
            picture = pictures[row]
            copies = (degraded(picture, damage, row) for damage in MILD)
            return list(map(_measures, (picture, *copies)))

        rows = evenly_spaced(len(pictures), _MOST_PICTURES).tolist()
        measures = np.array(parallel_map(measure, rows, "Measuring images"))
        low, high = np.quantile(measures, [0.01, 0.99], axis=0)
        margins = np.maximum(measures[:, 0].std(axis=0) * (2 + 6 / hands**0.5), _LEAST_MARGINS)
        self.limits_ = np.array([low.min(axis=0) - margins, high.max(axis=0) + margins])
        return self

    def require(self, picture: Picture) -> None:
        """Raise `ImageError`, naming a way in which the picture is unlike the fit's."""
        measures, (low, high) = _measures(picture), self.limits_
        if len(beyond := np.flatnonzero((measures < low) | (measures > high))):
            cause = _CAUSES[beyond[0]][int((measures > high)[beyond[0]])]
            raise ImageError(
                f"it is {cause} than the images that the matcher "
                "was fitted on; take it again, or fit a matcher on images like it",
                picture.name,
            )


def without_flat_parts(picture: Picture) -> Picture:
    """A grey picture with its flat black and white masked: borders, empty corners and glare."""
    grey, window = picture.grey, np.ones((3, 3), np.uint8)
    darkest, brightest = grey.min(), grey.max()
    near = 0.02 * (brightest - darkest)
    flat = cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, window) == 0
    # The whole of an extreme goes, since the tip of an empty corner is too thin to be flat.
    extremes = [
        extreme
        for extreme in (grey <= darkest + near, grey >= brightest - near)
        if np.count_nonzero(extreme & flat) > 0.005 * flat.size
    ]
    if not extremes:
        return picture
    inside = cv2.dilate(np.any(extremes, axis=0).astype(np.uint8), window, iterations=2) == 0
    if picture.mask is not None:
        inside &= picture.mask
    if np.count_nonzero(inside) < 0.05 * inside.size:
        raise ImageError("the picture is nearly all flat black or white", picture.name)
    return Picture(fill_outside(grey, inside), inside, picture.name)


def _measures(picture: Picture) -> Float64:
    """The logarithms of the ratios that `_CAUSES` describes, over the pixels that count."""
    grey, inside = working_size(picture)
    blurs = [grey, *(cv2.GaussianBlur(grey, (0, 0), sigma) for sigma in (0.8, 1.6, 3.2))]
    bands = [sharper - smoother for sharper, smoother in pairwise(blurs)]
    slopes = [cv2.Sobel(bands[1], cv2.CV_32F, *order) for order in ((1, 0), (0, 1))]
    mask = inside.view(np.uint8)
    fine, middle, coarse, across, down, light, squares = (
        cv2.mean(np.abs(values), mask)[0] + 1e-30
        for values in (*bands, *slopes, grey, bands[1] ** 2)
    )
    ratios = middle / coarse, squares**0.5 / middle, fine / middle, across / down, coarse / light
    return np.log([inside.mean() + 1e-9, light, *ratios])
