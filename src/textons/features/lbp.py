"""Histograms of local binary patterns."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Annotated, Any, ClassVar, Literal, Self, TypeAlias

import numpy as np
from msgspec import Meta
from numpy.typing import NDArray

from textons._core.blocks import Block, Features
from textons._core.errors import ParameterError
from textons._core.stage import fitted
from textons._core.types import Bools, Float32, Int64
from textons._io.images.picture import ImageSource, Picture
from textons._kernels.counts import add_counts, with_levels
from textons._kernels.patterns import TIE
from textons.classifiers.distances import ChiSquare
from textons.descriptors.patterns import MOST_CODE_POINTS, Ring
from textons.features.base import Extractor
from textons.features.counting import (
    PIXELS_AT_ONCE,
    as_histogram,
    counted,
    joint_names,
    mask_too_thin,
)
from textons.features.sampling import sample_images
from textons.features.views import Swatch, tiles

PointCount: TypeAlias = Annotated[int, Meta(ge=2, le=64)]
Radius: TypeAlias = Annotated[float, Meta(ge=0.5, le=64)]
PointCounts: TypeAlias = tuple[PointCount, ...]
Radii: TypeAlias = Annotated[tuple[Radius, ...], Meta(min_length=1)]
VarianceBins: TypeAlias = Annotated[int, Meta(ge=2, le=256)]
Variant: TypeAlias = Literal["S", "M", "M/C", "S_M", "S_M/C", "S/M", "S/M/C"]

RADII = 1.0, 2.0, 3.0
_VARIANCE_SAMPLES = 1_000_000


class RingHistograms(Extractor):
    """One block for each ring, counted over the pixels whose ring lies wholly inside.

    `points` and `radius` are numbers or sequences. Sequences are paired in order, and a single
    value serves every ring. Without `points`, a ring has 8 for each pixel of radius, up to 24.
    A subclass gives `prefix`, `ring_columns` and `extract`.
    """

    points: PointCount | PointCounts = ()
    radius: Radius | Radii = RADII

    prefix: ClassVar[str]

    @cached_property
    def rings(self) -> list[Ring]:
        """The distinct rings that the parameters name."""
        super().check_parameters()
        radii = np.atleast_1d(self.radius)
        points = np.atleast_1d(self.points)
        if not len(points):
            points = np.minimum(8 * np.ceil(radii), MOST_CODE_POINTS)
        if len(points) != len(radii) and 1 not in (len(points), len(radii)):
            raise ParameterError(
                f"points has {len(points)} values and radius has {len(radii)}: "
                "give as many of each, or just one of either"
            )
        pairs = dict.fromkeys(zip(*np.broadcast_arrays(points, radii), strict=True))
        return [Ring(int(count), float(radius)) for count, radius in pairs]

    @property
    def minimum_side(self) -> int:
        return 2 * max(ring.margin for ring in self.rings) + 1

    @property
    def blocks(self) -> tuple[Block, ...]:
        blocks = []
        for ring in self.rings:
            name, columns = f"{self.prefix}_{ring.name}", self.ring_columns(ring)
            weight = 1 / len(self.rings)
            blocks.append(Block(name, len(columns), ChiSquare(), weight, columns=columns))
        return tuple(blocks)

    def check_parameters(self) -> None:
        _ = self.rings

    def ring_columns(self, ring: Ring) -> tuple[str, ...]:
        """The names of a ring's values."""
        raise NotImplementedError

    def ring_tiles(self, picture: Picture, ring: Ring) -> Iterator[tuple[Float32, Bools | None]]:
        """Each tile's pixels, and which values of its maps count."""
        picture.require_side(self.minimum_side)
        found = False
        for tile in tiles(Swatch(picture.grey, picture.mask), ring.margin, 1, PIXELS_AT_ONCE):
            inside = None if tile.mask is None else ring.wholly_inside(tile.mask)
            if inside is None or inside.any():
                found = True
                yield tile.pixels, inside
        if not found:
            raise mask_too_thin(picture)

    def count_codes(
        self, picture: Picture, ring: Ring, code: Callable[[Float32], NDArray[Any]], bins: int
    ) -> Int64:
        """How often each value below `bins` occurs in the maps that `code` makes of the tiles."""
        counts = np.zeros(bins, np.int64)
        for pixels, inside in self.ring_tiles(picture, ring):
            add_counts(counts, code(pixels), inside)
        return counts


