"""Exact search among many short atoms, by the boxes around the leaves of a kd-tree.

Points are sorted by leaf and taken a block at a time, one in each lane. Their own leaves give
each a distance to beat. It then meets only the other leaves whose box is nearer than that,
with one atom in each lane.
"""

from typing import Any, NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from textons._core.jit import inlined, kernel
from textons._core.types import Float32, Int32
from textons._kernels.blocks import copy_block, scratch
from textons._kernels.simd import (
    LANES,
    WIDE,
    full,
    if_less,
    item,
    lanes_at_most,
    largest,
    load,
    maximum,
    minimum,
    store,
)

#: Shorter atoms are padded to this length, so that a whole leaf stays in registers.
DIMS = 8
# The remaining principal axes rule out fewer leaves than they cost.
_AXES = 5
_LEAF = 2 * LANES
_NEVER = -1e37


class AtomTree(NamedTuple):
    """Node n has the children 2n and 2n + 1. Splits and boxes lie along the principal `axes`."""

    axes: Float32
    split_axes: Int32
    split_values: Float32
    #: The leaf under each node of the last level.
    homes: Int32
    lows: Float32
    highs: Float32
    #: Leaf after leaf, with −‖atom‖²/2 for each.
    atoms: Float32
    offsets: Float32
    #: The same as `(leaves, DIMS + 2, atoms)`: coordinates, offsets and places in `atoms`.
    leaves: Float32
    #: The original number of the atom in each place.
    numbers: Int32


