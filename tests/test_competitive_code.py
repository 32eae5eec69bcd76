import numpy as np
import pytest
import skimage.data
from reference import competitive_code as reference

import textons
from textons._io.images.picture import Masked, open_picture
from textons._kernels.templates import byte_products
from textons.features.competitive_code import CompetitiveCode, ShiftedHamming


def code_of(image):
    return CompetitiveCode().vector(open_picture(image)).reshape(32, 32)


def random_codes(count, lowest=0, seed=0):
    return np.random.default_rng(seed).integers(lowest, 6, (count, 1024)).astype(np.float32)


def test_codes_are_the_least_response():
    image = skimage.data.gravel()[:128, :128]
    assert np.mean(code_of(image) == reference.responses(image).argmin(axis=0)) > 0.998


@pytest.mark.parametrize("code", range(6))
def test_a_dark_line_gives_the_code_of_its_normal(code):
    y, x = np.mgrid[-64:64, -64:64]
    across = x * np.cos(code * np.pi / 6) + y * np.sin(code * np.pi / 6)
    assert code_of(1 - np.exp(-(across**2) / 8))[16, 16] == code


def test_masked_cells_are_marked():
    image = skimage.data.gravel()[:256, :256]
    codes = code_of(Masked(image, np.indices(image.shape)[1] < 64))
    assert (codes[:, 8:] == -1).all() and (codes[:, :8] >= 0).all()


@pytest.mark.parametrize("reach", [0, 2, 4])
def test_distances_agree_with_the_definition(reach):
    left, right = random_codes(3, -1), random_codes(4, -1, seed=1)
    right[0] = -1
    expected = [[reference.distance(a, b, reach) for b in right] for a in left]
    np.testing.assert_allclose(ShiftedHamming(reach).pairwise(left, right), expected, rtol=1e-6)


def test_unrelated_codes_are_half_apart_and_shifted_ones_together():
    codes = random_codes(20)
    assert ShiftedHamming(0).pairwise(codes[:10], codes[10:]).mean() == pytest.approx(0.5, abs=0.01)
    moved = np.roll(codes[0].reshape(32, 32), (2, -3), (0, 1)).reshape(1, -1)
    assert ShiftedHamming(3).pairwise(codes[:1], moved) == 0
    assert ShiftedHamming(2).pairwise(codes[:1], moved) > 0.4


def test_byte_products_are_exact():
    rows = np.random.default_rng(0).integers(-128, 128, (70, 333), np.int8)
    assert np.array_equal(byte_products(rows[:3], rows), rows[:3].astype(int) @ rows.T.astype(int))


def test_the_method_classifies_shifted_crops_after_a_round_trip(tmp_path):
    photos = [skimage.data.gravel(), skimage.data.grass()]
    model = textons.TextureClassifier("compcode").fit([p[:128, :128] for p in photos], ["a", "b"])
    model.save(tmp_path / "model")
    moved = [p[5:133, 7:135] for p in photos]
    assert list(textons.load(tmp_path / "model").predict(moved)) == ["a", "b"]
