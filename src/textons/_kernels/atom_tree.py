"""Exact search among many short atoms, by the boxes around the leaves of a kd-tree.

Points are sorted by leaf and taken a block at a time, one in each lane. Their own leaves give
each a distance to beat. It then meets only the leaves whose box is nearer than that,
with one atom in each lane.
"""

from typing import Any, NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from textons._core.jit import inlined, kernel
from textons._core.types import Float32, Int32
from textons._kernels.blocks import four_products, scratch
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
    #: The same as `(leaves, DIMS + 2, atoms)`: coordinates, offsets and original numbers.
    leaves: Float32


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
    table = np.column_stack([distinct, offsets, numbers])[rows].transpose(0, 2, 1)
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
    )


def search_tree(points: Float32, tree: AtomTree) -> Int32:
    """For `(n, dims)` points, the number of a nearest atom; the first of identical ones."""
    planes = np.ascontiguousarray(points.T, np.float32)
    homes = _home_leaves(tree.axes @ planes, tree)
    # NumPy sorts 16-bit keys by counting.
    order = np.argsort(homes.astype(np.uint16), kind="stable")
    return _search(planes, homes, order.astype(np.int32), tree)


@kernel
def _home_leaves(turned: Float32, tree: AtomTree) -> Int32:
    axes, values, homes = tree.split_axes, tree.split_values, tree.homes
    nodes, level = np.ones(turned.shape[1], np.int32), 1
    while level < len(axes):
        for point in range(len(nodes)):
            node = nodes[point]
            nodes[point] += node + (item(turned, (item(axes, node), point)) > item(values, node))
        level *= 2
    for point in range(len(nodes)):
        nodes[point] = item(homes, nodes[point] - len(axes))
    return nodes


@kernel
def _search(planes: Float32, homes: Int32, order: Int32, tree: AtomTree) -> Int32:
    axes, _, _, _, lows, highs, atoms, offsets, leaves = tree
    labels = np.empty(len(order), np.int32)
    block, turned = scratch(DIMS, WIDE), scratch(_AXES, WIDE)
    points = np.zeros(WIDE * DIMS, np.float32)
    best, winners = scratch(WIDE, LANES), scratch(WIDE, LANES)
    visits, masks = np.empty(len(leaves) + 1, np.int32), np.empty(len(leaves) + 1, np.uint32)
    for start in range(0, len(order), WIDE):
        count = min(WIDE, len(order) - start)
        for lane in range(WIDE):
            point = item(order, start + min(lane, count - 1))
            for dim in range(len(planes)):
                block[dim, lane] = points[lane * DIMS + dim] = item(planes, (dim, point))
            store(best, (lane, 0), full(_NEVER, LANES))
        for axis in range(_AXES):
            along = full(0, WIDE)
            for dim in range(len(planes)):
                along += load(block, (dim, 0), WIDE) * item(axes, (axis, dim))
            store(turned, (axis, 0), along)
        first, last = homes[order[start]], homes[order[start + count - 1]]
        low, high = min(first, last), max(first, last) + 1
        reach = _reach(block, atoms, offsets, low, high)
        found = np.uint64(0)
        for leaf in range(len(leaves)):
            mask = lanes_at_most(_box_gaps(turned, lows, highs, leaf), reach)
            visits[found], masks[found] = leaf, mask
            found += np.uint64(mask != 0)
        for visit in range(found):
            _meet(points, leaves, item(visits, visit), item(masks, visit), best, winners)
        for lane in range(count):
            scores = load(best, (lane, 0), LANES)
            number = largest(if_less(scores, largest(scores), 0, load(winners, (lane, 0), LANES)))
            labels[order[start + lane]] = number
    return labels


@inlined
def _reach(block: Float32, atoms: Float32, offsets: Float32, low: int, high: int) -> Any:
    """Each point's least squared distance to a run of leaves, with room for rounding."""
    score, energy = full(_NEVER, WIDE), full(0, WIDE)
    for first in range(low * _LEAF, high * _LEAF, 4):
        a, b, c, d = four_products(block, atoms, first)
        left = maximum(a + item(offsets, first), b + item(offsets, first + 1))
        right = maximum(c + item(offsets, first + 2), d + item(offsets, first + 3))
        score = maximum(maximum(left, right), score)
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
        a, b = _scores(left, points, lane * DIMS), _scores(right, points, lane * DIMS)
        held, score = load(best, (lane, 0), LANES), maximum(a, b)
        number = if_less(a, b, right[DIMS + 1], left[DIMS + 1])
        store(winners, (lane, 0), if_less(held, score, number, load(winners, (lane, 0), LANES)))
        store(best, (lane, 0), maximum(score, held))


@inlined
def _scores(half: tuple[Any, ...], points: Float32, at: int) -> Any:
    # Written out, since Numba would index the tuple through a jump table.
    score = half[DIMS] + half[0] * item(points, at) + half[1] * item(points, at + 1)
    score = score + half[2] * item(points, at + 2) + half[3] * item(points, at + 3)
    score = score + half[4] * item(points, at + 4) + half[5] * item(points, at + 5)
    return score + half[6] * item(points, at + 6) + half[7] * item(points, at + 7)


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
