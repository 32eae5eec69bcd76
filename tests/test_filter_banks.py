import numpy as np
import pytest
from scipy.signal import fftconvolve
from scipy.spatial.distance import cdist
from skimage.filters import gabor_kernel
from sklearn.decomposition import PCA

from textons import Masked, TextureClassifier, load
from textons._core.blocks import Block, FeatureSet
from textons._core.errors import DataError, ImageError
from textons._io.images.picture import open_picture
from textons.classifiers import SquaredEuclidean
from textons.classifiers.eigenspace import ClassGaussians, EigenspaceNeighbour
from textons.descriptors import MR8
from textons.descriptors.banks import (
    Gabor,
    LeungMalik,
    Schmid,
    gabor_filters,
    gabor_widths,
    leung_malik_filters,
    schmid_filters,
)
from textons.descriptors.local_fractal import LocalFractal, fit_growth
from textons.dictionaries.merged import MergedKMeans
from textons.features.registered import register
from textons.features.responses import GaborMoments, quantile_means

QUICK = {"n_textons": 8, "stride": 2}
METHODS = {
    "sr-mr8": QUICK,
    "sr-patch": QUICK,
    "leung-malik": QUICK,
    "cula-dana": QUICK,
    "varma-garg": QUICK,
    "broadhurst": {},
    "gabor": {},
}


def convolved(tile, filters):
    return np.array([fftconvolve(tile.astype(float), taps, "valid") for taps in filters])


def signed(rows, *sizes):
    parts = np.split(rows.astype(np.float32), np.cumsum(sizes)[:-1], axis=1)
    blocks = tuple(Block(str(i), size, SquaredEuclidean()) for i, size in enumerate(sizes))
    return FeatureSet(blocks, tuple(parts), np.ones(len(rows), np.int64))


@pytest.mark.parametrize(
    ("bank", "filters", "count"),
    [(LeungMalik, leung_malik_filters, 48), (Schmid, schmid_filters, 13)],
)
def test_real_banks_are_balanced_convolutions(tile, bank, filters, count):
    taps = filters()
    assert taps.shape == (count, 49, 49)
    np.testing.assert_allclose(taps.sum(axis=(1, 2)), 0, atol=1e-12)
    np.testing.assert_allclose(np.abs(taps).sum(axis=(1, 2)), 1)
    expected = convolved(tile, taps)[:, ::2, ::2].reshape(count, -1).T
    np.testing.assert_allclose(bank(normalise=False).describe(tile, 2).values, expected, atol=1e-5)
    lengths = np.linalg.norm(bank().describe(tile, 2).values, axis=1)
    np.testing.assert_allclose(lengths, np.log1p(np.linalg.norm(expected, axis=1) / 0.03), 1e-4)


def test_schmid_ignores_rotation(tile):
    upright = Schmid().describe(tile).values.reshape(22, 35, 13)
    turned = Schmid().describe(np.rot90(tile)).values.reshape(35, 22, 13)
    np.testing.assert_allclose(turned, np.rot90(upright), atol=1e-4)


