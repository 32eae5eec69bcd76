"""Features under several fits of one extractor, for little more than the cost of one.

Fits with the same parameters and seed have the same descriptors, and differ only in their textons.
So one extractor is given all their encoders, and describes each picture once.
"""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np

from textons._core.blocks import Features
from textons._core.types import Float32, Float64
from textons._io.images.picture import Picture
from textons.encoders.base import Encoder
from textons.features import (
    Combined,
    Extractor,
    RegionHistograms,
    RegionSignatures,
    RegisteredViews,
    TextonPipeline,
)
from textons.features.base import joined_features
from textons.features.pooled_sift import PooledSIFT

# A user's subclass may do anything with its encoders' results, so these are exact types.
_SHARING = TextonPipeline, PooledSIFT, RegionHistograms, RegisteredViews


def extract_each(fits: Sequence[Extractor], picture: Picture) -> list[Features]:
    """`[fit.extract(picture) for fit in fits]`, for fits of the same parameters and seed."""
    fitted: Sequence[Any] = fits
    kind = type(fits[0])
    if len(fits) == 1 or not fits[0].learns or kind is RegionSignatures:
        return [fits[0].extract(picture)] * len(fits)
    if kind is Combined:
        parts = zip(*(fit.parts_ for fit in fitted), strict=True)
        by_fit = zip(*(extract_each(same, picture) for same in parts), strict=True)
        return list(map(joined_features, by_fit))
    if kind not in _SHARING:
        return [fit.extract(picture) for fit in fits]
    books = list(zip(*(fit.codebooks_ for fit in fitted), strict=True))
    shared = copy(fitted[0])
    shared.codebooks_ = [
        replace(same[0], encoder=_Encoders([book.encoder for book in same])) for same in books
    ]
    blocks = iter(shared.extract(picture))
    found: list[list[Float32]] = [[] for _ in fits]
    for same in books:
        for features, book in zip(found, same, strict=True):
            features += islice(blocks, len(book.encoder.sizes))
    return list(found)


class _Encoders(Encoder):
    """Several encoders as one, with their sums end to end and their blocks in turn."""

    encoders: list[Encoder]

    def accumulate(self, values: Float32) -> Float64:
        sums = [encoder.accumulate(values) for encoder in self.encoders]
        self._shapes = [each.shape for each in sums]
        return np.concatenate(sums, axis=None)

    def finish_views(self, views: Sequence[Float64]) -> list[Float32]:
        ends = np.cumsum([np.prod(shape) for shape in self._shapes])
        by_encoder = np.split(np.array(views), ends[:-1], axis=1)
        parts = zip(self.encoders, self._shapes, by_encoder, strict=True)
        return [
            rows
            for encoder, shape, sums in parts
            for rows in encoder.finish_views(list(sums.reshape(-1, *shape)))
        ]
