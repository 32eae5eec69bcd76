import cv2
import numpy as np
import pytest
import skimage.data
from click.testing import CliRunner
from made_up_hands import hand_photo

from textons import ImageError, ParameterError, load_dataset, read_image
from textons.cli import main
from textons.tasks.biometrics import cut_region, load_subjects, save_crops


@pytest.mark.parametrize(
    ("angle", "scale", "background"), [(30, 1, 0.95), (180, 0.6, 0.95), (-100, 1.2, 0.05)]
)
def test_the_crop_is_the_same_however_the_hand_lies(angle, scale, background):
    upright = cut_region(hand_photo(), "hand").pixels
    turned = cut_region(hand_photo(angle, scale, background), "hand").pixels
    assert turned.shape == (192, 192)
    assert np.abs(turned - np.median(upright)).max() < 0.2
    assert cv2.matchTemplate(turned, upright[24:-24, 24:-24], cv2.TM_CCOEFF_NORMED).max() > 0.8


def test_a_grey_photo_works_too():
    assert cut_region(hand_photo().mean(axis=2), "hand").pixels.shape == (192, 192)


def shape_on_white(draw):
    return draw(np.full((400, 400, 3), 240, np.uint8), (180, 130, 100))


@pytest.mark.parametrize(
    "image",
    [
        np.full((300, 400), 255, np.uint8),
        np.random.default_rng(0).random((300, 400)),
        shape_on_white(lambda page, colour: cv2.circle(page, (200, 200), 90, colour, -1)),
        shape_on_white(lambda page, colour: cv2.rectangle(page, (150, 0), (260, 300), colour, -1)),
        hand_photo(fingers=False),
        *(getattr(skimage.data, name)() for name in ("brick", "camera", "coffee", "moon", "text")),
    ],
)
def test_a_photo_without_a_hand_is_refused(image):
    with pytest.raises(ImageError, match="no hand"):
        cut_region(image, "hand")


@pytest.mark.parametrize(
    "image",
    [
        np.zeros((128, 128), np.uint8),
        np.full((128, 128), 0.6),
        np.tile(np.linspace(60, 200, 128), (128, 1)).astype(np.uint8),
        np.random.default_rng(0).normal(20, 3, (128, 128)).astype(np.uint8),
    ],
)
@pytest.mark.parametrize("region", ["whole", "centre"])
def test_a_blank_picture_is_refused(image, region):
    with pytest.raises(ImageError, match="blank"):
        cut_region(image, region)


def test_the_centre_is_half_of_each_side_and_large_pictures_shrink():
    image = np.tile(skimage.data.gravel(), (3, 3))
    centre = cut_region(image[:576, :768], "centre").pixels
    np.testing.assert_allclose(centre, image[144:432, 192:576] / 255, atol=1e-6)
    assert cut_region(image[:1152], "whole").pixels.shape == (576, 768)


def test_an_unknown_region_is_refused():
    with pytest.raises(ParameterError, match="region cannot be 'center'"):
        cut_region(hand_photo(), "center")


def test_crops_of_a_folder_keep_their_subjects(tmp_path):
    for name in ("ada", "bob"):
        (folder := tmp_path / "staff" / name).mkdir(parents=True)
        cv2.imwrite(str(folder / "1.png"), skimage.data.gravel()[:64, :64])
    assert len(save_crops(tmp_path / "staff", tmp_path / "crops", "hand")) == 2
    assert save_crops(tmp_path / "staff", tmp_path / "crops", "whole") == []
    assert load_subjects(tmp_path / "crops" / "manifest.csv").labels == ["ada", "bob"]


def test_crops_are_saved_with_their_columns_and_refusals_are_named(tmp_path):
    cv2.imwrite(str(tmp_path / "hand.png"), (hand_photo() * 255).astype(np.uint8))
    cv2.imwrite(str(tmp_path / "wall.png"), skimage.data.brick())
    (tmp_path / "all.csv").write_text("path,gender\nwall.png,none\nhand.png,female")
    command = ["biometric", "crop", str(tmp_path / "all.csv"), "-o", str(tmp_path / "crops")]
    result = CliRunner().invoke(main, command)
    assert result.exit_code == 1 and "wall.png: no hand" in result.stderr
    saved = load_dataset(tmp_path / "crops" / "manifest.csv", label="gender")
    assert saved.labels == ["female"]
    expected = cut_region(tmp_path / "hand.png", "hand").pixels
    np.testing.assert_allclose(read_image(saved.paths[0]), expected, atol=1e-4)
    assert "not empty" in CliRunner().invoke(main, command).stderr
