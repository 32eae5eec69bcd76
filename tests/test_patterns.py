import numpy as np
import pytest
import skimage.data
from reference import statistical as reference
from skimage.feature import local_binary_pattern

from textons import ImageError, Masked, ParameterError, TextureFeatures
from textons._io.images.picture import open_picture
from textons.descriptors.patterns import Ring
from textons.features.dlbp import FREQUENCIES, CircularGabor, DominantLBP
from textons.features.lbp import LBP, CompletedLBP, LBPVariance

RINGS = [(8, 1), (8, 2), (16, 2), (24, 3), (12, 1.5), (5, 2.5)]
PHOTO = skimage.data.gravel()[:61, :74]
NOISE = np.random.default_rng(0).normal(size=(40, 53)).astype(np.float32)


def vector(extractor, image):
    return extractor.vector(open_picture(image))


def fitted(extractor, *images):
    return extractor.fit(images, np.zeros(len(images), np.int64))


@pytest.mark.filterwarnings("ignore:Applying `local_binary_pattern`")
@pytest.mark.parametrize(("points", "radius"), RINGS)
def test_codes_and_variances_agree_with_scikit_image(points, radius):
    ring = Ring(points, radius)
    inner = (slice(ring.margin, -ring.margin),) * 2
    codes, variances = (
        local_binary_pattern(NOISE, points, radius, method)[inner] for method in ("uniform", "var")
    )
    np.testing.assert_array_equal(ring.signs(NOISE), codes)
    np.testing.assert_allclose(ring.variances(NOISE), variances, atol=5e-5)


@pytest.mark.parametrize(("points", "radius"), RINGS)
def test_ties_of_an_8_bit_image_are_decided_as_in_exact_arithmetic(points, radius):
    coarse = skimage.data.brick()[:61, :74]
    ring, pixels = Ring(points, radius), open_picture(coarse).grey
    bits = reference.ring_differences(coarse, points, radius) >= 0
    np.testing.assert_array_equal(ring.signs(pixels), reference.uniform_codes(bits))
    np.testing.assert_array_equal(ring.rotation_classes(pixels), reference.rotation_classes(bits))


@pytest.mark.parametrize("level", [0, 0.1, 1 / 3, -7.7, 1e9])
def test_a_flat_patch_has_the_code_of_all_ones(level):
    flat = np.full((9, 30), level, np.float32)
    for points, radius in RINGS:
        assert (Ring(points, radius).signs(flat) == points).all()
        assert not Ring(points, radius).variances(flat).any()
    joint = vector(CompletedLBP(8, 1), flat).reshape(10, 10, 2)
    assert joint[8, 8, 1] == 1


@pytest.mark.parametrize("extractor", [LBP(), CompletedLBP()])
def test_histograms_survive_rotation_gain_and_offset(extractor):
    expected = vector(extractor, PHOTO)
    for changed in (np.rot90(PHOTO), 0.37 * PHOTO + 11, (PHOTO - PHOTO.mean()) / PHOTO.std()):
        np.testing.assert_array_equal(vector(extractor, changed), expected)


def test_variance_scales_with_the_square_of_the_gain():
    ring = Ring(16, 2)
    np.testing.assert_allclose(ring.variances(3 * NOISE + 1), 9 * ring.variances(NOISE), 1e-4)


def test_variance_ranges_are_equally_common_and_the_marginal_is_the_plain_histogram():
    joint = vector(fitted(LBPVariance(8, 1), NOISE), NOISE).reshape(10, 16)
    np.testing.assert_allclose(joint.sum(axis=0), 1 / 16, atol=1e-3)
    np.testing.assert_allclose(joint.sum(axis=1), vector(LBP(8, 1), NOISE), atol=1e-6)


def test_every_completed_variant_is_made_of_marginals_of_the_joint_histogram():
    joint = reference.completed_histogram(PHOTO, 16, 2)
    s, m, mc = joint.sum(axis=(1, 2)), joint.sum(axis=(0, 2)), joint.sum(axis=0)
    parts = {"S": [s], "M": [m], "M/C": [mc], "S_M": [s, m], "S_M/C": [s, mc]}
    parts |= {"S/M": [joint.sum(axis=2)], "S/M/C": [joint]}
    for variant, tables in parts.items():
        extractor = CompletedLBP(16, 2, variant)
        expected = np.concatenate(tables, axis=None) / len(tables)
        np.testing.assert_allclose(vector(extractor, PHOTO), expected, atol=1e-7)
        assert len(extractor.column_names()) == len(expected)
    np.testing.assert_allclose(vector(LBP(16, 2), PHOTO), s, atol=1e-7)