class LBP(RingHistograms, tag="lbp"):
    """Histograms of rotation-invariant uniform local binary patterns: P + 2 bins a ring.

    Each ring is a block, counted over the pixels whose ring lies wholly inside the picture and its
    mask.

    Parameters
    ----------
    points : int or tuple of int
        The number of samples P on each ring. By default 8 for each pixel of radius, up to 24.
    radius : float or tuple of float
        Each ring's radius in pixels. Tuples are paired in order, and a single value serves every
        ring.

    References
    ----------
    Ojala, Pietikäinen and Mäenpää (2002). Multiresolution gray-scale and rotation invariant texture
    classification with local binary patterns. <https://doi.org/10.1109/TPAMI.2002.1017623>

    Examples
    --------
    >>> from textons import TextureFeatures
    >>> image = np.random.default_rng(0).random((64, 64))
    >>> TextureFeatures(LBP(points=8, radius=1)).fit_transform([image]).shape
    (1, 10)
    """

    prefix: ClassVar[str] = "lbp"

    def ring_columns(self, ring: Ring) -> tuple[str, ...]:
        return _code_names(ring)

    def extract(self, picture: Picture) -> Features:
        counts = (self.count_codes(picture, r, r.signs, r.points + 2) for r in self.rings)
        return list(map(as_histogram, counts))


class LBPVariance(RingHistograms, tag="lbp-variance"):
    """Joint histograms of uniform patterns and the variance of a ring's samples.

    Each ring is a block of (P + 2)·`bins` values.

    Parameters
    ----------
    points : int or tuple of int
        The number of samples P on each ring. By default 8 for each pixel of radius, up to 24.
    radius : float or tuple of float
        Each ring's radius in pixels. Tuples are paired in order, and a single value serves every
        ring.
    bins : int
        The variance is cut into this many ranges, which are equally common in the training images.

    Attributes
    ----------
    edges_ : float32 array of shape (rings, bins − 1)
        The limits between the ranges.

    References
    ----------
    Ojala, Pietikäinen and Mäenpää (2002). Multiresolution gray-scale and rotation invariant texture
    classification with local binary patterns. <https://doi.org/10.1109/TPAMI.2002.1017623>

    Examples
    --------
    >>> from textons import TextureFeatures
    >>> image = np.random.default_rng(0).random((64, 64))
    >>> TextureFeatures(LBPVariance(8, 1, bins=4)).fit_transform([image]).shape
    (1, 40)
    """

    bins: VarianceBins = 16

    edges_: Float32 = fitted("rings edges")

    prefix: ClassVar[str] = "lbpvar"

    @property
    def learns(self) -> bool:
        return True

    def fit(self, images: Sequence[ImageSource], codes: Int64, seed: int = 0) -> Self:
        quota = _VARIANCE_SAMPLES / len(images)

        def draw(picture: Picture, _: int, rng: np.random.Generator) -> list[Float32]:
            chance = quota / Swatch(picture.grey, picture.mask).inner_area(0)
            return [self._sample(picture, ring, chance, rng) for ring in self.rings]

        samples = sample_images(draw, images, range(len(images)), codes, seed)
        shares = np.arange(1, self.bins) / self.bins
        edges = [np.quantile(sample.values, shares) for sample in samples]
        self.edges_ = np.array(edges, np.float32)
        return self

    def ring_columns(self, ring: Ring) -> tuple[str, ...]:
        return joint_names(_code_names(ring), [f"v{level}" for level in range(self.bins)])

    def extract(self, picture: Picture) -> Features:
        histograms = []
        for ring, edges in zip(self.rings, self.edges_, strict=True):
            counts = np.zeros((ring.points + 2) * self.bins, np.int64)
            for pixels, inside in self.ring_tiles(picture, ring):
                codes = with_levels(ring.signs(pixels), ring.variances(pixels), edges)
                add_counts(counts, codes, inside)
            histograms.append(as_histogram(counts))
        return histograms

    def check_state(self) -> None:
        if self.edges_.shape != (len(self.rings), self.bins - 1):
            raise ValueError("the variance ranges do not match the rings and bins")

    def _sample(
        self, picture: Picture, ring: Ring, chance: float, rng: np.random.Generator
    ) -> Float32:
        parts = []
        for pixels, inside in self.ring_tiles(picture, ring):
            values = counted(ring.variances(pixels), inside)
            count = min(int(np.ceil(chance * len(values))), len(values))
            parts.append(rng.choice(values, count, replace=False, shuffle=False))
        return np.concatenate(parts)


