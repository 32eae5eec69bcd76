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
    """The `width`² pixels around a point, row by row (Varma and Zisserman 2009)."""

    width: Width = 9
    normalise: bool = True

    @property
    def margin(self) -> int:
        return half_width(self.width)

    def on_grid(self, tile: Float32, grid: Int32, stride: int) -> Float32:
        values = operations.patches(tile, self.width, stride)
        return weber(values) if self.normalise else values
