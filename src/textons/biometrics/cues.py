"""The kinds of evidence that a matcher weighs. Each gives a template a fixed number of bytes."""

from typing import Literal, Self, TypeAlias

import numpy as np
import scipy.linalg
from numpy.typing import NDArray

from textons._core.blocks import Block, FeatureSet
from textons._core.errors import DataError, ParameterError
from textons._core.stage import Stage, fit_only, fitted
from textons._core.types import Float32, Int64, Positive, Size
from textons._kernels.templates import byte_products
from textons.classifiers.base import group_rows
from textons.classifiers.distances import block_distances
from textons.features.base import Extractor
from textons.features.competitive_code import CODE_BYTES, ShiftedHamming, pack_codes

Bytes: TypeAlias = NDArray[np.uint8]

# A typical value of a unit vector is stored as this, which leaves room for five deviations.
_BYTE_SCALE = 24
_MOST_RESIDUALS = 2000
_SETS_AT_ONCE = 256


class Cue(Stage):
    """Turns the features of `extractor` into templates, and scores them: higher is more alike."""

    extractor: Extractor = fit_only()

    extractor_: Extractor = fitted()

    @property
    def size(self) -> int:
        """The bytes in a template."""
        raise NotImplementedError

    @property
    def by_pairs(self) -> bool:
        """Whether a set of templates scores as its best member. If not, see `against_sets`."""
        return True

    def learn(self, rows: Float32, hands: Int64) -> Self:
        """Learn from the features of training images, once `extractor_` is fitted."""
        return self

    def pack(self, rows: Float32) -> Bytes:
        """A template for each row of features."""
        raise NotImplementedError

    def pairwise(self, probes: Bytes, references: Bytes) -> Float32:
        """The `(probes, references)` scores."""
        raise NotImplementedError

    def against_sets(self, probes: Bytes, references: Bytes, sets: Int64) -> Float32:
        """The `(probes, sets)` scores. A row of `sets` lists references, padded with −1."""
        raise NotImplementedError


class LineCue(Cue, tag="line-cue"):
    """Competitive Code as bit planes. The score is the distance, negated."""

    @property
    def size(self) -> int:
        return CODE_BYTES

    def pack(self, rows: Float32) -> Bytes:
        return pack_codes(rows)

    def pairwise(self, probes: Bytes, references: Bytes) -> Float32:
        distance = self.extractor_.blocks[0].distance
        assert isinstance(distance, ShiftedHamming)
        return -distance.between_packed(probes, references)

    def check_state(self) -> None:
        if [type(block.distance) for block in self.extractor_.blocks] != [ShiftedHamming]:
            raise ValueError("the line cue does not hold a Competitive Code")