class CompletedLBP(RingHistograms, tag="completed-lbp"):
    """Histograms of the patterns of sign S, magnitude M and centre C, with one block a ring.

    S is the pattern of `LBP`. M is that of the samples that differ from the centre by at least the
    image's mean such difference. C is whether the centre reaches the image's mean.

    Parameters
    ----------
    points : int or tuple of int
        The number of samples P on each ring. By default 8 for each pixel of radius, up to 24.
    radius : float or tuple of float
        Each ring's radius in pixels. Tuples are paired in order, and a single value serves every
        ring.
    variant : {"S", "M", "M/C", "S_M", "S_M/C", "S/M", "S/M/C"}
        A slash joins patterns in one histogram. An underscore sets histograms side by side at equal
        weight.

    References
    ----------
    Guo, Zhang and Zhang (2010). A completed modeling of local binary pattern operator for texture
    classification. <https://doi.org/10.1109/TIP.2010.2044957>

    Examples
    --------
    >>> from textons import TextureFeatures
    >>> image = np.random.default_rng(0).random((64, 64))
    >>> TextureFeatures(CompletedLBP(8, 1, "S/M/C")).fit_transform([image]).shape
    (1, 200)
    """

    variant: Variant = "S/M/C"

    prefix: ClassVar[str] = "clbp"

    def ring_columns(self, ring: Ring) -> tuple[str, ...]:
        axes = {"S": _code_names(ring, "s"), "M": _code_names(ring, "m"), "C": ("c0", "c1")}
        tables = [[axes[letter] for letter in part.split("/")] for part in self.variant.split("_")]
        return tuple(name for table in tables for name in joint_names(*table))

    def extract(self, picture: Picture) -> Features:
        inside = True if picture.mask is None else picture.mask
        mean = float(picture.grey.mean(dtype=np.float64, where=inside))
        return [self._ring_row(picture, ring, mean) for ring in self.rings]

    def _ring_row(self, picture: Picture, ring: Ring, mean: float) -> Float32:
        total, area = 0.0, 0
        for pixels, inside in self.ring_tiles(picture, ring):
            contrasts = counted(ring.contrasts(pixels), inside)
            total, area = total + float(contrasts.sum(dtype=np.float64)), area + len(contrasts)
        bins, inner = ring.points + 2, slice(ring.margin, -ring.margin)

        def code(pixels: Float32) -> Float32:
            pair = ring.signs(pixels) * np.float32(bins) + ring.magnitudes(pixels, total / area)
            return pair * np.float32(2) + (pixels[inner, inner] >= mean - TIE * abs(mean))

        joint = self.count_codes(picture, ring, code, 2 * bins**2).reshape(bins, bins, 2)
        parts = [
            np.einsum(f"SMC->{part.replace('/', '')}", joint) for part in self.variant.split("_")
        ]
        return as_histogram(np.concatenate(parts, axis=None))


def _code_names(ring: Ring, letter: str = "") -> tuple[str, ...]:
    return tuple(f"{letter}{code}" for code in [*range(ring.points + 1), "nonuniform"])
