"""Speed comparisons. Each module here has `cases()`, which yields `Case`s."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import skimage.data


@dataclass
class Case:
    """Two ways to compute the same thing. `agree` is given both results and must be true."""

    name: str
    peer_name: str
    target: float
    ours: Callable[[], object]
    peer: Callable[[], object]
    agree: Callable[[object, object], bool]


def sample_image(name="gravel", side=200):
    """A standardised float32 square from a photograph that scikit-image ships."""
    pixels = getattr(skimage.data, name)()[:side, :side].astype(np.float32)
    return (pixels - pixels.mean()) / pixels.std()
