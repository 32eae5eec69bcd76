"""An image at every scale, and the patches that elliptical regions cut from it."""

from typing import NamedTuple

import cv2
import numpy as np

from textons._core.errors import DataError, ImageError
from textons._core.types import Bools, Float32, Float64, Int64

# An octave is smoothed to this width, in its own pixels, before it is halved.
_HALVING_BLUR = 1.6
# OpenCV resamples images, and to maps, whose sides are below 2¹⁵.
_LONGEST_SIDE = 32_000
_PATCHES_AT_ONCE = 128


class Ellipses(NamedTuple):
    """Regions: `(n, 2)` centres, `(n,)` scales σ and `(n, 2, 2)` shapes of determinant 1.

    The point u of a region's normalised frame lies at centre + σ·shape·u, as (row, column).
    """

    centres: Float64
    scales: Float64
    shapes: Float64

    @classmethod
    def circles(cls, centres: Float64, scales: Float64) -> "Ellipses":
        """Upright, round regions."""
        return cls(centres, scales, np.tile(np.eye(2), (len(scales), 1, 1)))

    def take(self, chosen: Int64 | Bools) -> "Ellipses":
        """Some of the regions."""
        return Ellipses(self.centres[chosen], self.scales[chosen], self.shapes[chosen])


class Octave(NamedTuple):
    """Samples `step` pixels apart from `origin` on, already smoothed by `blur` pixels."""

    pixels: Float32
    origin: Float64
    step: int
    blur: float

    def smoothed(self, scale: float) -> Float32:
        """The samples under a Gaussian of `scale` image pixels in all."""
        return gaussian(self.pixels, (scale**2 - self.blur**2) ** 0.5 / self.step)

    def halved(self) -> "Octave":
        """The next octave. Its grid is centred, so that it turns and mirrors with the image."""
        blur = _HALVING_BLUR * self.step
        pixels, even = self.smoothed(blur), 1 - np.array(self.pixels.shape) % 2
        pixels = (pixels[::2] + pixels[even[0] :: 2]) / 2
        pixels = (pixels[:, ::2] + pixels[:, even[1] :: 2]) / 2
        return Octave(pixels, self.origin + even * self.step / 2, 2 * self.step, blur)


class ScaleSpace:
    """A Gaussian pyramid of a grey image, built as far as it is used. Edges are mirrored."""

    def __init__(self, pixels: Float32) -> None:
        if pixels.ndim != 2 or not pixels.size:
            raise ImageError(f"regions cannot be found in an array of {pixels.shape}")
        if max(pixels.shape) > _LONGEST_SIDE:
            raise ImageError(f"a side is longer than {_LONGEST_SIDE} pixels; cut it into pieces")
        self.shape = pixels.shape
        self._octaves = [Octave(np.ascontiguousarray(pixels, np.float32), np.zeros(2), 1, 0.0)]
        self._laplacians: dict[tuple[int, float], Float32] = {}

    def octave(self, index: int) -> Octave:
        """The image halved `index` times."""
        while len(self._octaves) <= index:
            self._octaves.append(self._octaves[-1].halved())
        return self._octaves[index]

    def octave_for(self, scale: float) -> Octave:
        """The coarsest octave that still resolves structure of this scale."""
        return self.octave(max(int(np.log2(scale / _HALVING_BLUR) + 1e-6), 0))

    def laplacian(self, octave: Octave, scale: float) -> Float32:
        """|σ²∇²| on an octave's grid."""
        key = octave.step, round(scale, 6)
        if key not in self._laplacians:
            gain = (scale / octave.step) ** 2
            response = cv2.Laplacian(octave.smoothed(scale), cv2.CV_32F, scale=gain)
            self._laplacians[key] = np.abs(response, dtype=np.float32)
        return self._laplacians[key]

    def patches(self, regions: Ellipses, radius: float, width: int) -> Float32:
        """`(n, width, width)` bilinear samples of each frame, out to `radius` times its scale."""
        if not all(np.isfinite(part).all() for part in regions) or (regions.scales <= 0).any():
            raise DataError("regions must be finite, with positive scales")
        offsets = np.linspace(-radius, radius, width)
        grid = np.ones((3, width, width), np.float32)
        grid[0], grid[1] = offsets[:, None], offsets
        # Each is read from the coarsest octave whose blur is within the spacing of its samples.
        spacings = regions.scales * (offsets[1] - offsets[0])
        levels = np.maximum(np.log2(2 * spacings / _HALVING_BLUR), 0).astype(np.int64)
        axes = regions.shapes * regions.scales[:, None, None]
        patches = np.empty((len(levels), width * width), np.float32)
        for level in np.unique(levels):
            octave, members = self.octave(level), np.flatnonzero(levels == level)
            frames = np.dstack([axes, regions.centres - octave.origin]) / octave.step
            for batch in np.array_split(members, -(-len(members) // _PATCHES_AT_ONCE)):
                rows, columns = frames[batch].astype(np.float32).swapaxes(0, 1) @ grid.reshape(
                    3, -1
                )
                patches[batch] = cv2.remap(
                    octave.pixels, columns, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT
                )
        return patches.reshape(-1, width, width)


def gaussian(pixels: Float32, sigma: float) -> Float32:
    """Smooth with a Gaussian of `sigma` samples."""
    return np.asarray(cv2.GaussianBlur(pixels, (0, 0), sigma), np.float32)
