"""Drawing the descriptors that textons are learned from."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from textons._core.types import Float32, Int64
from textons._io.images.picture import ImageSource, Picture, open_picture
from textons._run.runner import map_items, without_errors


class Sample(NamedTuple):
    """Descriptors `(n, dims)`, and the class number of the image that each came from."""

    values: Float32
    codes: Int64


def sample_images(
    draw: Callable[[Picture, int, np.random.Generator], list[Float32]],
    images: Sequence[ImageSource],
    chosen: Sequence[int],
    codes: Int64,
    seed: int,
) -> list[Sample]:
    """A sample for each kind of descriptor that `draw` takes from the `chosen` images.

    `draw` gets a picture, its number and a generator of its own, so that the samples do not depend
    on the number of threads.
    """

    def draw_from(number: int) -> list[Float32]:
        return draw(open_picture(images[number]), number, np.random.default_rng([seed, number]))

    drawn = without_errors(map_items(draw_from, chosen, "Sampling descriptors"))
    return [
        Sample(np.concatenate(parts), np.repeat(codes[list(chosen)], list(map(len, parts))))
        for parts in zip(*drawn, strict=True)
    ]
