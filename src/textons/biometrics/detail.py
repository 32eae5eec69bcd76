"""Whether two pictures show the same creases in the same arrangement.

Damage that two pictures share makes their textures alike, but gives their creases no reason to line
up. Four things keep it out of this score:

- A part's agreement counts in deviations of its own agreement at wrong shifts, which blur widens.
- Spots, strokes and regular patterns that are far stronger than the skin are faded first.
- The parts that agree best are left out, and with them a stamp or a plaster.
- What lies in the same place to a fraction of a pixel, as dust does and a hand does not, is
  subtracted.

A pattern all over both pictures gets past these, so `coarse` is asked at the pose that is found.
"""

from collections.abc import Callable
from functools import cache
from itertools import product
from typing import Any, Literal, NamedTuple, TypeAlias

import cv2
import numpy as np
import scipy.fft
from numpy.typing import NDArray

from textons._core.parallel import parallel_map
from textons._core.types import Bools, Float32, Int64
from textons._io.images.picture import Picture
from textons._kernels.detail import PLACES, STRETCH, Words, block_words, part_agreements, strips
from textons.biometrics import coarse
from textons.features.pooled_sift import without_shading

#: The shifts along a side that a block is tried at, in 64ths of the side.
Span: TypeAlias = Literal[32, 64]
ALIGNED: Span = 32
UNALIGNED: Span = 64

_TURNS = (0, -16, 16)
_ANGLES = (-5.5, 0, 5.5)
_SCALES = (0.87, 0.96, 1.04, 1.14)
_SIDE, _PADDING = 128, 16
_PERIOD, _LOG_WIDTH, _ANGULAR_WIDTH = 13, 0.7, 0.3
#: The power of its own smoothed amplitudes that a spectrum is divided by.
_WHITENING = 0.6
#: Contrast of this many times the picture's median is an edge of something else.
_FOREIGN_CONTRAST = 8
#: A spot or stroke of this many times the usual height is faded by half.
_MARK_HEIGHT = 4
#: Likewise for a wave, against those of its length in all directions.
_PEAK_HEIGHT = 4
#: What the best of a part's shifts comes to between strangers.
_CHANCE = 1.9
#: The parts that count, as shares of those in view from the worst up.
_COUNTED = (0.15, 0.7)
_LEAST_PARTS = 5
#: Between these scores, a pair is also compared the other way round, which doubles the evidence.
_UNCLEAR = (1, 6)
#: An identical picture agrees by about 14, and so survives the subtraction.
_MOST_SUBTRACTED = 5
#: The movement, in deviations of its estimate, that shows a hand and not a pattern in the camera.
_LEAST_SLIP = 6
_RUN = np.eye(11, dtype=np.uint8)
_RUNS = _RUN, _RUN[::-1].copy(), _RUN.max(axis=0, keepdims=True), _RUN.max(axis=1, keepdims=True)

#: A template's detail. A probe is read at every place, and a reference in fixed blocks.
DETAIL = np.dtype(
    [
        ("planes", "<u8", (4, 64)),
        ("places", "<u8", PLACES),
        ("blocks", "<u8", (len(_TURNS), 2, 8, 8)),
        ("valid", "u1", (len(_TURNS), 8)),
        ("coarse", "<f2", (coarse.SIDE, coarse.SIDE, 2)),
    ]
)
Details: TypeAlias = NDArray[np.void]


class _Alignments(NamedTuple):
    """What `part_agreements` finds for a probe, with a row for each reference."""

    parts: Float32
    turns: Int64
    shifts: Int64


def working_size(picture: Picture) -> tuple[Float32, Bools]:
    """The picture in grey at 128x128, and which of those pixels count."""
    how = cv2.INTER_AREA if picture.grey.size > _SIDE**2 else cv2.INTER_CUBIC
    grey = np.asarray(cv2.resize(picture.grey, (_SIDE, _SIDE), interpolation=how), np.float32)
    if picture.mask is None:
        return grey, np.ones(grey.shape, np.bool_)
    return grey, cv2.resize(picture.mask.astype(np.float32), grey.shape) > 0.5


