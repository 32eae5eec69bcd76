import numpy as np
import pytest
from reference.regions import earth_movers

from textons._core.blocks import Block, FeatureSet
from textons._core.errors import DataError
from textons.classifiers import NearestNeighbour
from textons.classifiers.bounded_nearest import BoundedNearestNeighbour
from textons.classifiers.distances import ChiSquare
from textons.classifiers.earth_movers import EarthMovers
from textons.classifiers.familiarity import Familiarity
from textons.features.regions import signature


def signatures(count, clusters=12, dims=5, seed=0):
    """Random signatures, some of whose clusters are unused."""
    values = np.random.default_rng(seed).random((count, clusters, 1 + dims), np.float32)
    values[:, 1:, 0] *= values[:, 1:, 0] > 0.2
    return values.reshape(count, -1)


@pytest.mark.parametrize("squared", [False, True])
def test_the_distance_solves_the_linear_programme(squared):
    first, second = signatures(3), signatures(3, clusters=7, seed=1)
    expected = [[earth_movers(a, b, 5, squared) for b in second] for a in first]
    distance = EarthMovers(5, squared)
    assert distance.pairwise(first, second) == pytest.approx(np.array(expected), rel=1e-4)
    assert np.diag(distance.pairwise(first, first)) == pytest.approx(0, abs=1e-6)


@pytest.mark.parametrize("scale", [0, 1e-7, 1, 1e6])
def test_moving_a_point_costs_its_way(scale):
    here, there = np.array([[[1, 0, 0, 0, 9, 9]], [[2, 3 * scale, 4 * scale, 0, 0, 0]]], np.float32)
    assert EarthMovers(2).pairwise(here, there)[0, 0] == pytest.approx(5 * scale, rel=1e-5)


@pytest.mark.parametrize("squared", [False, True])
def test_bounds_hold_and_are_close(squared):
    first, second = signatures(6), signatures(21, clusters=9, seed=1)
    distance = EarthMovers(5, squared)
    ratios = distance.lower_bounds(first, second) / distance.pairwise(first, second)
    assert ratios.max() < 1.0001
    assert np.median(ratios) > 0.97
    flat = np.tile(np.float32([1, 0, 0, 0, 0, 0]), (1, 3))
    assert distance.lower_bounds(flat, flat) == pytest.approx(0, abs=1e-6)


@pytest.mark.parametrize("row", [[1, 0], [0, 1, 1], [-1, 1, 1, 2, 0, 0], [1, np.nan, 0]])
def test_what_is_not_a_signature_is_refused(row):
    with pytest.raises(DataError, match="signature"):
        EarthMovers(2).pairwise(np.float32([row]), np.float32([[1, 0, 0]]))


def test_a_signature_holds_shares_and_centres():
    clusters = signature(np.float32([[0, 1], [0, 1], [0, 1], [5, 5]]), 4).reshape(4, 3)
    assert sorted(clusters[clusters[:, 0] > 0].tolist()) == [[0.25, 5, 5], [0.75, 0, 1]]


@pytest.mark.parametrize("exact", [1, 2, 9])
def test_the_bounded_search_agrees_with_the_full_one(exact):
    blocks = Block("a", 72, EarthMovers(5, True)), Block("b", 6, ChiSquare(), weight=0.1)
    features = FeatureSet(blocks, (signatures(36), signatures(36, 1)), np.ones(36, np.int64))
    labels, groups = np.arange(24) % 4, np.arange(24) % 12
    full, bounded = (
        np.vstack(
            [
                rule.fit(features[:24], labels, groups).held_out_scores_,
                rule.class_scores(features[24:]),
            ]
        )
        for rule in (NearestNeighbour(), BoundedNearestNeighbour(exact))
    )
    assert np.array_equal(bounded.argmax(axis=1), full.argmax(axis=1))
    assert np.sort(bounded)[:, -exact:] == pytest.approx(np.sort(full)[:, -exact:], rel=1e-5)
    assert (bounded >= full - 1e-5).all()


def test_familiarity_finds_the_nearest_signature_through_bounds():
    distance = EarthMovers(5)
    features = FeatureSet((Block("a", 72, distance),), (signatures(30),), np.ones(30, np.int64))
    untested = np.full((20, 4), np.nan)
    familiar = Familiarity().fit(features[:20], np.arange(20) % 4, np.arange(20), untested)
    exact = distance.pairwise(signatures(30), signatures(30)[:20]) + 9 * np.eye(30, 20)
    limit = np.exp(familiar.limit_ / familiar.weights_[2] - 0.1)
    assert limit == pytest.approx(np.quantile(exact[:20].min(axis=1), 0.95), 1e-5)
    assert familiar.nearest(features[20:]) == pytest.approx(exact[20:].min(axis=1), 1e-5)
