import csv
import io
import os
import shutil
import subprocess
import sys

import pytest
from click.testing import CliRunner

from textons.cli import main
from textons.methods.presets import METHODS

QUICK = "--method", "vz-patch", "--set", "n_textons=8"


def run(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def rows(text):
    return list(csv.DictReader(io.StringIO(text)))


@pytest.fixture(scope="module")
def model(class_folders, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "photos.textons"
    assert run("train", class_folders, "-o", path, *QUICK).exit_code == 0
    return path


def test_help_loads_neither_numba_nor_scikit_learn():
    command = [sys.executable, "-X", "importtime", "-m", "textons", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "train" in done.stdout
    assert "click" in done.stderr
    assert "numba" not in done.stderr
    assert "sklearn" not in done.stderr


def test_methods_lists_every_method_with_its_settings():
    listing = run("methods").stdout
    assert all(f"\n  {name} " in listing for name in METHODS)
    assert "variants=radial-diff,circular" in listing


def test_settings_are_parsed_from_text(class_folders, tmp_path):
    typed = "variants=patch, square", "width=5", "n-dims=none", "n_textons=4", "combine=average"
    settings = [word for setting in typed for word in ("--set", setting)]
    result = run("train", class_folders, "-o", tmp_path / "m", "--method", "srp", *settings)
    assert "srp, 3 classes, 12 images" in result.stdout


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
@pytest.mark.parametrize("fault", ["closed", "full"])
def test_failing_standard_output_gives_no_traceback(fault, model, class_folders, monkeypatch):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    if fault == "closed":
        reader, output = os.pipe()
        os.close(reader)
    else:
        output = os.open("/dev/full", os.O_WRONLY)
    command = [sys.executable, "-m", "textons", "predict", model, class_folders, "-q"]
    done = subprocess.run(command, stdout=output, stderr=subprocess.PIPE, text=True)
    os.close(output)
    assert done.returncode != 0
    assert "Traceback" not in done.stderr and "BrokenPipe" not in done.stderr
    assert ("No space left" in done.stderr) == (fault == "full")


def test_predict_keeps_order_and_marks_bad_rows(model, class_folders, tmp_path):
    (broken := tmp_path / "broken.png").write_bytes(b"")
    result = run("predict", model, class_folders / "gravel", broken, class_folders / "brick")
    found = rows(result.stdout)
    assert result.exit_code == 1
    assert list(found[0]) == ["path", "label", "confidence", "error", "unfamiliar"]
    assert [row["label"] for row in found] == ["gravel"] * 4 + [""] + ["brick"] * 4
    assert "broken.png" in found[4]["error"]
    assert 1 / 3 < float(found[0]["confidence"]) <= 1


@pytest.mark.parametrize("fault", ["missing", "unreadable", "single"])
def test_failed_training_names_the_file_and_keeps_the_old_model(
    fault, model, class_folders, tmp_path
):
    data = named = shutil.copytree(class_folders, tmp_path / "data")
    if fault == "unreadable":
        (named := data / "brick" / "cut.png").write_bytes(b"\x89PNG\r\n\x1a\n")
    else:
        for folder in [data] if fault == "missing" else [data / "grass", data / "gravel"]:
            shutil.rmtree(folder)
    old = shutil.copyfile(model, tmp_path / "old.textons")
    result = run("train", data, "-o", old)
    assert (result.exit_code, result.stderr.count("Error")) == (1, 1)
    assert str(named) in result.stderr
    assert old.read_bytes() == model.read_bytes()


@pytest.mark.parametrize(
    "damage",
    [
        lambda whole: whole[: len(whole) // 2],
        lambda whole: whole[:-1] + bytes([whole[-1] ^ 1]),
        lambda whole: whole.replace(b"brick", b"bricK"),
        lambda whole: whole.replace(b'version\\":2', b'version\\":9'),
        lambda whole: b"path,label\n",
    ],
)
def test_a_damaged_model_is_named(damage, model, class_folders, tmp_path):
    (damaged := tmp_path / "damaged.textons").write_bytes(damage(model.read_bytes()))
    result = run("predict", damaged, class_folders)
    assert (result.exit_code, result.stdout) == (1, "")
    assert result.stderr.startswith(f"Error: {damaged}: ")


def test_an_output_never_replaces_an_input_and_is_checked_first(model, class_folders, tmp_path):
    before = model.read_bytes()
    assert "one of the inputs" in run("predict", model, class_folders, "-o", model).stderr
    assert model.read_bytes() == before
    assert "does not exist" in run("train", class_folders, "-o", tmp_path / "no" / "m").stderr


@pytest.mark.parametrize("usage", [("--method", "nope"), ("--set", "width"), ("--jobs", "0")])
def test_wrong_usage_exits_with_2(usage, class_folders, tmp_path):
    assert run("train", class_folders, "-o", tmp_path / "m", *usage).exit_code == 2


def test_the_demo_prints_its_commands_and_labels_its_test_crops(tmp_path):
    result = run("demo", "--out", tmp_path)
    assert result.exit_code == 0
    assert all(f"$ textons {name} " in result.stdout for name in ("train", "predict", "evaluate"))
    found = rows(run("predict", tmp_path / "demo.textons", tmp_path / "test").stdout)
    assert sum(f"{row['label']}-" in row["path"] for row in found) >= 57
