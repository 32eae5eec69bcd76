import os
import re
import select
import shutil
import socket
import subprocess
import sys

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

import textons
from textons import MissingExtraError, ModelFileError, TextureClassifier
from textons._io.images.picture import open_picture
from textons._store.migrations import migrated
from textons.features import NetworkFeatures, network, network_files

SMALL = {"n_textons": 8}
TINY = {"hidden_size": 16, "num_hidden_layers": 4, "num_attention_heads": 2, "patch_size": 28}


@pytest.fixture
def save_network(tmp_path):
    """Writes a tiny DINOv2 with random weights, so that nothing is downloaded."""
    torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")

    def save(seed):
        torch.manual_seed(seed)
        config = transformers.Dinov2Config(**TINY)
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


@pytest.mark.parametrize("renamed", ["", "layernorm"])
def test_a_checkpoint_whose_names_do_not_match_is_refused(save_network, renamed):
    weights = f"{(folder := save_network(0))}/model.safetensors"
    tensors = {key: value.copy() for key, value in load_file(weights).items()}
    others = {"other_" * key.startswith(renamed) + key: value for key, value in tensors.items()}
    save_file(others, weights, {"format": "pt"})
    with pytest.raises(MissingExtraError, match="weights do not match its configuration"):
        NetworkFeatures(folder).fit([], [])


def test_a_classifiers_checkpoint_needs_no_pooler(tmp_path):
    transformers = pytest.importorskip("transformers")
    config = transformers.ViTConfig(**TINY, intermediate_size=16)
    transformers.ViTForImageClassification(config).save_pretrained(tmp_path)
    assert NetworkFeatures(str(tmp_path)).fit([], []).size_ == 32


@pytest.mark.parametrize(
    ("family", "options", "leading"),
    [("Dinov2WithRegisters", {"num_register_tokens": 4}, 5), ("DeiT", {}, 2), ("Dinov2", {}, 1)],
)
def test_only_patches_are_pooled_except_in_models_of_format_1(
    family, options, leading, tmp_path, training
):
    torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")
    if not hasattr(transformers, f"{family}Model"):
        pytest.skip("needs a newer transformers")
    torch.manual_seed(0)
    config = getattr(transformers, f"{family}Config")(**TINY, **options)
    (module := getattr(transformers, f"{family}Model")(config).eval()).save_pretrained(tmp_path)
    picture = open_picture(training[0][0])
    with torch.no_grad():
        tokens = module(torch.from_numpy(network._network_input(picture)[None]))[0][0].numpy()
    old = migrated({"stage": "NetworkFeatures", "fields": {"size_": 32}}, 1)["fields"]
    for parameters, first in ({}, leading), ({"pool_registers": old["pool_registers"]}, 1):
        found = NetworkFeatures(str(tmp_path), **parameters).fit([], []).vector(picture)
        mean = tokens[first:].mean(axis=0)
        np.testing.assert_allclose(found[16:] * 2**0.5, mean / np.linalg.norm(mean), atol=1e-5)


def test_cached_weights_need_no_hub_and_a_silent_one_times_out(save_network, tmp_path):
    # The cache holds the pinned revision alone, with no record of what the main branch is.
    revision = network_files._REVISIONS[network_files.DEFAULT_NETWORK]
    cached = tmp_path / "hub" / "models--facebook--dinov2-small" / "snapshots" / revision
    shutil.copytree(save_network(0), cached)
    script = (
        "from textons.features import NetworkFeatures\n"
        "print(NetworkFeatures().fit([], []).size_, flush=True)\n"
        "NetworkFeatures(input()).fit([], [])"
    )
    with socket.create_server(("127.0.0.1", 0)) as silent:
        env = {k: v for k, v in os.environ.items() if not re.match("HF_|.*_PROXY", k.upper())}
        env["HF_ENDPOINT"] = f"http://127.0.0.1:{silent.getsockname()[1]}"
        env |= {"HF_HOME": str(tmp_path), "HF_HUB_ETAG_TIMEOUT": "1"}
        command = [sys.executable, "-c", script]
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        with subprocess.Popen(command, env=env, text=True, **pipes) as child:
            size, callers = child.stdout.readline(), select.select([silent], [], [], 0)[0]
            errors = child.communicate("not/cached\n", timeout=300)[1]
    assert (size, callers) == ("32\n", [])
    assert re.search("cannot load the network not/cached: .*timed out", errors)


def test_a_missing_folder_is_not_looked_for_on_the_hub(save_network, tmp_path):
    with pytest.raises(MissingExtraError, match="there is no such folder"):
        NetworkFeatures(str(tmp_path / "gone")).fit([], [])
