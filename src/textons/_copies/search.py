"""Which images come from one picture, and which are only shots of one scene."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from textons._copies.candidates import Candidate, find_candidates
from textons._copies.comparison import DRIFT, difference
from textons._copies.sketches import Sketch, digest, sketch
from textons._core.parallel import with_progress
from textons._core.types import Float64, Int64
from textons._io.images.picture import ImageSource, Picture
from textons._run.runner import map_images, without_errors

_MOST_FAILURES = 3
_LEAST_SHOTS, _SHARE_OF_CLASS, _LEAST_MIXED_SHOTS = 3, 2 / 3, 8
# A copy of a shot is this much closer to it than the other shots are.
_CLOSER = 8
_NO_DIFFERENCE = 1e-4


class Copies(NamedTuple):
    """The copies among a list of images, which are given by their numbers.

    `sources` is the same for images that are identical or joined by `links`, which are pairs of
    near-copies or overlapping crops. `originals` is the first image with the same pixels. `scenes`
    are sets of repeated shots, which are not linked.
    """

    sources: Int64
    originals: Int64
    links: list[tuple[int, int]]
    scenes: list[list[int]]


class _Link(NamedTuple):
    first: int
    second: int
    difference: float


def find_originals(images: Sequence[ImageSource]) -> Int64:
    """For each image, the first with the same pixels. Raises `ImageError`."""
    return _firsts(without_errors(map_images(digest, images, "Checking images")))


def find_copies(images: Sequence[ImageSource], codes: Int64, minimum_side: int = 1) -> Copies:
    """Link copies and overlapping crops, even if turned, mirrored, resized or recompressed.

    The class numbers, `codes`, serve only to tell a fixed scene from copies. Each image is read
    once, and one `ImageError` names all that are unreadable or smaller than `minimum_side`.
    """

    def read(picture: Picture) -> Sketch:
        picture.require_side(minimum_side)
        return sketch(picture)

    sketches = without_errors(map_images(read, images, "Checking images"))
    originals = _firsts([each.digest for each in sketches])
    distinct = np.unique(originals)
    links, scenes = _search([sketches[image] for image in distinct], codes[distinct])
    pairs = sorted((int(distinct[link.first]), int(distinct[link.second])) for link in links)
    joined = DisjointSet(range(len(images)))
    for pair in [*enumerate(originals.tolist()), *pairs]:
        joined.merge(*pair)
    sources = _firsts([joined[image] for image in range(len(images))])
    return Copies(sources, originals, pairs, [distinct[scene].tolist() for scene in scenes])


def _firsts(keys: Sequence[object]) -> Int64:
    first: dict[object, int] = {}
    return np.array([first.setdefault(key, number) for number, key in enumerate(keys)])


def _search(sketches: list[Sketch], codes: Int64) -> tuple[list[_Link], list[list[int]]]:
    """Find the links between copies, and the scenes: sets of repeated shots of one subject.

    Within a scene, two images are linked only if they are much closer than its shots usually are.
    """
    candidates = find_candidates(sketches)

    @cache
    def measure(number: int) -> float:
        first, second, warp, _ = candidates[number]
        return difference(sketches[first], sketches[second], warp)

    every = list(enumerate(candidates))
    in_place = [(number, each) for number, each in every if _is_in_place(each, sketches)]
    limits, scenes = np.ones(len(sketches)), []
    while found := _scenes(*_join(in_place, measure, limits), codes):
        for shots, usual in found:
            if limits[shots[0]] == 1:
                scenes.append(shots)
            limits[shots] = usual / _CLOSER
    return _join(every, measure, limits)[1], scenes


def _join(
    candidates: list[tuple[int, Candidate]], measure: Callable[[int], float], limits: Float64
) -> tuple[DisjointSet, list[_Link]]:
    """Link the candidates that differ by less than both images' limits, with few comparisons."""
    joined, links = DisjointSet(range(len(limits))), []
    failures = [0] * len(limits)
    for number, (first, second, *_) in with_progress(candidates, len(candidates), "Comparing"):
        if min(failures[first], failures[second]) >= _MOST_FAILURES:
            continue
        if joined.connected(first, second):
            continue
        if (found := measure(number)) <= min(limits[first], limits[second]):
            joined.merge(first, second)
            links.append(_Link(first, second, found))
        else:
            failures[first] += 1
            failures[second] += 1
    return joined, links


def _is_in_place(candidate: Candidate, sketches: list[Sketch]) -> bool:
    first, second = sketches[candidate.first], sketches[candidate.second]
    if first.shape != second.shape:
        return False
    width, height = first.size
    corners = np.array([[0, width, 0, width], [0, 0, height, height], [1, 1, 1, 1]])
    moves = np.abs(candidate.warp @ corners - corners[:2]).max(axis=1)
    return bool((moves < DRIFT * first.size).all())


def _scenes(joined: DisjointSet, links: list[_Link], codes: Int64) -> list[tuple[list[int], float]]:
    """Find the linked sets that are repeated shots, and the usual difference within each.

    Pixels alone cannot tell sensor noise from recompression, so the labels decide. A set is taken
    for a scene if it makes up most of a class, or if it is large and has several labels.
    """
    differences: dict[int, list[float]] = {}
    for link in links:
        differences.setdefault(joined[link.first], []).append(link.difference)
    found, totals = [], np.bincount(codes)
    for member, among in differences.items():
        shots = sorted(joined.subset(member))
        classes, counts = np.unique(codes[shots], return_counts=True)
        fills_class = len(shots) >= _LEAST_SHOTS and any(counts > _SHARE_OF_CLASS * totals[classes])
        is_mixed = len(shots) >= _LEAST_MIXED_SHOTS and len(classes) > 1
        usual = float(np.quantile(among, 0.8))
        if (fills_class or is_mixed) and usual > _NO_DIFFERENCE:
            found.append((shots, usual))
    return found
