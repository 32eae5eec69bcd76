import numpy as np
import pytest
import skimage.data
from skimage.feature import graycomatrix, graycoprops

from textons import ImageError, Masked, TextureClassifier
from textons._core.blocks import Block, FeatureSet
from textons._io.images.picture import open_picture
from textons.classifiers import NearestNeighbour, Ridge
from textons.classifiers.standardised import Manhattan, Standardised
from textons.features.glcm import GLCM

PHOTO = skimage.data.gravel()[:61, :74]


def quantised(image, levels=32):
    steps = (image.astype(int) - image.min()) * levels // int(np.ptp(image))
    return np.minimum(steps, levels - 1).astype(np.uint8)


def vector(image, **settings):
    return GLCM(**settings).vector(open_picture(image))


@pytest.mark.parametrize(("levels", "distance"), [(32, 1), (8, 3), (256, 2)])
def test_all_13_statistics_agree_with_mahotas(levels, distance):
    haralick = pytest.importorskip("mahotas.features").haralick
    expected = haralick(
        quantised(PHOTO, levels),
        return_mean_ptp=True,
        use_x_minus_y_variance=True,
        distance=distance,
    )
    np.testing.assert_allclose(vector(PHOTO, levels=levels, distance=distance), expected, 1e-6)


def test_counts_and_statistics_agree_with_scikit_image():
    # With a range of 160, every fifth grey value lies exactly on a step.
    image = np.clip(PHOTO, 40, 200)
    counts = graycomatrix(quantised(image), [1], np.arange(4) * np.pi / 4, 32, symmetric=True)
    (ours,) = GLCM().matrices(open_picture(image))
    np.testing.assert_array_equal(ours, counts[:, :, 0].transpose(2, 0, 1))
    named = dict(zip(GLCM().column_names(), vector(image), strict=True))
    for name, theirs in [
        ("angular_second_moment", "ASM"),
        ("contrast", "contrast"),
        ("correlation", "correlation"),
        ("variance", "variance"),
        ("inverse_difference_moment", "homogeneity"),
    ]:
        values = graycoprops(counts, theirs)
        assert named[f"glcm_d1_mean_{name}"] == pytest.approx(values.mean(), 1e-6)
        assert named[f"glcm_d1_range_{name}"] == pytest.approx(np.ptp(values), 1e-6)


def test_statistics_survive_rotation_and_bit_depth():
    for changed in (np.rot90(PHOTO), PHOTO.astype(np.uint16) * 16, PHOTO * 0.5 - 20):
        np.testing.assert_allclose(vector(changed), vector(PHOTO), 1e-6)


def test_a_constant_image_has_correlation_1_and_no_information():
    assert vector(np.full((5, 7), 0.3)).tolist() == [1, 0, 1, 0, 1] + [0] * 21


def test_only_pairs_wholly_inside_a_mask_count():
    mask = np.hypot(*np.mgrid[-30:31, -37:37]) < 25
    levels = np.full(PHOTO.shape, 32, np.uint8)
    levels[mask] = quantised(PHOTO[mask])
    counts = graycomatrix(levels, [1], np.arange(4) * np.pi / 4, 33, symmetric=True)
    (ours,) = GLCM().matrices(open_picture(Masked(PHOTO, mask)))
    np.testing.assert_array_equal(ours, counts[:32, :32, 0].transpose(2, 0, 1))
    with pytest.raises(ImageError, match="mask is too thin"):
        vector(Masked(PHOTO, np.eye(*PHOTO.shape)))


@pytest.mark.parametrize("classifier", [NearestNeighbour, Ridge])
def test_standardised_columns_count_alike_whatever_their_units(classifier):
    rows = np.random.default_rng(0).normal(size=(30, 3)).astype(np.float32)
    rows[:, 2] = 5

    def scores(rows):
        block = Block("values", 3, Standardised(Manhattan()))
        features = FeatureSet.stack([block], [[row[None]] for row in rows])
        return classifier().fit(features[:20], np.arange(20) % 2).class_scores(features[20:])

    np.testing.assert_allclose(scores(rows * [1000, 0.01, 3] + [7, 0, 1]), scores(rows), atol=1e-4)


def test_the_named_method_compares_z_scores_of_its_training_images(training, held_out):
    known, new = (np.array([vector(image) for image in each[0]]) for each in (training, held_out))
    gaps = (((new[:, None] - known) / known.std(axis=0)) ** 2).sum(axis=2)
    scores = TextureClassifier("glcm").fit(*training).class_scores(held_out[0])
    np.testing.assert_allclose(-scores, gaps.reshape(12, 3, 4).min(axis=2), 1e-3)
