"""The range that a picture's values take up."""

from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from textons._io.images.picture import Picture
from textons._io.messages import UNNAMED_IMAGE

#: "exact" integers have a known white, as with 8 bits. "deep" ones may fill only their low bits.
Kind: TypeAlias = Literal["exact", "deep", "float"]

_LEAST_DEEP_WHITE = 2**15 - 1
_SENSOR_WHITES = (2**10 - 1, 2**12 - 1, 2**14 - 1)
_SAMPLE_SIDE = 64
# Neighbouring pixels of sensor noise are less alike than this.
_LEAST_CORRELATION = 0.15


class Levels(NamedTuple):
    """A picture's 1st and 99th percentiles and its peak, on the scale of its pixels.

    `white` is the stored value that is 1 on that scale. A blank picture is flat or only noise.
    A clipped one has several pixels at the white of a sensor with fewer bits, and none above.
    """

    name: str
    kind: Kind
    white: int
    low: float
    high: float
    peak: float
    is_blank: bool
    is_clipped: bool

    @classmethod
    def of(cls, picture: Picture) -> "Levels":
        """Measure the levels of a picture that has a `storage`."""
        assert picture.storage is not None
        pixels, white = np.atleast_3d(picture.pixels), picture.storage.white
        down, across = (-(-side // _SAMPLE_SIDE) for side in pixels.shape[:2])
        sample = pixels[::down, ::across].astype(np.float64)
        low, high = np.percentile(sample, [1, 99]).tolist()
        beside = pixels[::down, 1::across]
        steps = beside - sample[:, : beside.shape[1]]
        variance = sample.var(axis=(0, 1)).mean()
        is_blank = np.sum(steps**2) >= 2 * (1 - _LEAST_CORRELATION) * variance * steps.size
        kind = stored_kind(picture)
        if kind == "deep" and any(not (np.rint(sample * white) % by).any() for by in (256, 257)):
            # Eight bits that were widened to sixteen.
            kind = "exact"
        peak = float(pixels.max())
        is_clipped = round(peak * white) in _SENSOR_WHITES and np.count_nonzero(pixels == peak) > 3
        return cls(picture.name, kind, white, low, high, peak, bool(is_blank), bool(is_clipped))

    def numbered(self, index: int) -> "Levels":
        """Name an image that has no path by its place in a list."""
        return self._replace(name=f"image {index}") if self.name == UNNAMED_IMAGE else self

    def __str__(self) -> str:
        if self.kind == "float":
            return f"floats from about {self.low:.3g} to {self.peak:.4g}"
        return f"integers up to {round(self.peak * self.white):,} of a possible {self.white:,}"


def stored_kind(picture: Picture) -> Kind:
    """The kind of a picture's values, going by their type alone."""
    if picture.storage is None or picture.storage.is_float:
        return "float"
    return "deep" if picture.storage.white >= _LEAST_DEEP_WHITE else "exact"
