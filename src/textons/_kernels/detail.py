"""Agreement of two pictures' fine detail, block by block, over a range of poses.

A picture is 64x64 samples, cut into 8x8 blocks of 8x8 samples. A block's bits fill two words. Four
blocks make a part. Indices are unsigned, since Numba cannot vectorise one that may be negative.
"""

import numpy as np
from numpy.typing import NDArray

from textons._core.jit import kernel
from textons._core.types import Bools, Float32, Int64
from textons._kernels.templates import ones

Words = NDArray[np.uint64]
Maps = NDArray[np.int8]

#: The places along a side at which a block fits.
PLACES = 57
#: How far a pose may move a block beyond the shift of the whole, in samples.
STRETCH = 7
#: How far each part may stray from the pose, in samples.
SLACK = 2

_CHEQUERS = np.uint64(0xAA55AA55AA55AA55)
_at = np.uint64


@kernel
def block_words(planes: Words, step: int) -> Words:
    """`(2, places, places)` words of the blocks at every `step`th place of `(4, 64)` rows of bits.

    Neighbouring samples say much the same, so two planes share a word like a board's two colours.
    """
    count = (PLACES + step - 1) // step
    words = np.zeros((2, count, count), np.uint64)
    for plane in range(4):
        colour = _CHEQUERS if plane < 2 else ~_CHEQUERS
        for column in range(count):
            word = np.uint64(0)
            for row in range(64):
                byte = planes[plane, row] >> np.uint64(column * step) & np.uint64(255)
                word = word << np.uint64(8) | byte
                if row >= 7 and (row - 7) % step == 0:
                    words[plane % 2, (row - 7) // step, column] |= word & colour
    return words


@kernel
def strips(words: Words, valid: Bools, span: int) -> tuple[Words, Maps]:
    """For each column of blocks, the probe's words and validity at `span` shifts across.

    What one block meets at all its `span` x `span` shifts then lies together.
    """
    half = span // 2
    laid = np.zeros((2, 8, (56 + span) * span), np.uint64)
    counted = np.zeros((8, (56 + span) * span), np.int8)
    for column in range(8):
        left = 8 * column - half
        for row in range(PLACES):
            for place in range(max(left, 0), min(left + span, PLACES)):
                at = (row + half) * span + place - left
                laid[0, column, at], laid[1, column, at] = (
                    words[0, row, place],
                    words[1, row, place],
                )
                counted[column, at] = -1 if valid[row, place] else 0
    return laid, counted


@kernel
def _fill_maps(
    laid: Words, counted: Maps, words: Words, valid: Bools, span: int, maps: Maps
) -> None:
    """By how many bits each block agrees beyond half at each shift. Rows of zeros lie around."""
    for column in range(8):
        for turn in range(len(words)):
            for row in range(8):
                # Shifts beyond the probe's top and bottom are skipped, eight rows at a time.
                low, high = max(span // 2 - 8 * row, 0), min(64 + span // 2 - 8 * row, span)
                source, target = _at((8 * row + low) * span), _at((SLACK + low) * span)
                block, count = 64 * turn + 8 * row + column, _at((high - low) * span)
                if not valid[turn, row, column]:
                    maps[block] = 0
                    continue
                first, second = words[turn, 0, row, column], words[turn, 1, row, column]
                for at in range(count):
                    differing = ones(laid[0, column, source + at] ^ first)
                    differing += ones(laid[1, column, source + at] ^ second)
                    agreeing = np.int8(np.uint64(64) - differing)
                    maps[block, target + at] = agreeing & counted[column, source + at]


@kernel
def _pool(maps: Maps, turn: int, span: int, across: Maps, pooled: Maps) -> None:
    """The best of each 3x3 shifts, which lets skin stretch a little.

    The values are clipped, so that four add up within a byte.
    """
    width, edge, one = _at(span), _at(SLACK * span), _at(1)
    for block in range(64):
        own = 64 * turn + block
        for at in range(width * width):
            sides = max(maps[own, edge - one + at], maps[own, edge + one + at])
            across[width + at] = max(maps[own, edge + at], sides)
        for at in range(width * width):
            best = max(across[width + at], max(across[at], across[width + width + at]))
            pooled[block, at] = min(max(best, np.int8(-31)), np.int8(31))


@kernel
def _sum_pose(
    pooled: Maps, starts: Int64, outside: NDArray[np.int16], sums: NDArray[np.int16]
) -> int:
    """Add up the blocks at the shifts of one pose, and return the largest sum."""
    for at in range(_at(len(sums))):
        sums[at] = outside[at]
    for block in range(0, 64, 4):
        a, b = _at(starts[block]), _at(starts[block + 1])
        c, d = _at(starts[block + 2]), _at(starts[block + 3])
        for at in range(_at(len(sums))):
            two = pooled[block, a + at] + pooled[block + 1, b + at]
            sums[at] += np.int8(two + pooled[block + 2, c + at] + pooled[block + 3, d + at])
    best = sums[0]
    for at in range(_at(len(sums))):
        best = max(best, sums[at])
    return int(best)


@kernel
def _variance(maps: Maps, block: int, span: int) -> float:
    """Of a block's agreement over its shifts, nearly all of which are wrong ones."""
    squares, count, edge = np.int32(0), np.int32(0), _at(SLACK * span)
    for at in range(_at(span * span)):
        value = np.int32(maps[block, edge + at])
        squares, count = np.int32(squares + value * value), np.int32(count + (value != 0))
    return float(squares / max(int(count), 1))


@kernel
def _rise(before: int, after: int) -> int:
    """Nothing where a zero shows that one side is out of view."""
    return after - before if before and after else 0


@kernel
def part_agreements(
    laid: Words, counted: Maps, words: Words, valid: Bools, moves: Int64, span: int
) -> tuple[Float32, Int64, Int64]:
    """`(references, 4, 16)` agreements of the parts, in deviations of those at wrong shifts.

    The first is at the pose and shift at which all the blocks agree best, and the second with the
    pictures laid exactly on each other. The last two are how much better they agree a sample down
    from there than up, and right than left. All are NaN for a part that is out of view.
    With them come each reference's best turn, and the shifts at which its 64 blocks then lie.

    `laid` and `counted` are a probe's `strips`. `words` is `(references, turns, 2, 8, 8)`, upright
    first, and `valid` marks their blocks. `moves` holds `(poses, 64)` offsets into a map of shifts.
    """
    turns, edge, shifts = words.shape[1], SLACK * span, span - 2 * (STRETCH + 1)
    maps = np.zeros((64 * turns, span * span + 2 * edge + SLACK), np.int8)
    across = np.zeros(span * (span + 2), np.int8)
    pooled = np.zeros((64, span * span), np.int8)
    outside = np.zeros(shifts * span, np.int16)
    sums = np.empty_like(outside)
    outside[np.arange(len(sums)) % span >= shifts] = -16_000
    starts = moves + (STRETCH + 1) * (span + 1)
    found = np.full((len(words), 4, 16), np.nan, np.float32)
    best_turns, placed = np.zeros(len(words), np.int64), np.zeros((len(words), 64), np.int64)
    side, centre = 2 * SLACK + 1, edge + span // 2 * (span + 1)
    near = np.empty(side * side, np.int32)
    for reference in range(len(words)):
        _fill_maps(laid, counted, words[reference], valid[reference], span, maps)
        best, best_turn, best_pose, best_shift = -16_000, 0, 0, 0
        for turn in range(turns):
            _pool(maps, turn, span, across, pooled)
            for pose in range(len(starts)):
                total = _sum_pose(pooled, starts[pose], outside, sums)
                if total > best:
                    best, best_turn, best_pose, best_shift = total, turn, pose, 0
                    while sums[best_shift] != total:
                        best_shift += 1
        best_turns[reference], placed[reference] = best_turn, starts[best_pose] + best_shift
        for part in range(16):
            near[:] = 0
            variance, in_place, down, right = 0.0, 0, 0, 0
            for corner in range(4):
                row, column = part // 4 * 2 + corner // 2, part % 4 * 2 + corner % 2
                block, own = 8 * row + column, 64 * best_turn + 8 * row + column
                shift = starts[best_pose, block] + best_shift
                if (
                    valid[reference, best_turn, row, column]
                    and counted[column, 8 * row * span + shift]
                ):
                    variance += _variance(maps, own, span)
                    in_place += maps[block, centre]
                    down += _rise(maps[block, centre - span], maps[block, centre + span])
                    right += _rise(maps[block, centre - 1], maps[block, centre + 1])
                    for at in range(len(near)):
                        near[at] += maps[own, max(shift + at // side * span + at % side - SLACK, 0)]
            if variance:
                for kind, value in enumerate((np.int64(near.max()), in_place, down, right)):
                    found[reference, kind, part] = value / np.sqrt(variance)
                strayed = near.argmax() // side * span + near.argmax() % side - SLACK * (span + 1)
                for corner in range(4):
                    block = 16 * (part // 4) + 8 * (corner // 2) + part % 4 * 2 + corner % 2
                    placed[reference, block] += strayed
    return found, best_turns, placed
