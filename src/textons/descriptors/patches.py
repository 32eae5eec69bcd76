"""Raw square patches."""

from typing import Annotated

from msgspec import Meta

from textons._backends import operations, portable
from textons._core.errors import ParameterError
from textons._core.types import Float32, Int32
from textons.descriptors.base import Descriptor, weber

Width = Annotated[int, Meta(ge=3, le=41)]


def half_width(width: int) -> int:
    """The pixels on each side of a patch's centre."""
    if width % 2 == 0:
        raise ParameterError(f"width cannot be {width}: a patch's width is odd")
    return width // 2


@portable
class Patches(Descriptor, tag="patches"):
    """The `width`² pixels around a point, row by row.

    Parameters
    ----------
    width : int
        The side of a patch, which is odd.
    normalise : bool
        Whether to rescale each descriptor by `weber`.

    References
    ----------
    Varma and Zisserman (2009). A statistical approach to material classification using image patch
    exemplars. <https://doi.org/10.1109/TPAMI.2008.182>

    Examples
    --------
    >>> import numpy as np
    >>> tile = np.arange(9, dtype=np.float32).reshape(3, 3)
    >>> Patches(3, normalise=False).describe(tile).values.tolist()
    [[0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0]]
    """

    width: Width = 9
    normalise: bool = True

    @property
    def margin(self) -> int:
        return half_width(self.width)

    def on_grid(self, tile: Float32, grid: Int32, stride: int) -> Float32:
        values = operations.patches(tile, self.width, stride)
        return weber(values) if self.normalise else values
