"""Folders, labels and targets as users bring them."""

from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from conftest import crops, write_folders
from PIL import Image

import textons
from textons import DataError, Masked, TextureClassifier, TextureFeatures
from textons._io.datasets.dataset import find_images
from textons.classification.inputs import image_list
from textons.cli import main

RNG = np.random.default_rng(0)
IMAGES = list(RNG.integers(0, 256, (6, 40, 40), np.uint8))
MASK = np.pad(np.full((20, 20), 255, np.uint8), 10)


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save(*names, pixels=None):
    for name in names:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        rng = np.random.default_rng(list(name.encode()))
        photo = rng.integers(0, 256, MASK.shape, np.uint8)
        Image.fromarray(photo if pixels is None else pixels).save(name)


def posix(paths):
    return [Path(path).as_posix() for path in paths]


@pytest.mark.parametrize(
    ("photo", "mask"),
    [
        ("{}/a.jpg", "{}/a_mask.png"),
        ("{}/a.png", "{}/Mask-a.png"),
        ("{}/a.jpg", "{}/a.png"),
        ("{}/a.png", "{}/a.tif"),
        ("{}/a.jpg", "{}/a_gt.jpg"),
        ("{}/images/a.png", "{}/masks/a.png"),
        ("{}/a.png", "masks/{}/a.png"),
    ],
)
def test_masks_among_photos_are_left_out_or_applied(photo, mask):
    photos, masks = ([f"d/{name.format(c)}" for c in ("elm", "oak")] for name in (photo, mask))
    save(*photos)
    save(*masks, pixels=MASK)
    for find in (textons.load_dataset, find_images):
        with pytest.warns(UserWarning, match="left out 2 masks among the images of d"):
            assert posix(find("d").paths) == photos
    applied = textons.load_dataset("d", masks="d")
    assert (posix(applied.paths), posix(applied.masks)) == (photos, masks)


def test_photos_with_names_like_those_of_masks_stay():
    save("d/oak/a.jpg", "d/oak/a.png", "d/oak/b_mask.png", "d/mask/1.png", "d/no_mask/1.png")
    save("d/oak/c.png", "d/oak/c.bmp", "d/oak/d.png", pixels=MASK)
    assert len(textons.load_dataset("d")) == 8


def divide(*parts):
    save(*(f"d/{part}/{c}/{n}.png" for part in parts for c in ("elm", "oak") for n in range(3)))


@pytest.mark.parametrize(
    "parts", [("train", "test"), ("Train", "VAL"), ("train", "test", "valid", "extra")]
)
def test_a_divided_folder_is_trained_and_tested_as_divided(parts):
    divide(*parts)
    data = textons.load_dataset("d", group_pattern=r"\d")
    for found, part in ((data, parts[0]), (data.test, parts[1])):
        assert {Path(path).parts[1] for path in found.paths} == {part}
        assert (found.labels, found.groups) == (["elm"] * 3 + ["oak"] * 3, [*"012012"])


def test_the_commands_say_which_part_they_use():
    divide("train", "test")
    options = ["d", "--method", "lbp", "--jobs", "1"]
    said = CliRunner().invoke(main, ["train", *options, "-o", "m.textons"]).output
    assert f"Using the images of {Path('d/train')}" in said and "2 classes, 6 images" in said
    said = CliRunner().invoke(main, ["evaluate", *options]).output
    assert f"Testing on the 6 images of {Path('d/test')}\n" in said
    data = textons.load_dataset("d")
    assert textons.evaluate(data, "lbp", n_jobs=1).protocol == "test set"
    assert textons.evaluate(data, "lbp", folds=3, n_jobs=1).images == 6


def test_an_unlabelled_test_folder_is_left_out_and_classes_may_have_such_names():
    divide("train")
    save("d/test/1.png", "e/train/1.png", "e/test/1.png")
    data = textons.load_dataset("d")
    assert (len(data), data.test) == (6, None)
    assert textons.load_dataset("e").labels == ["test", "train"]


@pytest.mark.parametrize("empty", [None, np.nan, "", " ", "NA"])
def test_an_empty_label_is_named(empty):
    pandas = pytest.importorskip("pandas")
    labels = ["a", "b", pandas.NA if empty == "NA" else empty, "a", "b", "a"]
    for y in (labels, pandas.Series(labels), pandas.Series([1, 2, None, 1, 2, 1], dtype="Int64")):
        for estimator in (TextureClassifier("lbp"), TextureFeatures("lbp")):
            with pytest.raises(DataError, match="the label of image 2 is empty"):
                estimator.fit(IMAGES, y)


def test_a_data_frame_may_spell_its_columns_in_any_case():
    pandas = pytest.importorskip("pandas")
    for path in ("path", "Path"):
        first, second = image_list(pandas.DataFrame({path: ["a", "b"], "Mask ": ["m", None]}))
        assert isinstance(first, Masked) and (first.mask, second) == ("m", "b")


def test_the_targets_of_a_regression_are_no_labels():
    def features(y, images=IMAGES):
        return TextureFeatures("vz-mr8", {"n_textons": 2}, n_jobs=1).fit_transform(images, y)

    unlabelled = features(None)
    for y in (np.linspace(0, 1, 6), np.linspace(0, 1, 6)[:, None], np.eye(6, 2, dtype=int)):
        np.testing.assert_array_equal(features(y), unlabelled)
    assert features(np.arange(24) * 7, IMAGES * 4).shape[1] == unlabelled.shape[1]
    assert features([0.0, 1.0] * 3).shape[1] == 2 * unlabelled.shape[1]


def test_parts_may_have_other_words_and_the_labelled_one_is_tested_on(tmp_path):
    for part in ("seg_train", "Val set"):
        write_folders(tmp_path / part, *crops(1))
    write_folders(tmp_path / "seg_test", crops(1)[0], ["images"] * 3)
    data = textons.load_dataset(tmp_path)
    assert data.labels == data.test.labels == ["brick", "grass", "gravel"]
