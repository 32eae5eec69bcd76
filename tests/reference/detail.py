"""The agreement of fine detail, from unpacked bits."""

import numpy as np
from scipy.ndimage import maximum_filter


def block_maps(probe, places, reference, valid, span):
    """`(64, span, span)`: for each block and shift, the bits that agree beyond half."""
    rows, columns = np.indices((8, 8))
    first = (rows + columns) % 2 == 1
    used = np.array([first, first, ~first, ~first])
    windows = np.lib.stride_tricks.sliding_window_view(probe, (8, 8), (1, 2))
    maps = []
    for top, left in 8 * np.indices((8, 8)).reshape(2, -1).T:
        block = reference[:, None, None, top : top + 8, left : left + 8]
        differing = ((windows != block) & used[:, None, None]).sum(axis=(0, 3, 4))
        agreeing = np.pad((64 - differing) * places * valid[top // 8, left // 8], span // 2)
        maps.append(agreeing[top : top + span, left : left + span])
    return np.array(maps)


def part_agreements(probe, places, turns, valid, moves, span):
    """`moves` is `(poses, 64, 2)`. A shift of `span // 2` is none."""
    maps = [block_maps(probe, places, *each, span) for each in zip(turns, valid, strict=True)]
    count = span - 16
    sums = [
        [
            sum(
                m[8 + y : 8 + y + count, 8 + x : 8 + x + count]
                for m, (y, x) in zip(pooled, move, strict=True)
            )
            for move in moves
        ]
        for pooled in maximum_filter(maps, (1, 1, 3, 3)).clip(-31, 31)
    ]
    turn, pose, *shift = np.unravel_index(np.argmax(sums), np.shape(sums))
    near, variances, in_place = np.zeros((16, 5, 5)), np.zeros(16), np.zeros((3, 16))
    for block, (y, x) in enumerate(moves[pose] + shift + 8):
        row, column = divmod(block, 8)
        seen = np.pad(places, span // 2)[8 * row + y, 8 * column + x]
        if seen and valid[turn, row, column]:
            own, part = maps[turn][block], row // 2 * 4 + column // 2
            near[part] += np.pad(own, 2)[y : y + 5, x : x + 5]
            variances[part] += np.mean(own[own != 0] ** 2)
            still = maps[0][block, span // 2 - 1 : span // 2 + 2, span // 2 - 1 : span // 2 + 2]
            rises = [(b - a) * bool(a and b) for a, _, b in (still[:, 1], still[1])]
            in_place[:, part] += still[1, 1], *rises
    return np.array([near.max(axis=(1, 2)), *in_place]) / np.sqrt(
        np.where(variances, variances, np.nan)
    )
