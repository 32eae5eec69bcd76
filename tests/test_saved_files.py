"""Files that a release saved must keep opening, and keep their answers. Never regenerate them."""

import copy
import json
import os
import shutil
from importlib import import_module
from pathlib import Path
from pkgutil import walk_packages

import numpy as np
import pytest
from numpy.testing import assert_allclose

import textons
import textons.biometrics
from textons._core.stage import STAGES, Stage
from textons._store.migrations import _FORMAT_1_TAGS, migrated
from textons._store.model_file import read_header
from textons.methods.presets import METHODS

SAVED = Path(__file__).parent / "saved" / "format-1"
EXPECTED = json.loads((SAVED / "expected.json").read_text())
FROZEN = SAVED / "0.2.0"


@pytest.mark.parametrize("method", EXPECTED["models"])
def test_a_saved_model_predicts_as_it_did(method):
    images = sorted((SAVED / "images").glob("texture-*.png"))
    found = textons.load(SAVED / f"{method}.textons").predict_proba(images)
    expected = np.array(EXPECTED["models"][method])
    # Near 0 and 1 a probability hardly moves with the scores, so the tolerance shrinks there, down
    # to the four decimals that were stored.
    tolerance = 1e-4 + 0.05 * expected * (1 - expected)
    np.testing.assert_array_less(np.abs(found - expected), tolerance)


def test_every_method_has_a_frozen_model():
    assert set(METHODS) <= {path.stem for path in FROZEN.glob("*.textons")}


@pytest.mark.parametrize("name", sorted(path.stem for path in FROZEN.glob("*.textons")))
def test_a_frozen_model_gives_its_stored_outputs(name, monkeypatch, tmp_path):
    if name.startswith("deep"):
        pytest.importorskip("transformers")
    # One model names its network by a relative path.
    monkeypatch.chdir(FROZEN)
    images, stored = sorted(Path("images").glob("texture-*")), np.load(f"{name}.npz")
    model = textons.load(f"{name}.textons")
    try:
        scores = model.class_scores(images)
    except textons.MissingExtraError:
        if name == "deep-dinov2" and not os.environ.get("CI"):
            pytest.skip("the network cannot be downloaded")
        raise
    # On another processor, a few points that lie between two textons can change sides.
    assert_allclose(scores, stored["scores"], atol=0.01 * np.ptp(stored["scores"]))
    assert_allclose(model.predict_proba(images), stored["probabilities"], atol=0.02)
    assert [one.unfamiliar for one in model.predictions(images)] == stored["unfamiliar"].tolist()
    features = textons.TextureFeatures.from_model(model).transform(images)
    gaps = np.linalg.norm(features - stored["features"], axis=1)
    assert (gaps <= 0.02 * np.linalg.norm(stored["features"], axis=1)).all()

    model.save(tmp_path / "again.textons")
    assert np.array_equal(textons.load(tmp_path / "again.textons").class_scores(images), scores)


@pytest.mark.parametrize(("folder", "points"), [(SAVED, "900"), (FROZEN, "1600")])
def test_an_old_model_reports_the_settings_it_was_trained_with(folder, points):
    settings = textons.load(folder / "auto.textons").settings_
    assert (settings["max_points"], settings["penalty"]) == (points, "0.03")


def test_every_stage_of_format_1_still_has_its_tag():
    for module in walk_packages(textons.__path__, "textons."):
        if module.name.split(".")[1] in ("models", "features", "descriptors", "tasks"):
            import_module(module.name)
    assert set(_FORMAT_1_TAGS.values()) <= set(STAGES)


def test_a_tag_belongs_to_one_class():
    with pytest.raises(TypeError, match=r"already belongs to .*Ridge"):

        class Impostor(Stage, tag="ridge"):
            pass


def test_a_migration_leaves_its_input_alone():
    header = read_header(FROZEN / "srp.textons")
    before = copy.deepcopy(tree := header.tree)
    assert migrated(tree, header.version)["stage"] == "texture-classifier"
    assert tree == before


def test_load_opens_every_kind_of_file(tmp_path):
    images = sorted((SAVED / "images").glob("texture-*.png"))
    features = textons.TextureFeatures("vz-mr8", {"n_textons": 4}).fit(images)
    features.save(tmp_path / "features")
    loaded = textons.load(tmp_path / "features")
    assert np.array_equal(loaded.transform(images), features.transform(images))
    gallery = shutil.copy(FROZEN / "default.db", tmp_path)
    assert isinstance(textons.load(gallery), textons.biometrics.Gallery)
    assert isinstance(textons.load(FROZEN / "default.matcher"), textons.biometrics.Matcher)
