"""Nearest neighbours among signatures, which solve few earth mover's distances."""

from collections.abc import Sequence

import numpy as np

from textons._core.blocks import Block, FeatureSet
from textons._core.parallel import parallel_map
from textons._core.types import Bools, Count, Float32, Float64, Int64
from textons.classifiers.distances import summed_distances
from textons.classifiers.earth_movers import EarthMovers
from textons.classifiers.nearest import NearestNeighbour

_ROWS_PER_TASK = 32


class BoundedNearestNeighbour(NearestNeighbour, tag="bounded-nearest-neighbour"):
    """A `NearestNeighbour` that is faster on signatures, since it solves few distances exactly.

    An earth mover's distance is solved only where lower bounds cannot settle the ranking. Its
    attributes are those of `NearestNeighbour`.

    Parameters
    ----------
    exact_classes : int
        This many nearest classes, and their scores, are those of the full search. A farther class
        is scored by a lower bound on its distance.

    Examples
    --------
    >>> from textons.classifiers import EarthMovers
    >>> from textons.features import Block, FeatureSet
    >>> block = Block("signature", 2, EarthMovers(dims=1))
    >>> features = FeatureSet.stack([block], [[np.float32([[1, at]])] for at in (0, 9, 2)])
    >>> BoundedNearestNeighbour().fit(features[:2], ["oak", "elm"]).predict(features[2:]).tolist()
    ['oak']
    """

    exact_classes: Count = 2

    def _distances(self, features: FeatureSet, ignored: Bools | None = None) -> Float32:
        classes = np.repeat(np.arange(len(self.counts_)), self.counts_)
        gains = 1.0 if self.balance_ is None else self.balance_[0, classes]
        return bounded_distances(
            self.blocks_,
            features.values,
            self.samples_,
            ignored,
            classes,
            self.exact_classes,
            gains,
        )


def bounded_distances(
    blocks: Sequence[Block],
    queries: Sequence[Float32],
    references: Sequence[Float32],
    ignored: Bools | None = None,
    classes: Int64 | None = None,
    exact_classes: int = 1,
    gains: Float64 | float = 1.0,
) -> Float32:
    """`(queries, references)` distances over all blocks, infinite where `ignored`.

    The nearest reference of each of a query's `exact_classes` nearest `classes` has its distance,
    and others may have a lower bound. Without classes, all references are one. References are
    ranked by their distances times their `gains`.
    """
    if not any(isinstance(block.distance, EarthMovers) for block in blocks):
        return summed_distances(blocks, queries, references, ignored)
    codes = np.zeros(len(references[0]), np.int64) if classes is None else classes

    def tighten(query: int, distances: Float32) -> None:
        """Replace the smallest bound by its distance until the nearest classes are settled."""
        pending, solved = distances * gains, np.zeros(len(distances), bool)
        settled = 0
        while settled < exact_classes and np.isfinite(pending[best := pending.argmin()]):
            if solved[best]:
                pending[codes == codes[best]] = np.inf
                settled += 1
            else:
                pair = [q[query, None] for q in queries], [r[best, None] for r in references]
                distances[best] = summed_distances(blocks, *pair).item()
                pending[best] = (distances * gains)[best]
                solved[best] = True

    def search(start: int) -> Float32:
        chunk = slice(start, start + _ROWS_PER_TASK)
        parts = zip(blocks, queries, references, strict=True)
        distances: Float32 = np.sum([_bounds(b, q[chunk], r) for b, q, r in parts], axis=0)
        if ignored is not None:
            distances[ignored[chunk]] = np.inf
        for query, bounds in enumerate(distances, start):
            tighten(query, bounds)
        return distances

    return np.concatenate(
        parallel_map(search, range(0, len(queries[0]), _ROWS_PER_TASK), "Comparing")
    )


def _bounds(block: Block, queries: Float32, references: Float32) -> Float32:
    distance = block.distance
    bound = distance.lower_bounds if isinstance(distance, EarthMovers) else distance.pairwise
    return block.weight * bound(queries, references)