def test_eight_points_have_36_rotation_classes():
    noise = np.random.default_rng(1).random((200, 200), np.float32)
    assert len(np.unique(Ring(8, 3).rotation_classes(noise))) == 36


def test_dominant_patterns_are_the_commonest_that_cover_the_training_images():
    images = [skimage.data.grass()[:300, :290], PHOTO]
    shares = []
    for image in images:
        codes = reference.rotation_classes(reference.ring_differences(image, 8, 2) >= 0)
        shares.append(np.sort(np.unique(codes, return_counts=True)[1])[::-1] / codes.size)
    kept = int(np.ceil(np.mean([np.argmax(each.cumsum() >= 0.8) + 1 for each in shares])))
    extractor = fitted(DominantLBP(8, 2), *images)
    np.testing.assert_allclose(vector(extractor, images[0]), shares[0][:kept], atol=1e-7)
    assert vector(extractor, np.zeros((9, 9))).tolist() == [1] + [0] * (kept - 1)


def test_circular_gabor_bands_match_filtering_the_whole_spectrum():
    photo = skimage.data.grass()[:300, :290]
    expected = reference.circular_gabor(photo, FREQUENCIES)
    np.testing.assert_allclose(vector(CircularGabor(), photo), expected, atol=1e-3)
    for band, frequency in enumerate(FREQUENCIES):
        grating = np.sin(2 * np.pi * frequency * np.arange(90)) * np.ones((60, 1))
        assert vector(CircularGabor(), grating).argmax() == band


def test_tiles_add_up_to_the_whole_image():
    photo = skimage.data.grass()[:300, :290]
    expected = reference.completed_histogram(photo, 8, 2).ravel()
    # A few of the 85,000 pixels have a magnitude within float32 rounding of the threshold.
    np.testing.assert_allclose(vector(CompletedLBP(8, 2), photo), expected, atol=3e-5)


@pytest.mark.parametrize("extractor", [LBP(), CompletedLBP()])
def test_a_rectangular_mask_is_a_crop(extractor):
    mask = np.zeros(PHOTO.shape, bool)
    mask[10:40, 5:50] = True
    expected = vector(extractor, PHOTO[10:40, 5:50])
    np.testing.assert_array_equal(vector(extractor, Masked(PHOTO, mask)), expected)


def test_a_mask_that_holds_no_whole_ring_is_a_named_error():
    with pytest.raises(ImageError, match="mask is too thin"):
        vector(LBP(), Masked(PHOTO, np.eye(*PHOTO.shape)))


@pytest.mark.parametrize(
    ("settings", "rings"),
    [
        ({}, ["p8_r1", "p16_r2", "p24_r3"]),
        ({"points": 8, "radius": 2}, ["p8_r2"]),
        ({"points": "8", "radius": "1,2.5"}, ["p8_r1", "p8_r2.5"]),
        ({"points": "8,16", "radius": "1,3"}, ["p8_r1", "p16_r3"]),
        ({"radius": "2,5,2"}, ["p16_r2", "p24_r5"]),
    ],
)
def test_points_and_radius_name_the_rings(settings, rings):
    names = TextureFeatures("lbp", settings).fit([PHOTO]).get_feature_names_out()
    assert [name for name in names if name.endswith("_0")] == [f"lbp_{ring}_0" for ring in rings]


@pytest.mark.parametrize(
    ("method", "settings", "message"),
    [
        ("lbp", {"points": "8,16"}, "points has 2 values and radius has 3"),
        ("lbp", {"radius": "0"}, "radius cannot be"),
        ("clbp", {"variant": "S/C"}, "variant cannot be"),
        ("dlbp", {"points": "32"}, "at most 24 points"),
    ],
)
def test_bad_settings_are_named(method, settings, message):
    with pytest.raises(ParameterError, match=message):
        TextureFeatures(method, settings).fit([PHOTO])
