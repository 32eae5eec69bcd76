"""An image at every scale, and the patches that elliptical interest regions cut from it."""

from functools import cache
from typing import NamedTuple

import cv2
import numpy as np

from textons._core.errors import DataError, ImageError
from textons._core.types import Bools, Float32, Float64, Int64
from textons._kernels.patch_sampling import sample_patches

# An octave is smoothed to this width, in its own pixels, before it is halved.
_HALVING_BLUR = 1.6
# Beyond this, the positions of samples would overflow float32.
_FARTHEST = 1e30


class Ellipses(NamedTuple):
    """Interest regions: `(n, 2)` centres, `(n,)` scales σ, `(n, 2, 2)` shapes of determinant 1.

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
    """A Gaussian pyramid of a grey picture, in which detectors find interest regions.

    It is built only as far as it is used. Edges are mirrored.

    Parameters
    ----------
    pixels : float32 array of shape (rows, columns)
        The standardised picture.

    Attributes
    ----------
    shape : tuple of int
        The picture's rows and columns.

    Examples
    --------
    >>> from textons.descriptors import LaplacianBlobs, RIFT
    >>> tile = np.random.default_rng(0).standard_normal((64, 64), np.float32)
    >>> space = ScaleSpace(tile)
    >>> RIFT().describe(space, LaplacianBlobs(max_regions=5).detect(space)).shape
    (5, 32)
    """

    def __init__(self, pixels: Float32) -> None:
        if pixels.ndim != 2 or not pixels.size:
            raise ImageError(f"regions cannot be found in an array of {pixels.shape}")
        self.shape = pixels.shape
        self._octaves = [Octave(np.ascontiguousarray(pixels, np.float32), np.zeros(2), 1, 0.0)]
        self._laplacians: dict[tuple[int, float], Float32] = {}
        self._last_patches: dict[tuple[bytes, float, int], Float32] = {}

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
        """`(n, width, width)` bilinear samples of each frame, out to `radius` times its scale.

        Descriptors often ask for the same patches in turn, and then get the same array.
        """
        frames = np.empty((len(regions.scales), 2, 3))
        frames[..., :2] = regions.shapes * regions.scales[:, None, None]
        frames[..., 2] = regions.centres
        if not np.abs(frames).max(initial=0) < _FARTHEST or regions.scales.min(initial=1) <= 0:
            raise DataError("regions must be finite, with positive scales")
        key = frames.tobytes(), radius, width
        if key not in self._last_patches:
            self._last_patches = {key: self._sampled(frames, regions.scales, radius, width)}
        return self._last_patches[key]

    def _sampled(self, frames: Float64, scales: Float64, radius: float, width: int) -> Float32:
        # Each is read from the coarsest octave whose blur is within the spacing of its samples.
        spacings = scales * (2 * radius / (width - 1))
        levels = np.maximum(np.log2(2 * spacings / _HALVING_BLUR), 0).astype(np.int64)
        patches, grid = np.empty((len(levels), width * width), np.float32), _grid(radius, width)
        for level in set(levels.tolist()):
            pixels, origin, step, _ = self.octave(level)
            sample_patches(pixels, origin, step, frames, grid, levels == level, patches)
        return patches.reshape(-1, width, width)


@cache
def _grid(radius: float, width: int) -> Float32:
    offsets = np.linspace(-radius, radius, width, dtype=np.float32)
    return np.array([offsets.repeat(width), np.tile(offsets, width)])


def gaussian(pixels: Float32, sigma: float) -> Float32:
    """Smooth with a Gaussian of `sigma` samples."""
    return np.asarray(cv2.GaussianBlur(pixels, (0, 0), sigma), np.float32)