def build_tree(atoms: Float32) -> AtomTree:
    """Split the distinct atoms, of at most `DIMS` values, until each part fills one leaf."""
    distinct, numbers = np.unique(atoms, axis=0, return_index=True)
    distinct = np.pad(distinct, ((0, 0), (0, DIMS - atoms.shape[1])))
    axes = np.linalg.eigh(np.cov(distinct.T, bias=True))[1].T[-_AXES:]
    turned = distinct @ axes.T
    inner = 2 ** int(np.ceil(np.log2(-(-len(distinct) // _LEAF))))
    split_axes, split_values = np.zeros(inner, np.int32), np.full(inner, np.inf, np.float32)
    members = [np.arange(0), np.arange(len(distinct))]
    for node in range(1, inner):
        held = members[node]
        cut = _LEAF * -(-len(held) // (2 * _LEAF))
        if cut < len(held):
            split_axes[node] = axis = turned[held].var(axis=0).argmax()
            held = held[np.argsort(turned[held, axis])]
            split_values[node] = turned[held[cut], axis]
        members += held[:cut], held[cut:]
    homes = np.cumsum([len(held) > 0 for held in members[inner:]], dtype=np.int32) - 1
    rows = np.array([np.resize(held, _LEAF) for held in members[inner:] if len(held)])
    offsets = -np.einsum("ij,ij->i", distinct, distinct) / 2
    places = np.arange(rows.size).reshape(rows.shape)
    table = np.dstack([distinct[rows], offsets[rows], places]).transpose(0, 2, 1)
    leaves = scratch(len(rows), (DIMS + 2) * _LEAF).reshape(table.shape)
    leaves[:] = table
    return AtomTree(
        np.ascontiguousarray(axes[:, : atoms.shape[1]], np.float32),
        split_axes,
        split_values,
        homes,
        turned[rows].min(axis=1).astype(np.float32),
        turned[rows].max(axis=1).astype(np.float32),
        distinct[rows.ravel()],
        offsets[rows.ravel()],
        leaves,
        numbers[rows.ravel()].astype(np.int32),
    )


def search_tree(points: Float32, tree: AtomTree) -> Int32:
    """For `(n, dims)` points, the number of a nearest atom; the first of identical ones."""
    return _search(np.ascontiguousarray(points.T, np.float32), tree)


@kernel
def _by_home_leaf(planes: Float32, tree: AtomTree) -> tuple[Int32, Int32]:
    """The leaf that each point falls in, and the points in the order of their leaves."""
    axes, values, count = tree.split_axes, tree.split_values, planes.shape[1]
    block, turned = scratch(DIMS, WIDE), scratch(_AXES, WIDE)
    homes, nodes = np.empty(count, np.int32), np.empty(WIDE, np.int32)
    starts = np.zeros(len(tree.leaves) + 1, np.int32)
    for start in range(0, count, WIDE):
        lanes, level = copy_block(planes, start, block), 1
        _turn(block, tree.axes, turned)
        nodes[:] = 1
        while level < len(axes):
            for lane in range(WIDE):
                node = nodes[lane]
                nodes[lane] += node + (item(turned, (item(axes, node), lane)) > item(values, node))
            level *= 2
        for lane in range(lanes):
            homes[np.uint64(start + lane)] = home = item(tree.homes, nodes[lane] - len(axes))
            starts[np.uint64(home + 1)] += 1
    for leaf in range(1, len(starts)):
        starts[leaf] += starts[leaf - 1]
    order = np.empty(count, np.int32)
    for point in range(count):
        home = np.uint32(homes[point])
        order[np.uint32(starts[home])] = point
        starts[home] += 1
    return homes, order


@kernel
def _search(planes: Float32, tree: AtomTree) -> Int32:
    axes, _, _, _, lows, highs, atoms, offsets, leaves, numbers = tree
    homes, order = _by_home_leaf(planes, tree)
    labels = np.empty(len(order), np.int32)
    block, turned, at_home = scratch(DIMS, WIDE), scratch(_AXES, WIDE), scratch(2, WIDE)
    points = block.reshape(DIMS * WIDE)
    best, winners = scratch(WIDE, LANES), scratch(WIDE, LANES)
    visits, masks = np.empty(len(leaves) + 1, np.int32), np.empty(len(leaves) + 1, np.uint32)
    for start in range(0, len(order), WIDE):
        count = min(WIDE, len(order) - start)
        for lane in range(WIDE):
            point = item(order, start + min(lane, count - 1))
            for dim in range(len(planes)):
                points[np.uint64(dim * WIDE + lane)] = item(planes, (dim, point))
        _turn(block, axes, turned)
        low, high = homes[order[start]], homes[order[start + count - 1]] + 1
        reach = _reach(block, atoms, offsets, low, high, at_home)
        for lane in range(WIDE):
            store(best, (lane, 0), full(at_home[0, lane], LANES))
            store(winners, (lane, 0), full(at_home[1, lane], LANES))
        found = np.uint64(0)
        for leaf in range(len(leaves)):
            mask = lanes_at_most(_box_gaps(turned, lows, highs, leaf), reach)
            visits[found], masks[found] = leaf, mask
            found += np.uint64((mask != 0) & ((leaf < low) | (leaf >= high)))
        for visit in range(found):
            _meet(points, leaves, item(visits, visit), item(masks, visit), best, winners)
        for lane in range(count):
            scores = load(best, (lane, 0), LANES)
            place = largest(if_less(scores, largest(scores), 0, load(winners, (lane, 0), LANES)))
            labels[np.uint32(item(order, start + lane))] = item(numbers, np.int32(place))
    return labels


@inlined
def _turn(block: Float32, axes: Float32, turned: Float32) -> None:
    for axis in range(_AXES):
        along = full(0, WIDE)
        for dim in range(axes.shape[1]):
            along += load(block, (dim, 0), WIDE) * item(axes, (axis, dim))
        store(turned, (axis, 0), along)


@inlined
def _reach(
    block: Float32, atoms: Float32, offsets: Float32, low: int, high: int, found: Float32
) -> Any:
    """Each point's least squared distance to a run of leaves, with room for rounding.

    The best score and its atom's place are put in `found`.
    """
    score, place, energy = full(_NEVER, WIDE), full(0, WIDE), full(0, WIDE)
    for first in range(low * _LEAF, high * _LEAF, 2):
        a, b = full(item(offsets, first), WIDE), full(item(offsets, first + 1), WIDE)
        for dim in range(DIMS):
            a += load(block, (dim, 0), WIDE) * item(atoms, (first, dim))
            b += load(block, (dim, 0), WIDE) * item(atoms, (first + 1, dim))
        better = maximum(a, b)
        place = if_less(score, better, if_less(a, b, first + 1, first), place)
        score = maximum(better, score)
    store(found, (0, 0), score)
    store(found, (1, 0), place)
    for dim in range(DIMS):
        energy += load(block, (dim, 0), WIDE) * load(block, (dim, 0), WIDE)
    return (energy - 2 * score) * 1.0001 + 2e-5 * energy


@inlined
def _box_gaps(turned: Float32, lows: Float32, highs: Float32, leaf: int) -> Any:
    """Each point's squared distance to a leaf's box."""
    gaps = full(0, WIDE)
    for axis in range(_AXES):
        along = load(turned, (axis, 0), WIDE)
        gap = along - minimum(maximum(along, item(lows, (leaf, axis))), item(highs, (leaf, axis)))
        gaps += gap * gap
    return gaps


@inlined
def _meet(
    points: Float32, leaves: Float32, leaf: int, mask: Any, best: Float32, winners: Float32
) -> None:
    """Raise `best`, x·atom − ‖atom‖²/2, for the points in `mask`, and note which atoms did."""
    left, right = _half_leaf(leaves, leaf, 0), _half_leaf(leaves, leaf, LANES)
    while mask:
        lane = trailing_zeros(mask)
        mask = np.uint32(mask & (mask - np.uint32(1)))
        a, b = _scores(left, points, lane), _scores(right, points, lane)
        held, score = load(best, (lane, 0), LANES), maximum(a, b)
        number = if_less(a, b, right[DIMS + 1], left[DIMS + 1])
        store(winners, (lane, 0), if_less(held, score, number, load(winners, (lane, 0), LANES)))
        store(best, (lane, 0), maximum(score, held))


@inlined
def _scores(half: tuple[Any, ...], points: Float32, at: int) -> Any:
    # Written out, since Numba would index the tuple through a jump table.
    score = half[DIMS] + half[0] * item(points, at) + half[1] * item(points, at + 1 * WIDE)
    score = score + half[2] * item(points, at + 2 * WIDE) + half[3] * item(points, at + 3 * WIDE)
    score = score + half[4] * item(points, at + 4 * WIDE) + half[5] * item(points, at + 5 * WIDE)
    return score + half[6] * item(points, at + 6 * WIDE) + half[7] * item(points, at + 7 * WIDE)


@inlined
def _half_leaf(leaves: Float32, leaf: int, first: int) -> tuple[Any, ...]:
    return (
        load(leaves, (leaf, 0, first), LANES),
        load(leaves, (leaf, 1, first), LANES),
        load(leaves, (leaf, 2, first), LANES),
        load(leaves, (leaf, 3, first), LANES),
        load(leaves, (leaf, 4, first), LANES),
        load(leaves, (leaf, 5, first), LANES),
        load(leaves, (leaf, 6, first), LANES),
        load(leaves, (leaf, 7, first), LANES),
        load(leaves, (leaf, 8, first), LANES),
        load(leaves, (leaf, 9, first), LANES),
    )
