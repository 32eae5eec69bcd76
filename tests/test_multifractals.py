import numpy as np
import pytest
import skimage.data
from reference import statistical as reference

from textons import ImageError, Masked
from textons._io.images.picture import open_picture
from textons._kernels.counts import box_dimensions
from textons._kernels.wavelets import wavelet_leaders, wavelet_level, wavelet_spectra
from textons.features.mfs import MultifractalSpectrum, local_density
from textons.features.wmfs import WaveletSpectrum

PHOTO = skimage.data.gravel()[:96, :120]


def vector(extractor, image):
    return extractor.vector(open_picture(image))


def wavelet_transform(pixels, levels):
    details = []
    for _ in range(levels):
        pixels, *bands = wavelet_level(pixels)
        details.append(np.array(bands))
    return pixels, details


def test_full_single_row_and_empty_sets_have_dimension_2_1_and_0():
    labels = np.zeros((96, 96), np.uint8)
    np.testing.assert_allclose(box_dimensions(labels, 2), [2, 0])
    labels[40] = 1
    assert box_dimensions(labels, 2)[1] == pytest.approx(1)


def test_box_dimensions_match_the_reference():
    labels = np.random.default_rng(0).integers(9, size=(31, 44), dtype=np.uint8)
    expected = [reference.box_dimension(labels == label) for label in range(7)]
    np.testing.assert_allclose(box_dimensions(labels, 7), expected)


def test_a_constant_image_has_density_2():
    np.testing.assert_allclose(local_density(np.full((20, 25), 77, np.float32), 8), 2, atol=1e-5)
    spectra = vector(MultifractalSpectrum(), np.full((112, 112), 0.3)).reshape(3, 26)
    np.testing.assert_allclose(spectra, [2 * (np.arange(26) == 8)] * 3, atol=1e-6)


def test_spectra_of_an_image_in_several_strips_match_the_reference():
    photo = skimage.data.grass()[:200, :400]
    _, x, y, xx, _, yy = reference.jet(photo, 1)
    densities = [reference.local_density(m + 1.0, 8) for m in (photo, np.hypot(x, y), abs(xx + yy))]
    maps = [np.floor((density - 1) / 3 * 26) for density in densities] + [photo[8:-8, 8:-8] // 10]
    expected = [box_dimensions(np.where(m < 0, 99, m).astype(np.uint8), 26) for m in maps]
    extractor = MultifractalSpectrum(("intensity", "gradient", "laplacian", "grey-level"))
    np.testing.assert_allclose(vector(extractor, photo), np.ravel(expected), atol=2e-3)


def test_float_images_beyond_black_and_white_are_brought_into_range():
    stretched = (PHOTO - PHOTO.min()) / np.ptp(PHOTO)
    spectra = [vector(MultifractalSpectrum(), image) for image in (stretched, 512 * stretched - 64)]
    np.testing.assert_allclose(*spectra, atol=2e-3)


def test_the_wavelet_transform_agrees_with_pywavelets_away_from_the_edges():
    pywt = pytest.importorskip("pywt")
    approximation, details = wavelet_transform(PHOTO.astype(np.float32), 3)
    theirs, *their_details = pywt.wavedec2(PHOTO.astype(float), "db2", "periodization", 3)
    for ours, expected in zip(
        [approximation, *details[::-1]], [theirs, *their_details], strict=True
    ):
        inner = ..., slice(2, -2), slice(2, -2)
        np.testing.assert_allclose(ours[inner], np.array(expected)[inner], atol=1e-3)


def test_wavelets_keep_energy_and_ignore_a_ramp():
    patch = np.pad(PHOTO[:32, :32], 32).astype(np.float32)
    approximation, details = wavelet_transform(patch, 3)
    energy = sum(np.square(part).sum() for part in [approximation, *details])
    assert energy == pytest.approx(np.square(patch).sum(), 1e-5)
    ramp = np.add.outer(np.arange(32), 2 * np.arange(32)).astype(np.float32)
    np.testing.assert_allclose(wavelet_transform(ramp, 1)[1][0][:, 1:-1, 1:-1], 0, atol=1e-4)


def test_a_leader_is_the_largest_coefficient_around_and_beneath_it():
    pixels = PHOTO.astype(np.float32)
    peaks, beneath = np.zeros_like(pixels), []
    for step in (4, 2, 1):
        bands = wavelet_level(pixels)
        pixels, (peaks, leaders) = bands[0], wavelet_leaders(bands, peaks)
        assert (leaders >= np.abs(bands[1:])).all()
        beneath.append(np.abs(bands[1:, 3 * step : 6 * step, 6 * step : 9 * step]).max())
    assert leaders[4, 7] == max(beneath)


@pytest.mark.parametrize("by_peak", [False, True])
def test_wavelet_sets_match_their_formulas_inside_a_mask(by_peak):
    square, mask = PHOTO[:, :96] / np.float32(255), np.tri(96, dtype=bool)
    approximation, details = wavelet_transform(square, 2)
    expected = []
    for magnitudes in map(np.abs, [approximation, *details[0], *details[1]]):
        step = 96 // len(magnitudes)
        inside = mask[step // 2 :: step, step // 2 :: step]
        shares = np.log2(np.maximum(256 * magnitudes / step, 1)) / 9
        shares = magnitudes / magnitudes[inside].max() if by_peak else shares
        labels = np.minimum(np.floor(11 * shares), 10)
        expected.append([reference.box_dimension(inside & (labels == n)) for n in range(11)])
    np.testing.assert_allclose(wavelet_spectra(square, mask, 2, 11, by_peak)[:7], expected, 1e-3)


@pytest.mark.parametrize("binning", ["logarithmic", "peak"])
def test_wavelet_spectra_ignore_gain_and_change_little_under_rotation(binning):
    extractor = WaveletSpectrum(binning=binning)
    photos = skimage.data.brick()[:200, :200], skimage.data.grass()[:200, :200]
    spectrum, other = (vector(extractor, photo) for photo in photos)
    assert spectrum.shape == (338,)
    np.testing.assert_allclose(vector(extractor, photos[0] / 510), spectrum, atol=0.02)
    turned = vector(extractor, np.rot90(photos[0]))
    assert np.linalg.norm(turned - spectrum) < np.linalg.norm(other - spectrum) / 4


def test_logarithmic_sets_are_steps_of_magnitude_relative_to_the_deviation():
    # The diagonal details of a chequerboard are twice its deviation, and 26·8/9 rounds down to 23.
    board = np.indices((136, 136)).sum(axis=0) % 2 * 0.2 + 0.5
    extractor = WaveletSpectrum(n_angles=1)
    named = dict(zip(extractor.column_names(), vector(extractor, board), strict=True))
    assert named["wmfs_level1_diagonal_23"] == pytest.approx(2, abs=0.03)
    assert named["wmfs_level1_horizontal_0"] == pytest.approx(2, abs=0.03)


@pytest.mark.parametrize("binning", ["logarithmic", "peak"])
def test_a_constant_image_has_no_wavelet_detail(binning):
    spectra = vector(WaveletSpectrum(binning=binning), np.full((136, 150), 0.7)).reshape(13, 26)
    np.testing.assert_allclose(spectra[1:], [2 * (np.arange(26) == 0)] * 12, atol=1e-6)


@pytest.mark.parametrize("extractor", [MultifractalSpectrum(), WaveletSpectrum()])
def test_a_mask_along_the_edge_is_a_named_error(extractor):
    with pytest.raises(ImageError, match="too near the edge"):
        vector(extractor, Masked(PHOTO, np.pad(np.zeros((92, 116)), 2, constant_values=1)))
