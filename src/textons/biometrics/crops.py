"""The part of a photo that is matched."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any, Literal

import cv2
import numpy as np

from textons._core.errors import ImageError
from textons._core.stage import conform
from textons._io.images.picture import ImageSource, Picture, open_picture
from textons.biometrics.hand import crop_hand
from textons.features.pooled_sift import without_shading
from textons.features.views import Swatch, scaled_view

RegionName = Literal["whole", "centre", "hand"]

_LEAST_SIDE = 32
_MOST_PIXELS = 576 * 768
_CROPS_KEPT = 512


def cut_region(image: ImageSource, region: RegionName) -> Picture:
    """The part of an image that a matcher sees, as the `pixels` of the result.

    `region` is "whole", "centre" (the middle half of each side) or "hand". The part is in grey,
    and shrunk if it has more pixels than 576x768. Raises `ImageError` if it is blank, or if "hand"
    finds no hand.
    """
    conform("region", region, RegionName)
    picture = open_picture(image)
    picture.require_side(_LEAST_SIDE * (2 if region == "centre" else 1))
    if region == "hand":
        picture = crop_hand(picture)
    part = Swatch(picture.grey, picture.mask)
    if region == "centre":
        part = part.crop(*(slice(side // 4, side // 4 + side // 2) for side in part.pixels.shape))
    if part.pixels.size > _MOST_PIXELS and part.inner_area(0):
        (part,) = scaled_view(part, (_MOST_PIXELS / part.pixels.size) ** 0.5, 0, None)
    if _is_blank(part):
        advice = "; for a photo of a whole hand, use --region hand" * (region == "whole")
        raise ImageError(
            f"the picture is blank; no texture can be seen in it{advice}", picture.name
        )
    return Picture(np.ascontiguousarray(part.pixels), part.mask, picture.name)


class Crops(Sequence[Picture]):
    """The regions of many images, cut when asked for. The latest are kept."""

    def __init__(self, images: Sequence[ImageSource], region: RegionName) -> None:
        self._rows: Sequence[int] = range(len(images))
        self._cut = lru_cache(_CROPS_KEPT)(lambda row: cut_region(images[row], region))

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, index: Any) -> Any:
        return self._cut(self._rows[index])

    def subset(self, indices: Iterable[int]) -> "Crops":
        """Some of the regions, sharing what has been cut."""
        part = Crops((), "whole")
        part._rows, part._cut = [self._rows[index] for index in indices], self._cut
        return part


def _is_blank(part: Swatch) -> bool:
    """Whether it holds nothing but shading and faint sensor noise."""
    if not part.inner_area(0):
        return True
    inside = slice(None) if part.mask is None else part.mask
    detail = without_shading(part.pixels, 3)
    # Quantiles, because the blur leaves a rim on a picture that is only a gradient.
    fine, coarse = (
        np.quantile(np.abs(values[inside]), 0.8)
        for values in (detail, cv2.GaussianBlur(detail, (0, 0), 1))
    )
    # The blur leaves a quarter of white noise.
    only_noise = fine < 0.03 and coarse < 0.28 * fine
    return bool(only_noise or coarse <= 0.003 * np.abs(part.pixels[inside]).mean())
