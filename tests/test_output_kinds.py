import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
import skimage.data
import tifffile
from click.testing import CliRunner
from PIL import Image

import textons
from textons import OutputError, TextureClassifier, TextureFeatures
from textons._io.images.image_marks import HEAT_MAP, TEXTURE_MAP
from textons._io.outputs.kinds import FEATURES, PREDICTIONS, REPORT, SCORES
from textons._io.outputs.writing import check_replaceable
from textons._store.storage import output_kind
from textons.biometrics import Matcher
from textons.classification.evidence import write_heat_map
from textons.cli import main

SAVED = Path(__file__).parent / "saved"
OLD, OLD_STAGES = SAVED / "outputs" / "0.2.0", SAVED / "format-1" / "0.2.0"
MODEL, MATCHER = output_kind(TextureClassifier), output_kind(Matcher)
TRANSFORMER = output_kind(TextureFeatures)
KINDS = MODEL, MATCHER, TRANSFORMER, PREDICTIONS, FEATURES, SCORES, REPORT, TEXTURE_MAP, HEAT_MAP


def run(command):
    return CliRunner().invoke(main, command.split(), catch_exceptions=False)


def kinds_that_replace(path):
    found = []
    for kind in KINDS:
        try:
            check_replaceable(path, kind)
            found.append(kind)
        except OutputError as error:
            assert f"is not {kind.name} that textons wrote" in str(error)
    return found


@pytest.fixture
def here(tmp_path, monkeypatch, class_folders):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(class_folders, "photos")
    shutil.copy(OLD_STAGES / "lbp.textons", "model")
    shutil.copy(OLD_STAGES / "compcode.matcher", "matcher")
    shutil.copy(OLD_STAGES / "images" / "palm-0.png", "palm.png")
    cv2.imwrite("one.png", np.hstack([skimage.data.brick(), skimage.data.grass()])[:64, 448:576])
    return tmp_path


@pytest.mark.parametrize(
    ("command", "name", "kind"),
    [
        ("train photos --method lbp -o {}", "out", MODEL),
        ("predict model photos -o {}", "out.csv", PREDICTIONS),
        ("predict model one.png --heat-maps .hot", ".hot/0001-one.png", HEAT_MAP),
        ("features photos --method lbp -o {}", "out.csv", FEATURES),
        ("features photos --method glcm -o {}", "out.npz", FEATURES),
        ("evaluate photos --method lbp --folds 2 --report {}", "out.html", REPORT),
        ("inspect model --report {}", "out.html", REPORT),
        ("segment one.png --regions 2 -o {}", "out.png", TEXTURE_MAP),
        ("segment one.png --regions 2 -o labels.png --overlay {}", "out.tif", TEXTURE_MAP),
        ("biometric scores matcher palm.png palm.png -o {}", "out.npz", SCORES),
    ],
)
def test_a_command_replaces_its_own_output_and_never_a_photo(here, command, name, kind):
    output, command = Path(name), command.format(name)
    assert [run(command).exit_code for _ in range(2)] == [0, 0]
    assert kinds_that_replace(output) == [kind]
    shutil.copy("one.png", output)
    refused = run(command)
    assert (refused.exit_code, refused.stdout) == (1, "")
    assert f"it exists, and is not {kind.name}" in refused.stderr
    assert output.read_bytes() == Path("one.png").read_bytes()


@pytest.mark.parametrize("command", ["train photos -o", "biometric fit photos -o"])
def test_the_refusal_comes_before_the_work(here, command, monkeypatch):
    for learner in (TextureClassifier, Matcher):
        monkeypatch.delattr(learner, "fit")
    assert "it exists, and is not" in run(f"{command} one.png").stderr


def test_python_functions_refuse_too(here, training):
    model, photo = textons.load("model"), Path("palm.png").read_bytes()
    for save in (
        model.save,
        textons.load("matcher").save,
        TextureFeatures("lbp").fit(training[0]).save,
        textons.segment("one.png", regions=2).save,
        lambda path: write_heat_map(path, model, "one.png"),
    ):
        with pytest.raises(OutputError, match="it exists, and is not"):
            save("palm.png")
    assert Path("palm.png").read_bytes() == photo


@pytest.mark.parametrize(
    ("path", "kinds"),
    [
        (OLD_STAGES / "lbp.textons", [MODEL]),
        (OLD_STAGES / "lbp.matcher", [MATCHER]),
        (OLD_STAGES / "lbp.db", []),
        (OLD / "predictions.csv", [PREDICTIONS]),
        (OLD / "features.csv", [FEATURES]),
        (OLD / "features.npz", [FEATURES]),
        (OLD / "report.html", [REPORT]),
        (OLD / "heat-map.png", [HEAT_MAP]),
        *[
            (OLD / f"{name}.{suffix}", [TEXTURE_MAP])
            for name in ("labels", "overlay", "confidence")
            for suffix in ("png", "tif")
        ],
    ],
)
def test_outputs_of_an_earlier_release_are_recognised(path, kinds, tmp_path):
    assert kinds_that_replace(shutil.copyfile(path, tmp_path / path.name)) == kinds


@pytest.mark.parametrize(
    "text",
    [
        "path,label\na.png,oak\n",
        "path,label,confidence,error,checked\na.png,oak,0.9,,yes\n",
        "\ufeffpath,label,confidence,error\r\na.png,corrected,0.9,\r\n",
        "path,area,error\na.png,12,0.5\n",
        "path,lbp_0,class_name,error\na.png,0.5,oak,\n",
        "path,lbp_0,error,label\na.png,0.5,,oak\n",
        "<!doctype html><html><body>Notes on textons</body></html>\n",
        '{"accuracy": 1}',
    ],
)
def test_users_text_files_are_kept(text, tmp_path):
    (tmp_path / "file").write_bytes(text.encode())
    assert kinds_that_replace(tmp_path / "file") == []


@pytest.mark.parametrize("side", [16, 64, 110, 300])
def test_users_images_and_arrays_are_kept_however_they_were_saved(side, tmp_path):
    grey, colour = skimage.data.gravel()[:side, :side], skimage.data.astronaut()[:side, :side]
    for pixels in (grey, grey // 128, colour, np.dstack([grey] * 3)):
        for suffix in ("png", "tif", "jpg"):
            cv2.imwrite(tmp_path / f"opencv.{suffix}", pixels)
            Image.fromarray(pixels).save(tmp_path / f"pillow.{suffix}", compress_level=1)
        unfiltered = [cv2.IMWRITE_PNG_COMPRESSION, 0]
        cv2.imwrite(tmp_path / "stored.png", pixels, unfiltered)
        tifffile.imwrite(tmp_path / "deflated.tif", pixels, compression="zlib", metadata=None)
        np.savez(tmp_path / "arrays.npz", features=pixels, scores=pixels)
        assert [path.name for path in tmp_path.iterdir() if kinds_that_replace(path)] == []


def test_an_empty_file_is_replaced_by_anything(tmp_path):
    (tmp_path / "made-by-mktemp").touch()
    assert kinds_that_replace(tmp_path / "made-by-mktemp") == list(KINDS)
