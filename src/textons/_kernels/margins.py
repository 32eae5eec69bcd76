"""The decisions of one-against-one support vector machines."""

import numpy as np

from textons._core.jit import kernel
from textons._core.types import Float64, Int64


@kernel
def smallest_margins(
    similarities: Float64, counts: Int64, coefficients: Float64, intercepts: Float64
) -> Float64:
    """`(classes, queries)`: each class's smallest margin over any other.

    `similarities` is the `(support vectors, queries)` kernel, and the rest has LIBSVM's layout.
    """
    classes, queries = len(counts), similarities.shape[1]
    ends, decisions = np.cumsum(counts), np.empty(queries)
    margins = np.full((classes, queries), np.inf)
    pair = 0
    for first in range(classes):
        for second in range(first + 1, classes):
            decisions[:] = intercepts[pair]
            pair += 1
            for own, rival in ((first, second - 1), (second, first)):
                for vector in range(ends[own] - counts[own], ends[own]):
                    weight = coefficients[rival, vector]
                    for query in range(queries):
                        decisions[query] += weight * similarities[vector, query]
            for query in range(queries):
                margins[first, query] = min(margins[first, query], decisions[query])
                margins[second, query] = min(margins[second, query], -decisions[query])
    return margins