def detail_of(picture: Picture) -> Details:
    """One `DETAIL`: the signs of four line filters, upright and turned either way."""
    grey, inside = working_size(picture)
    grey = _without_marks(grey, inside)
    fine = without_shading(grey, 3)
    contrast = cv2.blur(np.abs(fine), (5, 5))
    plain = (inside & (contrast < _FOREIGN_CONTRAST * _usual(contrast, inside))).astype(np.float32)
    skin = np.asarray(cv2.erode(plain, np.ones((3, 3), np.uint8)), np.float32)
    views = [_turned(fine * skin, skin, turn) for turn in _TURNS]
    detail = _packed([planes for planes, _ in views], [shown for _, shown in views])
    detail["coarse"] = coarse.coarse_of(grey, inside)
    return detail


def detail_of_code(code: NDArray[np.uint8]) -> Details:
    """One `DETAIL` from a packed Competitive Code: upright only, and at half the density."""
    cells = np.unpackbits(code, bitorder="little").view(np.bool_).reshape(4, 32, 32)
    *lines, valid = cells.repeat(2, axis=1).repeat(2, axis=2)
    # The fourth plane tells odd directions from even ones.
    planes = np.array([*lines, lines[0] ^ lines[1] ^ lines[2]])
    # Without the picture, an edge or a stripe shows only as a long, straight run of one direction.
    directions = np.packbits(cells[:3], axis=0)[0]
    runs = np.zeros_like(directions)
    for line in _RUNS:
        even = (
            cv2.morphologyEx(directions, cv2.MORPH_GRADIENT, line, borderType=cv2.BORDER_REFLECT)
            == 0
        )
        runs |= cv2.dilate(even.view(np.uint8), line)
    shown = valid & (runs == 0).repeat(2, axis=0).repeat(2, axis=1)
    return _packed([planes], [shown.astype(np.float32)])


def _packed(planes: list[Bools], shown: list[Float32]) -> Details:
    """One `DETAIL` from `(4, 64, 64)` signs and `(64, 64)` shares of skin, for each turn given."""
    detail = np.zeros(1, DETAIL)
    for turn, (signs, share) in enumerate(zip(planes, shown, strict=True)):
        valid = cv2.blur(share, (8, 8), anchor=(0, 0)) > 0.7
        if not turn:
            detail["planes"], detail["places"] = _rows(signs), _rows(valid[:PLACES])
        detail["blocks"][0, turn] = block_words(_rows(signs), 8)
        detail["valid"][0, turn] = np.packbits(valid[::8, ::8])
    return detail


def agreements(
    probes: Details,
    references: Details,
    span: Span,
    pitch: float = 1,
    doubtful: float = 0,
    ceiling: Callable[[coarse.Comparison | None], float] | None = None,
) -> Float32:
    """The `(probes, references)` scores, which lie near 0 for strangers.

    `pitch` is how much coarser than its samples the detail is, which hides small movements. A pair
    that loses its score for lying still may be a hand after all, and keeps up to `doubtful`.
    Above that, it scores at most the `ceiling` of its coarse comparison.
    """
    blocks, valid = _blocks(references)

    def score(row: int) -> Float32:
        probe = probes[[row]]
        found = _align(probe, blocks, valid, span)
        scores = _score(found.parts, pitch, doubtful)
        for column in np.flatnonzero((scores > _UNCLEAR[0]) & (scores < _UNCLEAR[1])):
            back = _align(references[[column]], *_blocks(probe), span)
            scores[column] = (scores[column] + _score(back.parts, pitch, doubtful)[0]) / 2
        if ceiling is not None:
            for column in np.flatnonzero(scores > doubtful):
                most = ceiling(_compare_coarse(probe, references, found, int(column), span))
                scores[column] = min(scores[column], max(most, doubtful))
        return scores

    return np.array(parallel_map(score, range(len(probes))) if len(probes) > 1 else [score(0)])


