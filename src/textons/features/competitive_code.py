"""Competitive Code: the direction of the darkest line in each cell of a palm."""

from functools import cache
from itertools import product
from typing import Annotated, ClassVar

import cv2
import numpy as np
from msgspec import Meta
from numpy.typing import NDArray

from textons._core.blocks import Block, Distance, Features
from textons._core.errors import DataError
from textons._core.types import Float32
from textons._io.images.picture import Picture
from textons._kernels.templates import WORDS, packed_directions, shifted_hamming, shifted_planes
from textons.features.base import Extractor

Shift = Annotated[int, Meta(ge=0, le=8)]

#: The length of a packed code.
CODE_BYTES = 4 * WORDS * 8

_SIDE, _STEP, _CELLS, _RADIUS = 128, 4, 32, 17
_SIGMA, _BANDWIDTH = 4.6, 2.6


class ShiftedHamming(Distance, tag="shifted-hamming"):
    """Σ min(|a − b|, 6 − |a − b|) / 3N over the N cells valid in both codes; 1 if there are none.

    The least is taken over shifts of up to `max_shift` cells along both axes.
    """

    max_shift: Shift = 2

    vector: ClassVar[bool] = False

    def pairwise(self, queries: Float32, references: Float32) -> Float32:
        return self.between_packed(pack_codes(queries), pack_codes(references))

    def between_packed(self, queries: NDArray[np.uint8], references: NDArray[np.uint8]) -> Float32:
        """`pairwise` for what `pack_codes` returns."""
        if not queries.shape[1] == references.shape[1] == CODE_BYTES:
            raise DataError(f"a packed Competitive Code has {CODE_BYTES} bytes")
        words = np.ascontiguousarray(references).view(np.uint64)
        return np.array([shifted_hamming(self._shifted(query), words) for query in queries])

    def _shifted(self, code: NDArray[np.uint8]) -> NDArray[np.uint64]:
        planes = np.ascontiguousarray(code).view(np.uint32).reshape(4, _CELLS)
        return shifted_planes(planes, self.max_shift).reshape(-1, 4 * _CELLS).view(np.uint64)


class CompetitiveCode(Extractor, tag="competitive-code"):
    """Which of six Gabor filters responds least, in 32x32 cells (Kong and Zhang 2004).

    The picture is resampled to 128x128 and its borders are mirrored. Code j is a dark line whose
    normal is at jπ/6, and −1 a masked cell.
    """

    max_shift: Shift = 2

    @property
    def minimum_side(self) -> int:
        return _CELLS

    @property
    def blocks(self) -> tuple[Block, ...]:
        return (Block("compcode", _CELLS**2, ShiftedHamming(self.max_shift)),)

    def extract(self, picture: Picture) -> Features:
        picture.require_side(self.minimum_side)
        pixels = cv2.resize(picture.grey, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA)
        padded = np.pad(pixels - np.median(pixels[::_STEP, ::_STEP]), _RADIUS, "symmetric")
        windows = np.lib.stride_tricks.sliding_window_view(padded, (2 * _RADIUS + 1,) * 2)
        patches = windows[::_STEP, ::_STEP].reshape(_CELLS**2, -1)
        codes = (patches @ _filters()).argmin(axis=1).astype(np.float32)
        if picture.mask is not None:
            rows, columns = (np.arange(_CELLS) * side // _CELLS for side in picture.mask.shape)
            codes[~picture.mask[np.ix_(rows, columns)].ravel()] = -1
        return [codes[None]]


def pack_codes(codes: Float32) -> NDArray[np.uint8]:
    """Rows of 1,024 codes as four planes of bits, `CODE_BYTES` to a row."""
    if codes.shape[1] != _CELLS**2:
        raise DataError(f"a Competitive Code has {_CELLS**2} cells, not {codes.shape[1]}")
    cells = np.ascontiguousarray(codes, np.float32).reshape(-1, _CELLS, _CELLS)
    return packed_directions(cells).reshape(-1, 4 * _CELLS).view(np.uint8)


@cache
def _filters() -> Float32:
    """The zero-mean filters, one to a column."""
    kappa = np.sqrt(2 * np.log(2)) * (_BANDWIDTH + 1) / (_BANDWIDTH - 1)
    omega, angles = kappa / _SIGMA, np.arange(6) * np.pi / 6
    y, x = np.array(list(product(range(-_RADIUS, _RADIUS + 1), repeat=2))).T[..., None]
    u, v = x * np.cos(angles) + y * np.sin(angles), y * np.cos(angles) - x * np.sin(angles)
    waves = np.exp(-(omega**2) * (4 * u**2 + v**2) / (8 * kappa**2)) * np.cos(omega * u)
    return np.asarray(waves - waves.mean(axis=0), np.float32)
