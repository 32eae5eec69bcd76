import numpy as np
import pytest
import skimage.data
from reference import statistical as reference
from scipy import ndimage

from textons import Masked
from textons._io.images.picture import open_picture
from textons.classifiers.shifted import ShiftedBhattacharyya
from textons.descriptors.jets import jet
from textons.features.bif import BIFColumns

SCALES = tuple(2 ** (np.arange(-1, 7) / 4))


def vector(image, **settings):
    return BIFColumns(**settings).vector(open_picture(image))


@pytest.mark.parametrize("shape", [(70, 83), (9, 5), (1, 17), (20, 16)])
@pytest.mark.parametrize("sigma", [0.84, 2, 11.3])
def test_derivatives_match_the_reference(tile, shape, sigma):
    pixels = tile[: shape[0], : shape[1]]
    np.testing.assert_allclose(jet(pixels, sigma), reference.jet(pixels, sigma), atol=1e-5)


def test_derivatives_agree_with_scipy(tile):
    orders = [(0, 0), (0, 1), (1, 0), (0, 2), (1, 1), (2, 0)]
    for plane, (down, across) in zip(jet(tile, 2), orders, strict=True):
        expected = ndimage.gaussian_filter(tile, 2, (down, across), truncate=5)
        np.testing.assert_allclose(plane, expected * (-2) ** down * 2**across, atol=1e-4)


def test_six_polynomials_give_the_six_labels():
    y, x = np.mgrid[-10:11, -10:11].astype(np.float32)
    surfaces = [x, x**2 + y**2, -(x**2) - y**2, x**2, -(x**2), x**2 - y**2]
    assert [BIFColumns().labels(surface, 1)[10, 10] for surface in surfaces] == [0, 1, 2, 3, 4, 5]


def test_labels_match_the_reference_and_survive_gain_and_offset(tile):
    expected = reference.basic_features(tile, 1.5)
    for pixels in (tile, 0.02 * tile + 0.5):
        np.testing.assert_array_equal(BIFColumns().labels(pixels, 1.5), expected)


def test_columns_count_the_labels_of_four_octaves_inside_the_mask():
    photo = skimage.data.grass()[:200, :400]
    mask = np.hypot(*np.mgrid[-100:100, -200:200]) < 150
    picture = open_picture(Masked(photo, mask))
    labels = [reference.basic_features(picture.grey, sigma)[mask] for sigma in (1, 2, 4, 8)]
    counts = np.bincount(np.ravel_multi_index(labels, (6,) * 4), minlength=1296)
    stack = BIFColumns().vector(picture).reshape(8, 1296)
    np.testing.assert_allclose(stack[1], counts / mask.sum(), atol=5e-5)
    np.testing.assert_allclose(stack.sum(axis=1), 1, atol=1e-6)
    np.testing.assert_array_equal(BIFColumns(n_scales=1).vector(picture), stack[1])


def test_a_constant_image_is_all_slope_or_with_flatness_all_flat():
    constant = np.full((20, 30), 0.3)
    assert vector(constant, n_scales=1)[0] == 1
    extractor = BIFColumns(n_scales=1, flatness=0.05)
    named = dict(
        zip(extractor.column_names(), vector(constant, n_scales=1, flatness=0.05), strict=True)
    )
    assert named["bif_s1.00_6666"] == 1


def test_the_distance_matches_the_reference_and_shifting_never_increases_it():
    stacks = np.random.default_rng(0).dirichlet(np.full(20, 0.3), (5, 8))
    rows = stacks.reshape(5, -1).astype(np.float32)
    shifted, unshifted = (ShiftedBhattacharyya(SCALES, n).pairwise(rows, rows) for n in (4, 0))
    expected = [[reference.shifted_distance(a, b, SCALES, 4) for b in stacks] for a in stacks]
    np.testing.assert_allclose(shifted, expected, atol=1e-6)
    assert (shifted <= unshifted).all()


def test_shifting_recognises_a_magnified_texture():
    photo = skimage.data.gravel()[:200, :200] / 255
    a, b = vector(photo)[None], vector(ndimage.zoom(photo, 2**0.5, mode="reflect"))[None]
    shifted, unshifted = (ShiftedBhattacharyya(SCALES, n).pairwise(a, b) for n in (4, 0))
    assert shifted < unshifted / 3
