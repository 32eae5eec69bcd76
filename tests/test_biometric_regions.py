import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
import skimage.data
from click.testing import CliRunner
from made_up_hands import hand_photo

from textons import ImageError, Masked, ModelFileError, ParameterError, load_dataset, read_image
from textons._io.images.picture import Picture
from textons.biometrics import (
    Gallery,
    Matcher,
    Samples,
    cut_region,
    evaluate,
    load_matcher,
    load_subjects,
    save_crops,
)
from textons.biometrics.hand import locate_hand
from textons.biometrics.hand_pose import Pose
from textons.cli import main


def ground(name, tint=(1, 1, 1)):
    picture = cv2.resize(getattr(skimage.data, name)(), (600, 600))
    return np.atleast_3d(picture) / 255 * tint


def in_a_sleeve_and_a_ring():
    photo = hand_photo()
    photo[475:, 225:380] = 0.1, 0.1, 0.3
    photo[258:268, 258:295] = 0.9, 0.8, 0.3
    return photo


PHOTOS = {
    "turned": lambda: hand_photo(30),
    "small and upside down": lambda: hand_photo(180, 0.6),
    "large, on black": lambda: hand_photo(-100, 1.2, 0.05),
    "fingers together": lambda: hand_photo(spread=0),
    "fingers cut off": lambda: hand_photo()[240:],
    "scanned": lambda: hand_photo(background=0.05).mean(axis=2)[240:500, 190:440].T[::-1],
    "on tan": lambda: hand_photo(70, background=(0.82, 0.68, 0.52)),
    "on tan bricks": lambda: hand_photo(200, background=ground("brick", (1.4, 1.15, 0.9))),
    "on gravel": lambda: hand_photo(-45, background=ground("gravel")),
    "in clutter": lambda: hand_photo(10, background=ground("coffee")),
    "in a sleeve and a ring": in_a_sleeve_and_a_ring,
    "masked": lambda: Masked(hand_photo(), hand_photo()[..., 2] < 0.7),
}


def likeness(crop, other):
    """The correlation of the detail, at the best shift of up to an eighth of the side."""
    crop, other = (each - cv2.GaussianBlur(each, (0, 0), 8) for each in (crop, other))
    return cv2.matchTemplate(crop, other[24:-24, 24:-24], cv2.TM_CCOEFF_NORMED).max()


@pytest.mark.parametrize("name", PHOTOS)
def test_the_crop_shows_the_same_skin(name):
    clean, crop = (cut_region(each, "hand").pixels for each in (hand_photo(), PHOTOS[name]()))
    assert crop.shape == (192, 192)
    assert np.abs(crop - np.median(clean)).max() < 0.2
    assert likeness(crop, clean) > 0.55


def test_another_hand_shows_other_skin():
    assert likeness(*(cut_region(hand_photo(person=n), "hand").pixels for n in (0, 1))) < 0.45


def test_a_mirrored_hand_gives_the_mirrored_crop():
    right, left = (cut_region(hand_photo()[:, ::way], "hand").pixels for way in (1, -1))
    assert likeness(right, left[:, ::-1].copy()) > 0.9


def test_the_pose_is_that_of_the_valleys():
    pose = locate_hand(Picture(hand_photo()))
    assert pose.distance(Pose(300 + 291j, -150j)) < 0.1


@pytest.mark.parametrize(
    ("photo", "cause"),
    [
        (lambda: np.hstack([hand_photo()[:, 150:470]] * 2), "more than one hand"),
        (lambda: hand_photo(scale=0.27)[240:360, 240:360], "pixels wide"),
        (lambda: hand_photo()[:340], "cuts the hand off"),
        (lambda: hand_photo()[330:], "no hand"),
    ],
)
def test_a_refusal_names_its_cause(photo, cause):
    with pytest.raises(ImageError, match=cause):
        cut_region(photo(), "hand")


def test_a_gallery_of_the_earlier_crop_opens_and_decides_nothing(tmp_path):
    old = shutil.copy(Path(__file__).parent / "saved/format-1/0.2.0/whole-hands.db", tmp_path)
    gallery, photo = Gallery(old), hand_photo()
    gallery.matcher.save(tmp_path / "saved-again.matcher")
    for use in (
        lambda: gallery.verify("p0", [photo], false_match_rate=0.5),
        lambda: gallery.identify([photo], false_match_rate=0.5),
        lambda: gallery.enrol(Samples([photo], "p0")),
        lambda: load_matcher(tmp_path / "saved-again.matcher").scores([photo], [photo]),
    ):
        with pytest.raises(ModelFileError, match="biometric fit"):
            use()
    assert gallery.remove("p3") == 2
    assert list(gallery.subjects()) == ["p0", "p1", "p2"]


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


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_evaluation_counts_refused_crops_as_failures_to_acquire():
    shots = [(person, angle) for person in range(6) for angle in (0, 130, None)]
    photos = [
        hand_photo(angle or 0, person=person, fingers=angle is not None) for person, angle in shots
    ]
    samples = Samples(photos, [f"p{person}" for person, _ in shots])
    found = evaluate(samples, Matcher("compcode", "hand"))
    assert found.failure_to_acquire_rate == 1 / 3 and "no hand" in found.refusals[0]
    assert found.results[0].rank1 == 1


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