def coarse_comparisons(
    probe: Details, references: Details, span: Span
) -> list[coarse.Comparison | None]:
    """Of one probe with each reference, at the pose of their fine detail."""
    found = _align(probe, *_blocks(references), span)
    return [_compare_coarse(probe, references, found, row, span) for row in range(len(references))]


def _align(probe: Details, blocks: Words, valid: Bools, span: Span) -> _Alignments:
    places = np.unpackbits(probe["places"].view(np.uint8), bitorder="little").view(np.bool_)
    words = block_words(probe["planes"][0].copy(), 1)
    laid, counted = strips(words, places.reshape(PLACES, 64), span)
    return _Alignments(*part_agreements(laid, counted, blocks, valid, _moves(span), span))


def _compare_coarse(
    probe: Details, references: Details, found: _Alignments, row: int, span: Span
) -> coarse.Comparison | None:
    down, across = np.divmod(found.shifts[row].reshape(8, 8), span)
    shifts = ((np.dstack([across, down]) - span // 2) / 64).astype(np.float32)
    degrees = _TURNS[found.turns[row]]
    return coarse.compare(probe["coarse"][0], references["coarse"][row], degrees, shifts)


def _blocks(details: Details) -> tuple[Words, Bools]:
    valid = np.unpackbits(details["valid"], axis=-1).view(np.bool_)
    return details["blocks"].copy(), valid.reshape(-1, len(_TURNS), 8, 8)


def _without_marks(grey: Float32, inside: Bools) -> Float32:
    """Fade what stands far out of its surroundings, or a few dots would decide all the signs."""
    half = cv2.resize(grey, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    ground = cv2.resize(cv2.medianBlur(half, 5), grey.shape)
    heights = np.abs(cv2.GaussianBlur(grey - ground, (0, 0), 0.8))
    limit = _MARK_HEIGHT * _usual(heights, inside) + 1e-6 * float(heights.max()) + 1e-30
    squares = np.square(cv2.dilate(heights, np.ones((3, 3), np.uint8)) / limit)
    return np.asarray(ground + (grey - ground) / (1 + squares * squares), np.float32)


def _usual(values: NDArray[Any], inside: Bools) -> float:
    counted = values[::3, ::3][inside[::3, ::3]]
    return float(np.median(counted)) if len(counted) else 0.0


def _score(parts: Float32, pitch: float, doubtful: float) -> Float32:
    seen = np.isfinite(parts[:, 0]).sum(axis=1, keepdims=True)
    ranks = np.arange(parts.shape[2])
    counted = (ranks >= np.floor(_COUNTED[0] * seen)) & (ranks < np.ceil(_COUNTED[1] * seen))
    count = np.maximum(counted.sum(axis=1), 1)
    posed, in_place = np.where(counted[:, None], np.sort(parts[:, :2]), 0).sum(axis=2).T / count
    slip = np.linalg.norm(np.nan_to_num(parts[:, 2:]).reshape(-1, 32) @ _slips(), axis=1)
    still = (_LEAST_SLIP - pitch * slip).clip(0, 1) * (1 - (posed - in_place) / 1.5).clip(0, 1)
    fixed = still * (in_place - 1).clip(0, _MOST_SUBTRACTED)
    whole = np.where(seen[:, 0] < _LEAST_PARTS, 0, posed - _CHANCE) * np.sqrt(count)
    scores = np.maximum(whole - fixed * np.sqrt(count), np.minimum(whole, doubtful))
    return np.asarray(scores, np.float32)


@cache
def _slips() -> Float32:
    """Unit vectors of how the parts move, down and then across, in a shift, a zoom or a turn."""
    rows, columns = np.indices((4, 4)).reshape(2, -1) - 1.5
    one, none = np.ones(16), np.zeros(16)
    slips = np.reshape([(one, none), (none, one), (rows, columns), (columns, -rows)], (4, 32)).T
    return np.asarray(slips / np.linalg.norm(slips, axis=0), np.float32)


def _turned(fine: Float32, skin: Float32, degrees: float) -> tuple[Bools, Float32]:
    """The filters' signs and the share of skin, at every second pixel of the turned picture."""
    size, edge = _SIDE + 2 * _PADDING, _PADDING // 2
    matrix = cv2.getRotationMatrix2D(((_SIDE - 1) / 2,) * 2, degrees, 1)
    shown = cv2.warpAffine(skin, matrix / 2, (_SIDE // 2,) * 2)
    matrix[:, 2] += _PADDING
    spectrum = scipy.fft.rfft2(cv2.warpAffine(fine, matrix, (size, size)))
    low = np.vstack([spectrum[-size // 4 :], spectrum[: size // 4]])[:, : size // 4 + 1]
    low = _without_peaks(low)
    power = cv2.GaussianBlur(np.abs(low) ** 2, (0, 0), 2)
    whitened = np.roll(low * (power + 1e-30) ** (-_WHITENING / 2), size // 4, axis=0)
    responses = scipy.fft.irfft2(whitened * _filters(), (size // 2,) * 2)
    return responses[:, edge:-edge, edge:-edge] > 0, np.asarray(shown, np.float32)


def _without_peaks(spectrum: NDArray[np.complex64]) -> NDArray[np.complex64]:
    """Fade what is far stronger than other directions at its frequency, as regular patterns are."""
    rings, amplitudes = _rings(), np.abs(spectrum) + np.float32(1e-15)
    logs = np.bincount(rings.ravel(), np.log(amplitudes).ravel()) / np.bincount(rings.ravel())
    squares = np.square(amplitudes / (_PEAK_HEIGHT * np.exp(logs, dtype=np.float32))[rings])
    return np.asarray(spectrum / (1 + squares), np.complex64)


@cache
def _rings() -> Int64:
    size = _SIDE // 2 + _PADDING
    rows, columns = np.indices((size, size // 2 + 1))
    return np.asarray(np.rint(np.hypot(rows - size // 2, columns)), np.int64)


def _rows(bits: Bools) -> Words:
    """Rows of 64 bits as words."""
    return np.packbits(bits, axis=-1, bitorder="little").view(np.uint64)[..., 0]


@cache
def _filters() -> Float32:
    """Even log-Gabor filters in four directions, on the lower half of the frequencies."""
    size = _SIDE // 2 + _PADDING
    down, across = np.fft.fftfreq(size, 2)[:, None], np.fft.rfftfreq(size, 2)
    octaves = np.log(np.hypot(down, across) * _PERIOD + 1e-9)
    directions = (np.arange(4)[:, None, None] + 0.5) * np.pi / 4
    off = (np.arctan2(down, across) - directions + np.pi / 2) % np.pi - np.pi / 2
    squares = (octaves / _LOG_WIDTH) ** 2 + (off / _ANGULAR_WIDTH) ** 2
    return np.asarray(np.exp(-squares / 2), np.float32)


@cache
def _moves(span: int) -> Int64:
    """How each small turn and change of scale moves each block, as an offset into its shifts."""
    rows, columns = 8 * (np.indices((8, 8)).reshape(2, -1) - 3.5)
    centres = rows + 1j * columns
    poses = [scale * np.exp(1j * np.radians(angle)) for angle, scale in product(_ANGLES, _SCALES)]
    moved = np.outer(np.array(poses) - 1, centres)
    down, across = (np.rint(x).clip(-STRETCH, STRETCH) for x in (moved.real, moved.imag))
    return np.asarray(down * span + across, np.int64)
