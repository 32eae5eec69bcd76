import numpy as np
import pytest
import skimage.data
from reference import regions as reference
from scipy import ndimage
from scipy.spatial.distance import cdist
from skimage.feature import blob_log

from textons import load
from textons._core.errors import DataError, ImageError, ParameterError
from textons._io.images.picture import Masked, open_picture
from textons.classification.classifier import TextureClassifier
from textons.classification.transformer import TextureFeatures
from textons.descriptors.affine import adapt_shapes
from textons.descriptors.detectors import HarrisCorners, LaplacianBlobs
from textons.descriptors.keypoints import KeypointSIFT
from textons.descriptors.regions import RIFT, SPIN, AtRegions, RegionSIFT
from textons.descriptors.scale_space import Ellipses, ScaleSpace
from textons.dictionaries import KMeans
from textons.encoders import NearestTexton
from textons.features import Channel, TextonPipeline
from textons.features.regions import RegionHistograms

SMALL = {
    "lazebnik": {"n_centres": 12},
    "zhang": {},
    "teisf-sift": {"n_textons": 8, "sift_textons": 12, "sift_kept": 10},
}


def blob(covariance, centre=(60.3, 70.6), shape=(128, 141)):
    offsets = np.moveaxis(np.indices(shape), 0, -1) - centre
    squares = np.einsum("...i,ij,...j", offsets, np.linalg.inv(covariance), offsets)
    return np.exp(-squares / 2).astype(np.float32)


def circle(row, column, scale):
    return Ellipses.circles(np.array([[row, column]]), np.array([scale]))


@pytest.mark.parametrize("sigma", [2, 3.5, 6, 11])
@pytest.mark.parametrize("sign", [1, -1])
def test_a_blob_is_found_at_its_place_and_scale(sigma, sign):
    found = LaplacianBlobs().detect(ScaleSpace(sign * blob(sigma**2 * np.eye(2))))
    assert found.scales[0] == pytest.approx(sigma, rel=0.06)
    assert found.centres[0] == pytest.approx([60.3, 70.6], abs=0.05 * sigma)


def test_blobs_agree_with_scikit_image():
    pixels = blob(9 * np.eye(2), (30, 40)) + blob(49 * np.eye(2), (85, 95))
    theirs = blob_log(pixels, 2, 10, 33, threshold=0.3)
    ours = LaplacianBlobs(max_regions=2).detect(ScaleSpace(pixels))
    rows = np.column_stack([ours.centres, ours.scales])
    assert np.sort(rows, axis=0) == pytest.approx(np.sort(theirs, axis=0), abs=0.3)


def test_harris_finds_corners_and_not_edges():
    pixels = np.zeros((90, 90), np.float32)
    pixels[25:65, 25:65] = 1
    found = HarrisCorners(n_scales=9).detect(ScaleSpace(ndimage.gaussian_filter(pixels, 1)))
    gaps = cdist(found.centres, [(r, c) for r in (24.5, 64.5) for c in (24.5, 64.5)])
    assert set(gaps.argmin(axis=1)) == {0, 1, 2, 3}
    assert (gaps.min(axis=1) < 2 * found.scales + 1).all()


def test_adaptation_recovers_an_ellipse_and_drops_a_line():
    turn = np.array([[0.8, -0.6], [0.6, 0.8]])
    covariance = turn @ np.diag([50, 12.5]) @ turn.T
    (shape,) = adapt_shapes(ScaleSpace(blob(covariance)), circle(60.3, 70.6, 5.0)).shapes
    assert shape @ shape.T == pytest.approx(covariance / 25, abs=0.1)
    assert np.linalg.det(shape) == pytest.approx(1)
    line = ScaleSpace(blob(np.diag([1e6, 9])))
    assert not len(adapt_shapes(line, circle(60.3, 70.6, 3.0)).scales)


@pytest.mark.parametrize("scale", [1.0, 5.0, 11.0])
def test_patches_sample_the_frame_in_every_octave(scale):
    rows, columns = np.indices((200, 211), np.float32)
    shape = np.array([[1.0, 0.5], [0.0, 1.0]])
    region = circle(100.25, 99.5, scale)._replace(shapes=shape[None])
    (patch,) = ScaleSpace(rows + 2 * columns).patches(region, 3, 11)
    points = (
        region.centres[0] + (np.moveaxis(np.indices((11, 11)), 0, -1) - 5) @ shape.T * 0.6 * scale
    )
    assert patch == pytest.approx(points @ [1, 2], abs=0.2)


@pytest.mark.parametrize("size", [(9, 14), (2, 2), (1, 5), (1, 1)])
def test_patches_are_bilinear_and_mirrored_however_far_they_reach(size):
    pixels = np.random.default_rng(0).random(size, np.float32)
    shape = np.array([[0.8, 0.6], [-0.6, 0.8]])
    (patch,) = ScaleSpace(pixels).patches(
        circle(1.3, 3.6, 1.0)._replace(shapes=shape[None]), 25, 41
    )
    points = [1.3, 3.6] + (np.moveaxis(np.indices((41, 41)), 0, -1) - 20) @ shape.T * 1.25
    mirrored = np.pad(pixels, 50, "symmetric")
    expected = ndimage.map_coordinates(mirrored, np.moveaxis(points + 50, -1, 0), order=1)
    assert patch == pytest.approx(expected, abs=2e-5)


@pytest.mark.parametrize(
    ("descriptor", "plain", "tolerance"),
    [
        (SPIN(), reference.spin, 1e-3),
        (RIFT(), reference.rift, 1e-4),
        (RegionSIFT(), reference.sift, 1e-4),
    ],
)
def test_descriptors_match_their_definitions(tile, descriptor, plain, tolerance):
    patches = np.array([tile[at:, at:][: descriptor.width, : descriptor.width] for at in (0, 20)])
    expected = np.array([plain(patch) for patch in patches])
    assert descriptor.of_patches(patches) == pytest.approx(expected, abs=tolerance)
    with pytest.raises(DataError, match="patches"):
        descriptor.of_patches(patches[:, 1:])


