"""Misjudged images beside the training images that they resemble."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain, zip_longest
from pathlib import Path

import cv2
import numpy as np

from textons._core.errors import ImageError
from textons._core.parallel import parallel_map
from textons._io.images.display import as_rgb_bytes, encoded, shown_range, shrunk
from textons._io.images.picture import Masked, open_picture
from textons.evaluation.results import Mistake, Sample
from textons.report.page import Html, image, join, note, tag

_MOST_SHOWN = 12
_THUMBNAIL_SIDE = 200


def mistake_cards(mistakes: Sequence[Mistake]) -> Html:
    """A card for each of a few mistakes, taken in turn from each kind, the commonest first."""
    if not mistakes:
        return note("There were none.")
    kinds = defaultdict(list)
    for mistake in mistakes:
        kinds[mistake.image.label, mistake.predicted].append(mistake)
    in_turn = chain(*zip_longest(*sorted(kinds.values(), key=len, reverse=True)))
    shown = list(filter(None, in_turn))[:_MOST_SHOWN]
    caption = f"{len(shown)} of {len(mistakes)}."
    if shown[0].lookalikes:
        caption += " Each stands beside the nearest training images of the two classes."
    return join([note(caption), tag("div", *parallel_map(_card, shown), class_="cards wide")])


def _card(mistake: Mistake) -> Html:
    def label(name: str) -> Html:
        return tag("span", name, class_="right" if name == mistake.image.label else "wrong")

    figures = [_figure(mistake.image, "This image")]
    figures += [_figure(other, "Nearest ", label(other.label)) for other in mistake.lookalikes]
    title = tag("h3", label(mistake.image.label), " taken for ", label(mistake.predicted))
    return tag("div", title, tag("div", *figures, class_="row"), class_="card")


def _figure(sample: Sample, *caption: object) -> Html:
    try:
        picture = image(_thumbnail(sample), "jpeg", sample.path)
    except ImageError:
        picture = note("No longer readable")
    return tag("figure", picture, tag("figcaption", *caption, tag("small", Path(sample.path).name)))


def _thumbnail(sample: Sample) -> bytes:
    """The picture, or what its mask leaves of it."""
    picture = open_picture(sample.path if sample.mask is None else Masked(sample.path, sample.mask))
    pixels, (black, white) = picture.pixels, shown_range(picture.pixels)
    if picture.mask is not None:
        left, top, width, height = cv2.boundingRect(picture.mask.view(np.uint8))
        pixels[~picture.mask] = black
        pixels = pixels[top : top + height, left : left + width]
    return encoded(as_rgb_bytes(shrunk(pixels, _THUMBNAIL_SIDE), (black, white)), "jpeg")
