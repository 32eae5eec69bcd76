"""Confidence falls for images unlike any class, and for no others."""

import cv2
import numpy as np
import pytest
import skimage.data
from click.testing import CliRunner
from conftest import MATERIALS, crops
from numpy.testing import assert_allclose

from textons import Masked, TextureClassifier
from textons._io.images.picture import open_picture
from textons._kernels.lags import lag_gaps
from textons.cli import main
from textons.features.overview import Overview


def frames():
    rng = np.random.default_rng(0)
    levels = [(0, 0), (3, 1), (128, 0), (128, 5), (110, 30), (253, 2)]
    return [rng.normal(*level, (64, 64)).round().clip(0, 255).astype("u1") for level in levels]


@pytest.mark.parametrize("method", ["auto", "lbp", "vz-mr8"])
@pytest.mark.parametrize(("count", "classes"), [(1, 3), (5, 2)])
def test_dark_blank_and_noise_frames_get_about_chance(method, count, classes):
    images, labels = (each[-count * classes :] for each in crops(count))
    model = TextureClassifier(method).fit(images, labels)
    for result in model.predictions(frames()):
        assert result.unfamiliar
        assert result.confidence < 1 / classes + 0.1
    most_probable = model.classes_[model.predict_proba(frames()).argmax(axis=1)]
    assert most_probable.tolist() == model.predict(frames()).tolist()


@pytest.fixture(scope="module")
def model():
    return TextureClassifier().fit(*crops(6))


def test_other_subjects_are_flagged(model):
    names = "text", "coins", "camera", "checkerboard"
    others = [getattr(skimage.data, name)()[60:124, 100:164] for name in names]
    assert all(result.unfamiliar for result in model.predictions(others))
    assert not any(one.unfamiliar for one in model.predictions(others, flag_unfamiliar=False))


@pytest.mark.parametrize("tint", [1.0, 0.6, np.array([1.1, 1.0, 0.8])])
def test_known_images_stay_familiar_under_other_light(model, tint):
    images = [np.dstack([image / 255] * 3) * tint for image in crops(10, seed=1)[0]]
    _, confidences, flags = zip(*model.predictions(images), strict=True)
    assert np.mean(flags) <= 0.15
    assert np.mean(confidences) > 0.85


def test_predict_flags_by_default(model, tmp_path):
    model.save(tmp_path / "model")
    cv2.imwrite(str(tmp_path / "dark.png"), frames()[1])
    command = ["predict", str(tmp_path / "model"), str(tmp_path / "dark.png")]
    header, row = CliRunner().invoke(main, command).stdout.splitlines()
    assert (header, row.endswith(",,true")) == ("path,label,confidence,error,unfamiliar", True)
    plain = CliRunner().invoke(main, [*command, "--no-flag-unfamiliar"]).stdout
    assert plain.startswith("path,label,confidence,error\n")


def test_lag_gaps_match_their_definition(tile):
    inside = np.random.default_rng(0).random(tile.shape) < 0.7
    holed = np.where(inside, tile, np.nan)
    expected = [
        np.nanmean(np.abs([*(holed[k:] - holed[:-k]).flat, *(holed[:, k:] - holed[:, :-k]).flat]))
        for k in (1, 2, 4, 8)
    ]
    assert_allclose(lag_gaps(tile, inside, 4, 1), expected, rtol=1e-4)


def test_the_overview_ignores_what_is_masked():
    image = skimage.data.astronaut()[:90, :100]
    mask = np.pad(np.ones((50, 60), bool), 20)
    masked = Overview().extract(open_picture(Masked(image, mask)))
    assert_allclose(masked, Overview().extract(open_picture(image[20:70, 20:80])), atol=1e-4)


@pytest.mark.parametrize("count", [3, 9])
def test_copies_in_training_do_not_make_new_images_strange(count):
    photos = [getattr(skimage.data, name)() for name in MATERIALS]
    rows = [row for photo in photos for row in np.vsplit(photo[:500, :500], 5)]
    tiles = np.concatenate([np.hsplit(row, 5) for row in rows])
    order = np.random.default_rng(0).permuted(np.arange(75).reshape(3, 25), axis=1)
    flips = np.asarray, np.fliplr, np.flipud, np.transpose
    images = [flip(tiles[number]) for number in order[:, :count].flat for flip in flips]
    model = TextureClassifier("lbp").fit(images, np.repeat(MATERIALS, 4 * count))
    new = list(tiles[order[:, count:].ravel()])
    assert np.mean([result.unfamiliar for result in model.predictions(new)]) < 0.2


def test_one_image_a_class_leaves_room_for_the_class_to_vary():
    model = TextureClassifier("lbp").fit(*crops(1))
    assert np.mean([each.unfamiliar for each in model.predictions(crops(10, seed=1)[0])]) <= 0.1
