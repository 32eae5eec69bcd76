from types import SimpleNamespace

import numpy as np
import pytest
from reference.sparse import lasso_codes, lasso_objective, nearest_mask
from scipy.spatial.distance import cdist
from sklearn.decomposition import MiniBatchDictionaryLearning, sparse_encode

from textons._core.errors import DataError
from textons.descriptors import MR8
from textons.dictionaries.sparse import SparseDictionary
from textons.encoders import NearestTexton, lasso
from textons.encoders.lasso import Lasso


def problem(n_atoms, dims, n_points=60, seed=0):
    rng = np.random.default_rng(seed)
    atoms = rng.standard_normal((n_atoms, dims), np.float32)
    atoms *= rng.uniform(0.7, 1, (n_atoms, 1)) / np.linalg.norm(atoms, axis=1, keepdims=True)
    return rng.standard_normal((n_points, dims), np.float32), atoms


def with_atoms(encoder, atoms):
    return encoder.fit(SimpleNamespace(atoms_=atoms), atoms)


def assert_optimal(points, atoms, codes, penalty, allowed=True):
    pulls = (points - codes.astype(float) @ atoms) @ atoms.T
    assert (np.abs(pulls * allowed) <= penalty / 2 + 3e-4).all()
    used = codes != 0
    np.testing.assert_allclose(pulls[used], penalty / 2 * np.sign(codes[used]), atol=3e-4)


@pytest.mark.parametrize("n_nearest", [None, 1, 12, 16, 500])
def test_codes_match_coordinate_descent(n_nearest):
    points, atoms = problem(30, 12)
    allowed = nearest_mask(points, atoms, n_nearest or 30)
    codes = with_atoms(Lasso(0.8, n_nearest), atoms).encode(points)
    np.testing.assert_allclose(codes, lasso_codes(points, atoms, 0.8, allowed), atol=2e-3)


@pytest.mark.parametrize("penalty", [0.02, 0.3, 3])
@pytest.mark.parametrize(("n_atoms", "dims"), [(1, 1), (5, 2), (403, 8), (250, 81)])
def test_codes_are_optimal_on_the_nearest_textons(n_atoms, dims, penalty):
    points, atoms = problem(n_atoms, dims, 200, seed=n_atoms)
    codes = with_atoms(Lasso(penalty), atoms).encode(points)
    allowed = nearest_mask(points, atoms, 100)
    assert not codes[~allowed].any()
    assert_optimal(points, atoms, codes, penalty, allowed)


@pytest.mark.parametrize("n_nearest", [None, 7, 31])
def test_repeated_and_zero_textons_do_no_harm(n_nearest):
    points, atoms = problem(20, 4)
    atoms = np.concatenate([atoms, atoms, -atoms, 0 * atoms])
    codes = with_atoms(Lasso(0.1, n_nearest), atoms).encode(points)
    assert_optimal(points, atoms, codes, 0.1, nearest_mask(points, atoms, n_nearest or 80))


def test_a_dictionary_too_large_to_tabulate_gives_the_same_codes(monkeypatch):
    points, atoms = problem(150, 8)
    tabulated = with_atoms(Lasso(), atoms).encode(points)
    monkeypatch.setattr(lasso, "_MOST_TABULATED", 0)
    np.testing.assert_allclose(with_atoms(Lasso(), atoms).encode(points), tabulated, atol=1e-4)


def test_pooling_sums_absolute_codes():
    points, atoms = problem(150, 8, 1000)
    encoder = with_atoms(Lasso(), atoms)
    sums = np.abs(encoder.encode(points)).sum(axis=0)
    np.testing.assert_allclose(
        encoder.finish(encoder.accumulate(points))[0], sums / sums.sum(), 1e-4
    )
    assert not encoder.accumulate(0 * points).any()
    assert not encoder.accumulate(points[:0]).any()
    with pytest.raises(DataError, match="8-value"):
        encoder.accumulate(points[:, :7])


def test_codes_and_dictionary_reach_the_objective_of_scikit_learn(tile):
    points = np.ascontiguousarray(MR8().describe(np.pad(tile, 24, "reflect"), 2).values)
    exact = points.astype(float)

    # Its objective is half of ours, and so is its penalty.
    def reached(atoms):
        codes = sparse_encode(exact, atoms.astype(float), algorithm="lasso_lars", alpha=0.5)
        return lasso_objective(points, atoms, codes, 1).mean()

    ours = SparseDictionary().fit(points).atoms_
    codes = with_atoms(Lasso(), ours).encode(points)
    objective = lasso_objective(points, ours, codes, 1).mean()
    assert objective == pytest.approx(reached(ours), 1e-5)
    theirs = MiniBatchDictionaryLearning(40, alpha=0.5, max_iter=3, batch_size=64, random_state=0)
    assert objective < 1.005 * reached(theirs.fit(exact).components_)


def test_the_dictionary_finds_planted_atoms():
    rng = np.random.default_rng(0)
    planted = np.linalg.qr(rng.standard_normal((20, 6)))[0].T
    samples = (rng.uniform(2, 4, (3000, 6)) * (rng.random((3000, 6)) < 0.3)) @ planted
    atoms = SparseDictionary(6, n_batches=300, batch_size=128).fit(samples).atoms_
    assert np.abs(planted @ atoms.T).max(axis=1).min() > 0.98
    assert np.linalg.norm(atoms, axis=1).max() <= 1 + 1e-6


def test_the_dictionary_takes_few_and_blank_samples():
    assert not SparseDictionary(n_batches=3).fit(np.zeros((5, 8))).atoms_.any()
    np.testing.assert_allclose(SparseDictionary(3).fit([[3, 4]]).atoms_, [[0.6, 0.8]] * 3, 1e-4)


@pytest.mark.parametrize(
    ("n_atoms", "dims"), [(384, 8), (1200, 1), (1333, 5), (2048, 8), (6400, 8)]
)
def test_search_among_many_textons_is_exact(n_atoms, dims):
    rng = np.random.default_rng(dims)
    mixing = rng.standard_normal((dims, dims), np.float32)
    atoms, points = (rng.standard_normal((n, dims), np.float32) @ mixing for n in (n_atoms, 701))
    points[:20], points[20:40], points[40] = atoms[:20], 30 * points[20:40], 0
    encoder, distances = with_atoms(NearestTexton(), atoms), cdist(points, atoms, "sqeuclidean")
    found = distances[np.arange(len(points)), encoder.assign(points)]
    assert (found <= distances.min(axis=1) + 1e-6 * (points**2).sum(axis=1)).all()
    assert len(encoder.assign(points[:0])) == 0


@pytest.mark.parametrize("distinct", [1, 50])
def test_search_gives_the_first_of_identical_textons(distinct):
    points, atoms = problem(distinct, 8)
    encoder = with_atoms(NearestTexton(), np.tile(atoms, (2000 // distinct, 1)))
    np.testing.assert_array_equal(encoder.assign(points), cdist(points, atoms).argmin(axis=1))
