"""The kernels of TEISF, sorted random projections and the default method."""

import cv2
import faiss
import numpy as np
import scipy.fft
from reference import descriptors, encoders
from skimage.feature import fisher_vector
from sklearn import mixture
from sklearn.metrics.pairwise import additive_chi2_kernel

from peers import Case, sample_image
from textons.classifiers import ChiSquare
from textons.descriptors import MR8, DenseSIFT, SortedRings
from textons.descriptors.mr8 import root_filter_set
from textons.dictionaries import GaussianMixture, KMeans, RegularisedLeastSquares
from textons.encoders import FisherVector, NearestTexton, TwoStageRidge


def close(tolerance):
    return lambda ours, peer: np.allclose(ours, peer, rtol=tolerance, atol=tolerance)


def cases():
    image = sample_image()
    yield mr8(image)
    yield from encodings(MR8().describe(image).values)
    for variant in ("circular", "radial-diff"):
        yield sorted_rings(image, variant)
    yield chi_square()
    yield dense_sift(image)
    yield fisher(image)


def mr8(image):
    spectra = scipy.fft.rfft2(root_filter_set().astype(np.float32), image.shape)

    def peer():
        responses = scipy.fft.irfft2(spectra * scipy.fft.rfft2(image), image.shape)
        return descriptors.maximum_responses(responses[:, 48:, 48:])

    def ours():
        return MR8().describe(image).values

    return Case("MR8", "`scipy.fft`, cached spectra", 2, ours, peer, close(1e-4))


def encodings(values):
    samples = np.vstack([MR8().describe(sample_image(n)).values for n in ("brick", "grass")])
    nearest = NearestTexton().fit(KMeans(400).fit(samples), samples)
    index, rows = faiss.IndexFlatL2(8), np.ascontiguousarray(values)
    index.add(nearest.atoms_)
    yield Case(
        "Nearest texton, 400 x 8",
        "faiss `IndexFlatL2`",
        2,
        lambda: nearest.assign(values),
        lambda: index.search(rows, 1)[1][:, 0],
        lambda ours, peer: np.mean(ours == peer) > 0.999,
    )
    ridge = TwoStageRidge().fit(RegularisedLeastSquares(400).fit(samples), samples)
    yield Case(
        "TEISF encoding, 400 textons",
        "vectorised NumPy",
        20,
        lambda: ridge.accumulate(values),
        lambda: encoders.ridge_code_sums(rows, ridge.atoms_, 7, 1.0),
        lambda ours, peer: np.abs(ours - peer).sum() < 2e-3 * peer.sum(),
    )


def sorted_rings(image, variant):
    rings = SortedRings((variant,), normalise=False)
    return Case(
        f"Sorted rings, {variant}",
        "vectorised NumPy",
        10,
        lambda: rings.describe(image).values,
        lambda: descriptors.sorted_rings(image, variant, 13),
        close(1e-4),
    )


def chi_square():
    a, b = np.random.default_rng(0).dirichlet(np.ones(2440), (2, 800)).astype(np.float32)
    return Case(
        "Chi-square, 800 x 800 x 2,440",
        "scikit-learn",
        6,
        lambda: ChiSquare().pairwise(a, b),
        lambda: additive_chi2_kernel(a, b) / -2,
        close(1e-4),
    )


def dense_sift(image):
    sift, opencv = DenseSIFT(), cv2.SIFT.create()
    grey = cv2.normalize(image, None, 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)
    # OpenCV's cells are 1.5 keypoint sizes wide.
    positions = sift.describe(image, 2).positions.tolist()
    keypoints = [cv2.KeyPoint(x, y, sift.cell / 1.5, 0) for y, x in positions]
    return Case(
        "Dense SIFT, stride 2",
        "OpenCV `SIFT.compute`",
        10,
        lambda: sift.describe(image, 2).values,
        lambda: opencv.compute(grey, keypoints)[1],
        lambda ours, peer: ours.shape == peer.shape,
    )


def fisher(image):
    sift = DenseSIFT().describe(image).values
    axes = GaussianMixture(1, n_dims=40).fit(sift)
    samples = (sift - axes.centre_) @ axes.basis_
    encoder = FisherVector(1.0).fit(GaussianMixture(64).fit(samples), samples)
    gaussians = mixture.GaussianMixture(64, covariance_type="diag")
    gaussians.weights_, gaussians.means_ = encoder.weights_, encoder.means_
    gaussians.covariances_ = encoder.variances_
    gaussians.precisions_cholesky_ = encoder.variances_**-0.5
    values = samples[:9000]
    points = (values - encoder.centre_) @ encoder.basis_

    def agree(ours, peer):
        # scikit-image starts with the weights' gradients, and negates those of the deviations.
        peer = peer[64:] * np.repeat([1, -1], len(ours) // 2)
        return ours @ peer > 0.9999 * np.linalg.norm(peer)

    return Case(
        "Fisher vector, 9,000 x 40, 64 Gaussians",
        "scikit-image",
        2,
        lambda: encoder.finish(encoder.accumulate(values))[0],
        lambda: fisher_vector(points, gaussians),
        agree,
    )
