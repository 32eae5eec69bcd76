"""The ridge classifier's pooling, and its shares of a large training set."""

import numpy as np
import pytest

from textons._kernels.units import mean_units
from textons.classifiers import Ridge, ridge
from textons.classifiers.folds import shares_of_every_class


@pytest.mark.parametrize("size", [1, 17, 300])
def test_pooled_rows_are_means_of_centred_unit_rows(size):
    rows = np.random.default_rng(size).normal(size=(7, size)).astype("f4")
    centred = rows.astype(float) - rows[6]
    units = centred / np.maximum(np.linalg.norm(centred, axis=1, keepdims=True), 1e-4)
    found = mean_units(rows, rows[6], np.array([0, 0, 4]), np.array([4, 1, 3]))
    np.testing.assert_allclose(found, [units[:4].mean(0), units[0], units[4:].mean(0)], atol=1e-6)


@pytest.mark.parametrize("seed", range(5))
def test_shares_cover_every_image_and_each_holds_every_class(seed):
    rng = np.random.default_rng(seed)
    sizes = [1, 2, *rng.integers(3, 12, 3), 400, 300]
    codes = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    shares = shares_of_every_class(codes, 6)
    assert len(shares) == 6
    assert np.array_equal(np.unique(np.concatenate(shares)), np.arange(len(codes)))
    for images in shares:
        assert len(set(images)) == len(images) < 140
        assert (np.bincount(codes[images]) >= np.minimum(sizes, 3)).all()


def test_many_small_classes_are_not_repeated():
    assert len(shares_of_every_class(np.arange(600) // 3, 5)) == 1


def test_a_tiny_class_or_few_groups_do_not_force_one_huge_solve(monkeypatch):
    rng = np.random.default_rng(0)
    codes = np.repeat([0, 1, 2], [150, 150, 1])
    centres = rng.dirichlet(np.full(300, 3), 3)
    rows, queries = (np.array([rng.dirichlet(3000 * centres[c]) for c in codes]) for _ in "ab")
    solved, factor = [], ridge.cho_factor
    monkeypatch.setattr(ridge, "_ROWS_PER_SHARE", 60)
    monkeypatch.setattr(
        ridge, "cho_factor", lambda a, **options: solved.append(len(a)) or factor(a, **options)
    )
    model = Ridge().fit(rows, codes, groups=np.arange(len(codes)) // 75)
    assert max(solved) <= 60
    # The class of one is given the benefit of the doubt, at a small cost to the others.
    assert (model.predict(queries)[-1], model.score(queries, codes) > 0.97) == (2, True)
    assert np.mean(model.held_out_scores_[:-1].argmax(axis=1) == codes[:-1]) > 0.97
