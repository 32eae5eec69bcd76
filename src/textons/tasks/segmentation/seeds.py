"""What scribbles and trained models have in common."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from textons._core.types import Window


class Seeds(Protocol):
    """Pixels whose class is known."""

    @property
    def names(self) -> Sequence[str]:
        """What each class is called."""

    @property
    def values(self) -> Sequence[int]:
        """Each class's value in the label image."""

    def read(self, window: Window) -> NDArray[np.int16]:
        """Each pixel's class, numbered from 1, or 0."""
