import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics.pairwise import additive_chi2_kernel, chi2_kernel
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import parametrize_with_checks

from textons.classifiers import (
    ChiSquare,
    KernelSVM,
    NearestNeighbour,
    NearestSubspace,
    Ridge,
    ScoreFusion,
    SquaredEuclidean,
)
from textons.classifiers import ridge as ridge_module
from textons.classifiers.calibration import Calibration
from textons.classifiers.folds import stratified_folds
from textons.classifiers.fusion import fusion_weights
from textons.features import Block, FeatureSet

RULES = [
    NearestNeighbour(),
    NearestSubspace(),
    KernelSVM(),
    Ridge(),
    ScoreFusion(NearestSubspace()),
]


def histograms(per_class, classes=3, bins=45, seed=0, tightness=60):
    centres = np.random.default_rng(9).dirichlet(np.full(bins, 3), classes)
    rng = np.random.default_rng(seed)
    rows = np.vstack([rng.dirichlet(tightness * centre, per_class) for centre in centres])
    return rows.astype("f4"), np.repeat(np.arange(classes), per_class)


def as_blocks(*parts, views=1):
    blocks = tuple(Block(str(i), part.shape[1], ChiSquare()) for i, part in enumerate(parts))
    return FeatureSet(blocks, parts, np.full(len(parts[0]) // views, views))


@parametrize_with_checks(
    [NearestNeighbour(), KernelSVM(cost=10, gamma=1), Ridge(), ScoreFusion(NearestNeighbour())]
)
def test_scikit_learn_contract(estimator, check):
    check(estimator)


@pytest.mark.parametrize("bins", [1, 31, 32, 100])
def test_chi_square_is_half_of_scikit_learns(bins):
    rng = np.random.default_rng(bins)
    rows = (rng.random((40, bins)) * (rng.random((40, bins)) < 0.6)).astype("f4")
    expected = -additive_chi2_kernel(rows[:7].astype(float), rows.astype(float)) / 2
    assert_allclose(ChiSquare().pairwise(rows[:7], rows), expected, rtol=1e-5, atol=1e-7)


@pytest.mark.parametrize("count", [1, 3])
def test_squared_distances_are_the_sums_of_squared_gaps(count):
    rows = np.random.default_rng(0).normal(size=(9, 70)).astype("f4")
    expected = ((rows[:count, None] - rows) ** 2).sum(axis=2)
    assert_allclose(SquaredEuclidean().pairwise(rows[:count], rows), expected, atol=1e-4)


@pytest.mark.parametrize("rule", RULES, ids=str)
@pytest.mark.parametrize(("per_class", "views"), [(1, 1), (2, 1), (6, 2)])
def test_rules_learn_from_few_images_with_blocks_and_views(rule, per_class, views):
    (rows, codes), (queries, truth) = (
        histograms(count * views, seed=seed, tightness=300)
        for seed, count in enumerate([per_class, 4])
    )
    names = np.array(["01", "1", "NA"])
    model = rule.fresh().fit(
        as_blocks(rows, rows[:, ::-1].copy(), views=views), names[codes[::views]]
    )
    found = model.predict(as_blocks(queries, queries[:, ::-1].copy(), views=views))
    assert list(found) == list(names[truth[::views]])
    assert np.isnan(model.held_out_scores_).all() == (per_class == 1)


@pytest.mark.parametrize(
    ("rule", "tolerance"), [(NearestNeighbour(), 1e-6), (NearestSubspace(), 1e-4), (Ridge(), 0.06)]
)
def test_held_out_scores_are_those_of_a_fit_without_the_group(rule, tolerance):
    rows, codes = histograms(12)
    groups = np.arange(len(rows)) % 6
    held_out = rule.fresh().fit(rows, codes, groups).held_out_scores_
    for group in (0, 2, 5):
        out = groups == group
        expected = rule.fresh().fit(rows[~out], codes[~out]).class_scores(rows[out])
        assert_allclose(held_out[out], expected, atol=tolerance)


@pytest.mark.parametrize("rule", [NearestNeighbour(), NearestSubspace(), Ridge()], ids=str)
def test_held_out_scores_know_nothing_of_random_labels(rule):
    rows = np.random.default_rng(0).dirichlet(np.ones(3000), 60)
    codes = np.arange(60) % 3
    assert np.mean(rule.fresh().fit(rows, codes).held_out_scores_.argmax(axis=1) == codes) < 0.5


@pytest.mark.parametrize(("root", "bins"), [(True, 45), (False, 45), (True, 4)])
def test_subspace_distances_are_ridge_residuals(root, bins):
    (rows, codes), (queries, _) = histograms(8, bins=bins), histograms(2, bins=bins, seed=1)
    found = NearestSubspace(0.01, root).fit(rows, codes).class_scores(queries)
    rows, queries = (part.astype(float) ** (0.5 if root else 1) for part in (rows, queries))
    ridge = 0.01 * (rows**2).sum(axis=1).mean() * np.eye(8)
    for code in range(3):
        own = rows[codes == code]
        fit = np.linalg.solve(own @ own.T + ridge, own @ queries.T).T @ own
        assert_allclose(-found[:, code], np.linalg.norm(queries - fit, axis=1), atol=1e-4)


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("combine", ["product", "average"])
def test_svm_margins_are_scikit_learns(classes, combine):
    (rows, codes), (queries, _) = (histograms(9, classes, seed=s, tightness=15) for s in (0, 1))
    halves = slice(20), slice(20, None)

    def kernel(a):
        parts = [chi2_kernel(a[:, half].copy(), rows[:, half].copy(), 1.5) for half in halves]
        return np.prod(parts, axis=0) if combine == "product" else np.mean(parts, axis=0)

    peer = SVC(C=4, kernel="precomputed", decision_function_shape="ovo").fit(kernel(rows), codes)
    decisions = peer.decision_function(kernel(queries))
    first_class = -decisions if classes == 2 else decisions[:, : classes - 1].min(axis=1)
    model = KernelSVM(combine, 4, 3).fit(as_blocks(*(rows[:, half] for half in halves)), codes)
    found = model.class_scores(as_blocks(*(queries[:, half] for half in halves)))
    assert_allclose(found[:, 0], first_class, atol=5e-3)


def test_the_svm_search_leaves_the_usual_gamma_when_it_must():
    position = np.linspace(0.02, 0.98, 180)
    rows, codes = np.column_stack([position, 1 - position]), np.arange(180) // 12 % 2
    searched = KernelSVM().fit(rows, codes)
    usual = KernelSVM(cost=128, gamma=1 / ChiSquare().pairwise(rows, rows).mean()).fit(rows, codes)
    assert searched.score(rows, codes) > 0.9 > usual.score(rows, codes)


def test_ridge_averages_shares_of_a_large_training_set(monkeypatch):
    (rows, codes), (queries, truth) = histograms(40), histograms(20, seed=1)
    monkeypatch.setattr(ridge_module, "_ROWS_PER_SHARE", 45)
    model = Ridge().fit(rows, codes)
    assert model.score(queries, truth) > 0.95
    assert np.mean(model.held_out_scores_.argmax(axis=1) == codes) > 0.9


def test_fusion_trusts_the_informative_source_and_is_otherwise_even():
    rng, codes = np.random.default_rng(0), np.arange(90) % 3
    good = np.eye(3)[codes]
    assert fusion_weights(np.array([good, rng.normal(0, 3, (90, 3))]), codes)[0] > 0.85
    assert_allclose(fusion_weights(np.array([good, good]), codes), [0.5, 0.5])


def test_folds_keep_groups_whole_and_follow_the_smallest_class():
    codes, groups = np.repeat([0, 1], [6, 40]), np.arange(46) // 2
    folds = stratified_folds(codes, groups, 5)
    assert np.array_equal(folds[::2], folds[1::2])
    assert sorted(folds[:6]) == [0, 0, 1, 1, 2, 2]
    assert np.bincount(folds[6:]).min() >= 12
    assert not stratified_folds(codes, codes, 5).any()


def test_calibration_recovers_the_true_sharpness():
    rng = np.random.default_rng(0)
    scores = rng.normal(size=(4000, 4))
    codes = (3 * scores + rng.gumbel(size=scores.shape)).argmax(axis=1)
    assert Calibration().fit(scores, codes, lead=1.0).sharpness_ == pytest.approx(3, rel=0.1)
