"""Files that a release saved must keep opening, and keep their answers. Never regenerate them."""

import json
import os
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import textons
from textons.models.presets import METHODS

SAVED = Path(__file__).parent / "saved" / "format-1"
EXPECTED = json.loads((SAVED / "expected.json").read_text())
FROZEN = SAVED / "0.2.0"


@pytest.mark.parametrize("method", EXPECTED["models"])
def test_a_saved_model_predicts_as_it_did(method):
    images = sorted((SAVED / "images").glob("texture-*.png"))
    found = textons.load(SAVED / f"{method}.textons").predict_proba(images)
    assert_allclose(found, EXPECTED["models"][method], atol=0.02)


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