@pytest.mark.parametrize(
    "detector", [HarrisCorners(), LaplacianBlobs(), LaplacianBlobs(affine=True)]
)
@pytest.mark.parametrize("descriptor", [SPIN(), RIFT(), RegionSIFT()])
def test_descriptors_survive_a_quarter_turn_and_a_change_of_contrast(tile, detector, descriptor):
    stage = AtRegions(detector, descriptor)
    before, after = stage.describe(tile).values, stage.describe(2 * np.rot90(tile) + 1).values
    assert len(before) > 50
    assert abs(len(before) - len(after)) <= 2
    assert np.mean(cdist(before, after).min(axis=1) < 0.02) > 0.95


@pytest.mark.parametrize("descriptor", [SPIN(), RIFT(), RegionSIFT()])
def test_descriptors_survive_any_turn(descriptor):
    pixels = ndimage.gaussian_filter(skimage.data.gravel()[:129, :129] / np.float32(40), 1.5)
    first, turned, elsewhere = (
        descriptor.describe(ScaleSpace(image), circle(64.0, 64.0, 3.0))
        for image in (pixels, ndimage.rotate(pixels, 37, reshape=False), np.roll(pixels, 20, 0))
    )
    assert np.linalg.norm(first - turned) < 0.2 * np.linalg.norm(first - elsewhere)


def test_regions_are_centred_in_the_mask_however_thin(tile):
    for rows in (slice(10, 40), slice(0, 1)):
        mask = np.zeros(tile.shape, bool)
        mask[rows] = True
        centres = np.rint(HarrisCorners().detect(ScaleSpace(tile), mask).centres).astype(int)
        assert len(centres) > 10
        assert mask[tuple(centres.T)].all()
    with pytest.raises(ImageError, match="mask"):
        HarrisCorners().detect(ScaleSpace(tile), mask[1:])


def test_keypoints_are_given_as_row_and_column():
    values, positions = KeypointSIFT().describe(3 * blob(16 * np.eye(2), (40, 100)))
    assert np.linalg.norm(values, axis=1) == pytest.approx(1)
    assert [40, 100] in positions.tolist()


def test_region_descriptors_work_in_the_texton_pipeline(training, held_out):
    channel = Channel("spin", AtRegions(LaplacianBlobs(), SPIN()), KMeans(10), NearestTexton())
    model = TextureClassifier(TextonPipeline((channel,)), "nearest").fit(*training)
    assert model.score(*held_out) > 0.7


def test_a_large_image_shares_the_limit_between_its_squares():
    stage = RegionHistograms((LaplacianBlobs(max_regions=90),), (RIFT(),), max_pixels=150_000)
    (values,) = stage.describe(open_picture(np.tile(skimage.data.gravel(), (2, 2))))
    assert values.shape == (90, 32)
    assert values.sum(axis=1) == pytest.approx(0, abs=1e-5)
    assert np.linalg.norm(values, axis=1) == pytest.approx(1)


@pytest.fixture(scope="module", params=SMALL)
def model(request, training):
    return TextureClassifier(request.param, settings=SMALL[request.param]).fit(*training)


def test_methods_classify_and_reload(model, held_out, tmp_path):
    assert model.score(*held_out) > 0.7
    model.save(tmp_path / "model")
    images = held_out[0][::4]
    assert np.array_equal(load(tmp_path / "model").class_scores(images), model.class_scores(images))


def test_awkward_images_give_finite_scores_or_a_named_error(model):
    photo = skimage.data.gravel()
    speck, line = np.zeros((2, 64, 64), bool)
    speck[0, 0] = line[30] = True
    images = [np.full((40, 40), 7, np.uint8), photo[:8, :8], photo[:9, :300], photo[:300, :9]]
    images += [Masked(photo[:64, :64], mask) for mask in (speck, line)]
    assert np.isfinite(model.class_scores(images)).all()
    if model.method == "teisf-sift":
        assert np.isfinite(model.class_scores([photo[:1, :1], photo[:2, :3]])).all()
    else:
        with pytest.raises(ImageError, match="too small"):
            model.predict([photo[:7, :50]])


def test_pixels_outside_the_mask_do_not_matter(model):
    photo, mask = skimage.data.grass()[:80, :80], np.tri(80, dtype=bool)
    scores = model.class_scores([Masked(photo, mask), Masked(photo * mask, mask)])
    assert np.array_equal(scores[0], scores[1])


@pytest.mark.parametrize(
    ("method", "settings"),
    [
        ("zhang", {"pooling": "signature", "n_centres": 8}),
        ("teisf-sift", SMALL["teisf-sift"] | {"sampling": "dense"}),
    ],
)
def test_the_other_forms_classify(method, settings, training, held_out):
    assert TextureClassifier(method, settings=settings).fit(*training).score(*held_out) > 0.8


def test_signature_methods_export_histograms(training):
    features = TextureFeatures("lazebnik").fit(*training)
    (row,), names = features.transform(training[0][:1]), features.get_feature_names_out()
    assert row.reshape(4, 30).sum(axis=1) == pytest.approx(1)
    assert (len(names), names[0], names[-1]) == (
        120,
        "harris_spin_texton_0",
        "laplacian_rift_texton_29",
    )


def test_linear_classifiers_refuse_signatures(training):
    with pytest.raises(ParameterError, match="nearest or svm"):
        TextureClassifier("lazebnik", "ridge").fit(*training)