class FisherCue(Cue, tag="fisher-cue"):
    """The cosine of centred vectors after within-class covariance normalisation, a byte a value.

    Along each of the `n_axes` directions in which one hand's images vary most, with variance λ,
    a vector shrinks by 1 / √(1 + λ / (`floor`·λ̄)), where λ̄ is the mean over all directions.
    """

    n_axes: Size = 256
    floor: Positive = 0.3

    centre_: Float32 = fitted("size")
    #: Scaled so that the normalised vector is x − axesᵀ·axes·x.
    axes_: Float32 = fitted("axes size")

    @property
    def size(self) -> int:
        return len(self.centre_)

    def learn(self, rows: Float32, hands: Int64) -> Self:
        self.centre_ = rows.mean(axis=0)
        residuals = np.concatenate(
            [rows[own] - rows[own].mean(axis=0) for own in group_rows(hands)]
        )
        residuals = residuals[:: -(-len(rows) // _MOST_RESIDUALS)]
        gram, count = residuals @ residuals.T, len(residuals)
        floor = self.floor * float(np.trace(gram)) / rows.shape[1] + 1e-12
        largest = max(count - self.n_axes, 0), count - 1
        energies, mixes = scipy.linalg.eigh(gram, subset_by_index=largest)
        energies = np.maximum(energies, 1e-3 * floor)
        removed = 1 - (1 + energies / floor) ** -0.5
        self.axes_ = np.asarray((mixes * np.sqrt(removed / energies)).T @ residuals, np.float32)
        return self

    def normalise(self, rows: Float32) -> Float32:
        """The unit vectors that templates are rounded from."""
        vectors = rows - self.centre_
        vectors -= vectors @ self.axes_.T @ self.axes_
        return np.asarray(vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-20))

    def pack(self, rows: Float32) -> Bytes:
        values = np.rint(self.normalise(rows) * (_BYTE_SCALE * self.size**0.5))
        return np.asarray(values.clip(-127, 127), np.int8).view(np.uint8)

    def pairwise(self, probes: Bytes, references: Bytes) -> Float32:
        if probes.shape[1] != references.shape[1]:
            raise DataError("templates of different lengths cannot be compared")
        products = byte_products(
            np.ascontiguousarray(probes).view(np.int8),
            np.ascontiguousarray(references).view(np.int8),
        )
        return products / np.float32(_BYTE_SCALE**2 * probes.shape[1])

    def check_state(self) -> None:
        if [block.size for block in self.extractor_.blocks] != [self.size]:
            raise ValueError("the normalisation does not match the features")


class TextureCue(Cue, tag="texture-cue"):
    """A texture method's features as float32, views averaged. The score is a distance, negated.

    Under the "subspace" rule it is ‖h − Hρ‖, with ρ the ridge fit of the probe h on a hand's
    templates H. The ridge is `penalty` times their mean squared length, and `root` takes square
    roots of histograms first.
    """

    rule: Literal["nearest", "subspace"] = "nearest"
    penalty: Positive = 1e-4
    root: bool = True

    #: The extractor's, with distances that have seen the training images.
    blocks_: tuple[Block, ...] = fitted()

    @property
    def size(self) -> int:
        return 4 * sum(block.size for block in self.blocks_)

    @property
    def by_pairs(self) -> bool:
        return self.rule == "nearest"

    def learn(self, rows: Float32, hands: Int64) -> Self:
        blocks, views = self.extractor_.blocks, np.ones(len(rows), np.int64)
        self.blocks_ = FeatureSet(blocks, self._by_block(self.pack(rows)), views).adapted().blocks
        if not (self.by_pairs or all(block.distance.vector for block in self.blocks_)):
            raise ParameterError("this method's features can only be matched by the nearest rule")
        return self

    def pack(self, rows: Float32) -> Bytes:
        return np.ascontiguousarray(rows, "<f4").view(np.uint8)

    def pairwise(self, probes: Bytes, references: Bytes) -> Float32:
        if not self.by_pairs:
            return self.against_sets(probes, references, np.arange(len(references))[:, None])
        parts = self._by_block(probes), self._by_block(references)
        return np.asarray(-block_distances(self.blocks_, *parts).sum(axis=0))

    def against_sets(self, probes: Bytes, references: Bytes, sets: Int64) -> Float32:
        queries = self._vectors(probes)
        explained = np.empty((len(sets), len(queries)))
        for start in range(0, len(sets), _SETS_AT_ONCE):
            chunk = sets[start : start + _SETS_AT_ONCE]
            used, places = np.unique(chunk, return_inverse=True)
            vectors = self._vectors(references[used]) * (used >= 0)[:, None]
            cross = (vectors @ queries.T)[places]
            gram = (vectors @ vectors.T)[places[:, :, None], places[:, None, :]]
            lengths = np.einsum("sii->s", gram) / (chunk >= 0).sum(axis=1)
            ridge = (self.penalty * np.maximum(lengths, 1e-30))[:, None, None]
            mix = np.linalg.solve(gram + ridge * np.eye(chunk.shape[1]), cross)
            explained[start : start + len(chunk)] = (mix * (cross + ridge * mix)).sum(axis=1)
        squares = (queries**2).sum(axis=1)[:, None] - explained.T
        return np.asarray(-np.sqrt(np.maximum(squares, 0)), np.float32)

    def check_state(self) -> None:
        if [b.size for b in self.blocks_] != [b.size for b in self.extractor_.blocks]:
            raise ValueError("the distances do not match the features")

    def _by_block(self, templates: Bytes) -> tuple[Float32, ...]:
        ends = np.cumsum([block.size for block in self.extractor_.blocks])
        values = np.ascontiguousarray(templates).view("<f4")
        return tuple(np.ascontiguousarray(x, np.float32) for x in np.split(values, ends[:-1], 1))

    def _vectors(self, templates: Bytes) -> NDArray[np.float64]:
        parts = zip(self.blocks_, self._by_block(templates), strict=True)
        return np.hstack(
            [b.as_vectors(x, self.root) * b.weight**0.5 for b, x in parts], dtype=float
        )
