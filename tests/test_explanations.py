import csv
import json
from pathlib import Path

import cv2
import numpy as np
import pytest
import skimage.data
from click.testing import CliRunner
from safetensors.numpy import load_file

from textons import DataError, Masked, TextureClassifier
from textons.classification.evidence import evidence_map
from textons.cli import main

HALVES = np.hstack([skimage.data.brick()[-100:, :100], skimage.data.grass()[-100:, :100]])


@pytest.fixture(scope="module")
def model(training):
    return TextureClassifier(settings={"n_textons": 8}).fit(*training)


@pytest.fixture
def saved(model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model.save("model")


@pytest.mark.parametrize("method", ["auto", "srp", "lbp"])
def test_evidence_lies_on_its_own_texture(training, method):
    settings = None if method == "lbp" else {"n_textons": 8}
    model = TextureClassifier(method, settings=settings).fit(*training)
    evidence = evidence_map(model, HALVES, "brick")
    assert evidence.shape == HALVES.shape
    assert evidence[:, :70].mean() > 0 > evidence[:, 130:].max()


def test_evidence_ignores_what_is_masked(model):
    mask = np.zeros(HALVES.shape, bool)
    mask[20:90, 110:190] = True
    plain, blanked = (evidence_map(model, Masked(each, mask)) for each in (HALVES, HALVES * mask))
    np.testing.assert_array_equal(plain, blanked)
    np.testing.assert_array_equal(np.isfinite(plain), mask)
    assert np.isfinite(evidence_map(model, np.zeros((32, 32)))).all()
    with pytest.raises(DataError, match="no class 'silk'"):
        evidence_map(model, HALVES, "silk")


def test_predict_draws_heat_maps(saved):
    cv2.imwrite("two.png", HALVES)
    predict = ["predict", "model", "missing.png", "two.png", "-q", "--heat-maps"]
    done = CliRunner().invoke(main, [*predict, "maps"])
    failed, drawn = csv.DictReader(done.stdout.splitlines())
    assert (done.exit_code, failed["heat_map"]) == (1, "")
    assert Path(drawn["heat_map"]) == Path("maps/0002-two.png")
    blue, _, red = cv2.split(cv2.imread(drawn["heat_map"]).astype(np.int16))
    warmer_left = (red - blue)[:, :100].mean() > (red - blue)[:, 100:].mean()
    assert warmer_left == (drawn["label"] == "brick")
    assert "holds some of the inputs" in CliRunner().invoke(main, [*predict, "."]).stderr


def test_telling_textons_show_their_own_class():
    waves = 128 + 100 * np.sin(np.arange(90) * 0.7)
    noise = np.random.default_rng(0).normal(0, 5, (4, 90, 90))
    images = (noise + np.array([np.tile(waves, (90, 1)), np.tile(waves, (90, 1)).T] * 2)) / 255
    model = TextureClassifier("vz-patch", settings={"n_textons": 4}, patches=True)
    found = model.fit(images, [0, 1, 0, 1]).telling_textons_
    assert set(found.codes_) == {0, 1}
    for code, (own, others), patch in zip(found.codes_, found.shares_, found.patches_, strict=True):
        assert own > 0.1 > others
        assert patch.mean(axis=code).std() > 10 * patch.mean(axis=1 - code).std()


def test_inspect_states_classes_settings_and_size(saved):
    facts = json.loads(CliRunner().invoke(main, ["inspect", "model", "--json"]).stdout)
    assert (facts["method"], facts["classifier"]) == ("auto", "ridge")
    assert (facts["classes"], facts["class_sizes"]) == (["brick", "grass", "gravel"], [4, 4, 4])
    assert (facts["settings"]["n_textons"], "penalty" in facts["settings"]) == ("8", True)
    assert facts["file_bytes"] == Path("model").stat().st_size
    text = CliRunner().invoke(main, ["inspect", "model", "--report", "page.html"]).stdout
    assert "12 images of 3 classes" in text
    assert "<img" not in Path("page.html").read_text("utf-8")


def test_a_model_holds_pixels_only_on_request(saved, class_folders):
    assert not any(array.dtype == np.uint8 for array in load_file("model").values())
    train = ["train", str(class_folders), "-o", "shown", "--set", "n_textons=8", "--patches"]
    assert CliRunner().invoke(main, train).exit_code == 0
    assert any(array.dtype == np.uint8 for array in load_file("shown").values())
    CliRunner().invoke(main, ["inspect", "shown", "--report", "page.html"])
    assert Path("page.html").read_text("utf-8").count("<img") == 18
