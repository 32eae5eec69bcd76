import numpy as np
import pytest
from numpy.testing import assert_allclose
from reference import encoders as reference
from scipy.cluster.vq import vq
from skimage.feature import fisher_vector
from sklearn import cluster, mixture

from textons import DataError
from textons._kernels.powers import exp, log
from textons.dictionaries import GaussianMixture, KMeans, RegularisedLeastSquares
from textons.encoders import FisherVector, NearestTexton, TwoStageRidge


def cloud(count, dims, seed=0):
    rng = np.random.default_rng(seed)
    centres = np.random.default_rng(99).normal(size=(12, dims))
    return (centres[rng.integers(12, size=count)] + rng.normal(0, 0.7, (count, dims))).astype("f4")


def fitted(encoder, dictionary, samples):
    return encoder.fit(dictionary.fit(samples), samples)


@pytest.mark.parametrize(("textons", "dims", "count"), [(1, 3, 5), (41, 8, 1001), (30, 57, 33)])
def test_nearest_textons_equal_scipy(textons, dims, count):
    encoder, points = (
        fitted(NearestTexton(), KMeans(textons), cloud(500, dims)),
        cloud(count, dims, 1),
    )
    assert np.array_equal(encoder.assign(points), vq(points, encoder.atoms_)[0])


@pytest.mark.parametrize(("textons", "dims", "kept"), [(42, 8, 7), (5, 8, 5), (33, 20, 12)])
def test_two_stage_ridge_equals_the_reference(textons, dims, kept):
    encoder = fitted(TwoStageRidge(kept, 0.5), KMeans(textons), cloud(500, dims))
    points = cloud(203, dims, 1)
    expected = reference.ridge_code_sums(
        points.astype(float), encoder.atoms_.astype(float), kept, 0.5
    )
    assert_allclose(encoder.accumulate(points), expected, atol=2e-3)


def test_a_zero_descriptor_adds_nothing_and_one_histogram_can_be_kept():
    both = fitted(TwoStageRidge(), KMeans(9), cloud(99, 8))
    residual = fitted(TwoStageRidge(histograms="residual"), KMeans(9), cloud(99, 8))
    assert not both.accumulate(np.zeros((3, 8), "f4")).any()
    assert_allclose(residual.accumulate(cloud(9, 8)), both.accumulate(cloud(9, 8))[1:])


@pytest.mark.parametrize(("textons", "dims"), [(16, 8), (5, 3), (20, 11)])
def test_fisher_vectors_equal_the_reference(textons, dims):
    encoder = fitted(FisherVector(1.0), GaussianMixture(textons, n_dims=dims), cloud(2000, 14))
    values = cloud(1300, 14, 1)
    points = (values - encoder.centre_) @ encoder.basis_
    expected = reference.fisher_vector(
        points, encoder.weights_, encoder.means_, encoder.variances_, 1
    )
    assert_allclose(encoder.finish(encoder.accumulate(values))[0], expected, atol=1e-3)


def test_fisher_vectors_agree_with_scikit_image():
    encoder = fitted(FisherVector(1.0), GaussianMixture(6), cloud(900, 5))
    peer = mixture.GaussianMixture(6, covariance_type="diag")
    peer.weights_, peer.means_, peer.covariances_ = (
        encoder.weights_,
        encoder.means_,
        encoder.variances_,
    )
    peer.precisions_cholesky_ = encoder.variances_**-0.5
    values = cloud(400, 5, 1)
    # scikit-image starts with the weights' gradients, and negates those of the deviations.
    expected = fisher_vector((values - encoder.centre_) @ encoder.basis_, peer)[6:]
    expected[30:] *= -1
    found = encoder.finish(encoder.accumulate(values))[0]
    assert_allclose(found, expected / np.linalg.norm(expected), atol=1e-3)


@pytest.mark.parametrize("dictionary", [KMeans(9), RegularisedLeastSquares(9), GaussianMixture(9)])
@pytest.mark.parametrize("encoder", [NearestTexton(), TwoStageRidge(), FisherVector()])
def test_any_encoder_adds_up_over_any_dictionary(encoder, dictionary):
    encoder, points = fitted(encoder.fresh(), dictionary.fresh(), cloud(300, 8)), cloud(150, 8, 1)
    whole = encoder.accumulate(points)
    parts = sum(encoder.accumulate(part) for part in (points[:37], points[37:37], points[37:]))
    assert_allclose(parts, whole, rtol=1e-3, atol=1e-3)
    assert [len(vector) for vector in encoder.finish(whole)] == list(encoder.sizes.values())
    with pytest.raises(DataError, match="do not fit"):
        encoder.accumulate(points[:, :7])


def test_k_means_is_as_tight_as_scikit_learn():
    samples = cloud(3000, 8)
    inertia = (vq(samples, KMeans(30).fit(samples).atoms_)[1] ** 2).sum()
    assert inertia < 1.03 * cluster.KMeans(30, random_state=0).fit(samples).inertia_


def test_textons_are_learned_class_by_class_even_from_few_samples():
    samples = np.float32([[0, 0], [0, 0], [5, 5], [5, 7]])
    atoms = KMeans(3).fit(samples, ["a", "a", "b", "b"]).atoms_
    assert not atoms[:3].any()
    assert {tuple(atom) for atom in atoms[3:]} == {(5, 5), (5, 7)}


def test_least_squares_moments_follow_the_alternation_on_samples():
    samples, start = cloud(400, 6), np.random.default_rng(5).standard_normal((9, 6))
    start /= np.linalg.norm(start, axis=1, keepdims=True)
    dictionary = RegularisedLeastSquares(9, penalty=0.5, cohesion=2, max_iterations=4, tolerance=0)
    expected = reference.least_squares_atoms(samples, start, 0.5, 2, 4)
    assert_allclose(dictionary.fit(samples, seed=5).atoms_, expected, atol=1e-4)


def test_a_mixture_recovers_separate_gaussians():
    rng = np.random.default_rng(0)
    samples = np.vstack([rng.normal(0, 1, (3000, 1)), rng.normal(10, 2, (1000, 1))])
    found = GaussianMixture(2).fit(samples)
    order = found.atoms_[:, 0].argsort()
    assert_allclose(found.atoms_[order, 0], [0, 10], atol=0.2)
    assert_allclose(found.weights_[order], [0.75, 0.25], atol=0.01)
    assert_allclose(found.variances_[order, 0], [1, 4], rtol=0.15)


def test_the_kernels_exponential_and_logarithm_equal_numpys():
    powers = np.linspace(-80, 80, 999, dtype=np.float32)
    assert_allclose(list(map(exp, powers)), np.exp(powers), rtol=1e-5)
    assert_allclose(list(map(log, np.exp(powers))), powers, rtol=1e-6, atol=1e-6)


@pytest.mark.parametrize("order", ["C", "F"])
def test_fisher_vectors_with_many_gaussians_and_a_power_equal_the_reference(order):
    dictionary = GaussianMixture(70, n_dims=70, iterations=1)
    encoder, values = fitted(FisherVector(0.5), dictionary, cloud(900, 75)), cloud(1141, 75, 1)
    points = (values - encoder.centre_) @ encoder.basis_
    mixture = encoder.weights_, encoder.means_, encoder.variances_
    found = encoder.finish(encoder.accumulate(np.asarray(values, order=order)))[0]
    assert_allclose(found, reference.fisher_vector(points, *mixture, 0.5), atol=1e-3)