@pytest.mark.parametrize(("index", "frequency"), [(0, 0.05), (7, 0.1), (15, 0.2), (22, 0.4)])
def test_gabor_filters_match_scikit_image_and_prefer_their_own_grating(index, frequency):
    angle, (along, across) = index % 6 * np.pi / 6, gabor_widths(frequency)
    theirs = gabor_kernel(frequency, angle, sigma_x=along, sigma_y=across)
    rows, columns = (slice(45 - side // 2, 46 + side // 2) for side in theirs.shape)
    # The two differ by the mean, which only ours removes.
    difference = gabor_filters()[index, rows, columns] - theirs
    np.testing.assert_allclose(difference, difference.mean(), atol=1e-12)
    down, right = np.indices((100, 100))
    grating = np.cos(2 * np.pi * frequency * (right * np.cos(angle) + down * np.sin(angle)))
    assert Gabor().describe(grating).values.mean(axis=0).argmax() == index


def test_gabor_moments_pool_over_tiles_and_inside_the_mask():
    pixels = np.random.default_rng(0).random((30, 700))
    mask = np.indices(pixels.shape)[1] > 90
    picture = open_picture(Masked(pixels, mask))
    standard = (picture.grey - picture.grey[mask].mean()) / picture.grey[mask].std()
    magnitudes = np.abs(convolved(np.pad(standard, 45, "symmetric"), gabor_filters()))[:, mask]
    expected = [*magnitudes.mean(axis=1), *magnitudes.std(axis=1)]
    np.testing.assert_allclose(GaborMoments(Gabor()).vector(picture), expected, 1e-3)


def test_growth_of_a_constant_and_of_a_multiple(tile):
    np.testing.assert_allclose(fit_growth(np.ones((17, 17)), 8)[:, 0], (1.80596, 1.46137), 1e-5)
    change = fit_growth(5 * np.abs(tile), 8) - fit_growth(np.abs(tile), 8)
    np.testing.assert_allclose(change.T - (0, np.log(5)), 0, atol=1e-4)


def test_local_fractals_fit_lines_to_disc_sums(tile):
    channels = np.abs(MR8(normalise=False).describe(tile).values.T).reshape(8, 22, 35)
    radii, distances = np.arange(1, 9), np.hypot(*np.mgrid[-8:9, -8:9])
    discs = [1.0 * (distances <= radius) for radius in radii]
    sums = np.stack([convolved(channel, discs)[:, ::2, ::2] for channel in channels], axis=-1)
    slopes, lengths = np.polyfit(np.log(radii), np.log(sums).reshape(8, -1), 1).reshape(2, -1, 8)
    np.testing.assert_allclose(LocalFractal("length").describe(tile, 2).values, lengths, atol=1e-4)
    dimensions = LocalFractal().describe(tile, 2).values
    np.testing.assert_allclose(dimensions, slopes[:, [0, 1, 3, 4, 7]], atol=1e-4)


@pytest.mark.parametrize("length", [1, 5, 16, 37, 160])
def test_quantiles_are_means_of_equal_runs_and_follow_a_shift(length):
    values = np.random.default_rng(length).standard_normal((3, length), np.float32)
    expected = np.sort(values).repeat(16, axis=1).reshape(3, 16, length).mean(axis=2)
    np.testing.assert_allclose(quantile_means(values, 16), expected, atol=1e-5)
    np.testing.assert_allclose(quantile_means(values + 2, 16), expected + 2, atol=1e-5)


def test_full_rank_components_preserve_distances():
    rows, labels = np.random.default_rng(0).random((12, 20)), np.repeat([0, 1, 2], 4)
    scores = EigenspaceNeighbour().fit(rows, labels).class_scores(rows)
    nearest = cdist(rows, rows, "sqeuclidean").reshape(12, 3, 4).min(axis=2)
    np.testing.assert_allclose(-scores, nearest, atol=1e-5)


@pytest.mark.parametrize("joint", [True, False])
def test_class_gaussians_are_probabilistic_pca(joint):
    rows, labels = np.random.default_rng(0).standard_normal((60, 11)), np.repeat([0, 1], 30)
    features = signed(rows, 5, 6)
    model = ClassGaussians(3, joint).fit(features, labels)

    def expected(training):
        parts = [rows] if joint else [rows[:, :5], rows[:, 5:]]
        likelihoods = sum(PCA(3).fit(part[training]).score_samples(part) for part in parts)
        return 2 * likelihoods + 11 * np.log(2 * np.pi)

    np.testing.assert_allclose(model.class_scores(features)[:, 1], expected(labels == 1), atol=1e-4)
    others = (labels == 0) & (np.arange(60) % 10 > 0)
    assert model.held_out_scores_[0, 0] == pytest.approx(expected(others)[0], abs=1e-4)
    with pytest.raises(DataError, match="at least 3 images"):
        ClassGaussians().fit(features[28:], labels[28:])


def test_merging_joins_the_centres_that_classes_share():
    rng, centres = np.random.default_rng(0), np.array([[0, 0], [0, 9], [9, 0]])
    samples = centres[np.repeat([0, 1, 1, 2], 200)] + 0.1 * rng.standard_normal((800, 2))
    atoms = MergedKMeans(4, n_merged=3).fit(samples, np.repeat([0, 1], 400)).atoms_
    assert len(atoms) == 3
    assert cdist(centres, atoms).min(axis=1).max() < 0.03


def test_registration_recovers_whole_shifts(tile):
    views = [tile[5 + down :, 5 + right :][:50, :60] for down, right in ((0, 0), (3, -4), (-5, 1))]
    for crop in register(views, 5):
        np.testing.assert_array_equal(crop, tile[10:50, 10:60])


def test_stacked_views_tell_surfaces_apart_by_how_their_views_differ(training, held_out, tmp_path):
    def strips(images):
        grass = [image for image, label in zip(*images, strict=True) if label == "grass"]
        pairs = [(image, np.roll(image, 2, axis=0)) for image in grass]
        pairs += [(image, 255 - image) for image in grass]
        return [np.hstack(pair) for pair in pairs], ["matte"] * 4 + ["shiny"] * 4

    settings = {"n_views": 2, "n_textons": 10, "n_merged": 16, "max_shift": 3}
    TextureClassifier("leung-malik", settings=settings).fit(*strips(training)).save(tmp_path / "m")
    model, (images, labels) = load(tmp_path / "m"), strips(held_out)
    assert model.extractor_.codebooks_[0].encoder.atoms_.shape == (16, 96)
    assert model.score(images, labels) == 1
    columns = np.indices(images[0].shape)[1]
    assert model.features(Masked(images[0], columns % 64 < 40)).values[0].sum() == pytest.approx(1)
    with pytest.raises(ImageError, match="first view"):
        model.predict([Masked(images[0], columns > 64)])
    with pytest.raises(ImageError, match="2 equal views"):
        model.predict([images[0][:, 1:]])


@pytest.mark.parametrize("method", METHODS)
def test_methods_learn_reload_and_take_odd_images(method, training, held_out, tmp_path):
    model = TextureClassifier(method, settings=METHODS[method]).fit(*training)
    assert model.score(*held_out) >= 0.75
    model.save(tmp_path / "model")
    reloaded = load(tmp_path / "model").class_scores(held_out[0])
    np.testing.assert_array_equal(reloaded, model.class_scores(held_out[0]))
    rng = np.random.default_rng(0)
    assert np.isfinite(model.class_scores([np.full((40, 40), 0.5), rng.random((9, 130))])).all()
    if method == "sr-patch":
        with pytest.raises(ImageError, match="too small"):
            model.predict([rng.random((2, 2))])
    else:
        assert np.isfinite(model.class_scores([rng.random((1, 1)), rng.random((2, 5))])).all()
