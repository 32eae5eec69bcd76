import sys

import numpy as np
import pytest

import textons
from textons import MissingExtraError, ModelFileError, TextureClassifier
from textons.features import network

SMALL = {"n_textons": 8}


@pytest.fixture
def save_network(tmp_path):
    """Writes a tiny DINOv2 with random weights, so that nothing is downloaded."""
    torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")

    def save(seed):
        torch.manual_seed(seed)
        config = transformers.Dinov2Config(
            hidden_size=16, num_hidden_layers=4, num_attention_heads=2, patch_size=28
        )
        transformers.Dinov2Model(config).save_pretrained(tmp_path / "network")
        network._load_network.cache_clear()
        return str(tmp_path / "network")

    return save


def test_deep_runs_from_a_folder_and_refuses_other_weights(
    save_network, training, held_out, tmp_path
):
    settings = {"network": save_network(0), **SMALL}
    model = TextureClassifier("deep", settings=settings).fit(*training)
    assert model.score(*held_out) >= 0.8
    model.save(tmp_path / "deep.textons")
    network._load_network.cache_clear()
    loaded = textons.load(tmp_path / "deep.textons").set_params(n_jobs=1)
    assert np.array_equal(loaded.predict_proba(held_out[0]), model.predict_proba(held_out[0]))
    save_network(1)
    with pytest.raises(ModelFileError, match="not those that this model was trained with"):
        loaded.predict(held_out[0])


def test_a_folder_without_a_network_is_named(save_network, training, tmp_path):
    with pytest.raises(MissingExtraError, match="cannot load the network"):
        TextureClassifier("deep", settings={"network": str(tmp_path)}).fit(*training)


def test_without_the_extra_the_message_says_how_to_install_it(monkeypatch, training):
    monkeypatch.setitem(sys.modules, "torch", None)
    network._load_network.cache_clear()
    with pytest.raises(MissingExtraError, match=r'pip install "\.\[deep\]"'):
        TextureClassifier("deep").fit(*training)
