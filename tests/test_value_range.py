"""Images of another range get the same labels or an error, and dark ones are not refused."""

from pathlib import Path

import numpy as np
import pytest
import tifffile
from click.testing import CliRunner
from scipy.ndimage import gaussian_filter

import textons
from textons import DataError, ImageError, TextureClassifier, TextureFeatures
from textons._io.images.picture import open_picture
from textons.biometrics.crop_export import save_crops
from textons.cli import main

FROZEN = Path(__file__).parent / "saved" / "format-1" / "0.2.0"
SMALL = {"n_textons": 4, "n_dims": 4, "max_points": 100}
LABELS = ["dark", "light"] * 3


def texture(seed, side=48):
    noise = gaussian_filter(np.random.default_rng(seed).normal(size=(side, side)), 1)
    return np.clip((70, 170)[seed % 2] + 60 * noise, 0, 255)


FULL = {
    "8 bits": lambda levels: levels.astype(np.uint8),
    "8 bits widened": lambda levels: levels.astype(np.uint8).astype(np.uint16) * 257,
    "16 bits": lambda levels: (levels * 257).astype(np.uint16),
    "0..1": lambda levels: levels / 255,
}
OTHER = {
    "12 bits": lambda levels: (levels * 16).astype(np.uint16),
    "8 bits in 16": lambda levels: levels.astype(np.uint16),
    "0..255": lambda levels: levels,
    "0..65535": lambda levels: levels * 257,
    "-1..1": lambda levels: levels / 64 - 3,
}
FORMS = FULL | OTHER


def images(form, start=0):
    return [FORMS[form](texture(seed)) for seed in range(start, start + 6)]


@pytest.fixture(scope="module")
def models():
    forms = ("8 bits", "0..1", "16 bits", "12 bits", "0..255")
    return {
        form: TextureClassifier(settings=SMALL, n_jobs=1).fit(images(form), LABELS)
        for form in forms
    }


@pytest.mark.parametrize("trained", ["8 bits", "0..1", "16 bits"])
@pytest.mark.parametrize("given", FULL)
def test_full_ranges_are_interchangeable(models, trained, given):
    assert models[trained].predict(images(given, 10)).tolist() == LABELS


@pytest.mark.parametrize(
    ("trained", "given"),
    [(trained, given) for trained in ("8 bits", "0..1") for given in OTHER]
    + [(trained, given) for trained in ("12 bits", "0..255") for given in (*FULL, "0..65535")]
    + [("0..255", "12 bits"), ("12 bits", "0..255"), ("16 bits", "0..255")],
)
def test_another_range_is_an_error_for_its_row(models, trained, given):
    found = list(models[trained].predictions(images(given, 10) + images(trained, 10)))
    assert all("but the model was trained on" in str(each) for each in found[:6])
    assert [each.label for each in found[6:]] == LABELS


def test_a_dark_frame_is_not_refused(models):
    noise = np.random.default_rng(0).normal(3, 1, (48, 48)).clip(0)
    for name, model in models.items():
        frames = [form(noise) for form in (*FULL.values(), FORMS[name], OTHER["8 bits in 16"])]
        assert len(model.predict([*frames, FORMS[name](texture(1) / 30)])) == 7


def test_twelve_bits_show_among_sixteen_where_they_are_clipped(models):
    clipped = np.minimum(texture(1) * 20, 4095).astype(np.uint16)
    with pytest.raises(ImageError, match="up to 4,095 of a possible 65,535"):
        models["16 bits"].predict([clipped])
    assert models["12 bits"].predict([clipped]).tolist() == ["light"]
    with pytest.raises(DataError, match="image 6 holds integers up to 4,095"):
        TextureFeatures(settings=SMALL, n_jobs=1).fit([*images("16 bits"), clipped])


def test_a_method_that_ignores_the_range_takes_any():
    mixed = images("8 bits")[:3] + images("0..255")[3:]
    model = TextureClassifier("vz-mr8", settings={"n_textons": 3}, n_jobs=1).fit(mixed, LABELS)
    whole = [image.astype(np.uint16) for image in images("8 bits")]
    assert model.predict(whole).tolist() == model.predict(images("8 bits")).tolist()


def write_classes(root, dark, light):
    for seed, label in enumerate(LABELS):
        (root / label).mkdir(exist_ok=True)
        tifffile.imwrite(
            root / label / f"{seed}.tif", FORMS[(dark, light)[seed % 2]](texture(seed))
        )
    return textons.load_dataset(root)


@pytest.mark.parametrize(
    "forms", [("8 bits", "12 bits"), ("0..255", "8 bits"), ("0..255", "0..1"), ("12 bits", "0..1")]
)
def test_mixed_ranges_are_neither_trained_on_nor_evaluated(tmp_path, forms):
    data = write_classes(tmp_path, *forms)
    for run in (
        TextureClassifier(settings=SMALL, n_jobs=1).fit,
        TextureFeatures(settings=SMALL, n_jobs=1).fit,
        lambda data: textons.evaluate(data, settings=SMALL, n_jobs=1),
    ):
        with pytest.raises(DataError, match=r"different ranges .*\.tif holds .*\.tif holds"):
            run(data)


def test_full_ranges_and_a_dark_frame_may_be_mixed():
    frame = np.random.default_rng(0).normal(771, 257, (48, 48)).clip(0).astype(np.uint16)
    mixed = [*images("8 bits")[:3], *images("0..1")[3:], frame]
    model = TextureClassifier(settings=SMALL, n_jobs=1).fit(mixed, [*LABELS, "dark"])
    assert model.predict(images("8 bits", 10)).tolist() == LABELS


def test_every_use_of_a_saved_model_checks_the_range(models, tmp_path):
    models["8 bits"].save(model := tmp_path / "model.textons")
    tifffile.imwrite(image := tmp_path / "deep.tif", OTHER["12 bits"](texture(1, 128)))
    for words in (
        ["predict", model, image],
        ["features", image, "--model", model, "-o", tmp_path / "features.csv"],
        ["segment", image, "--model", model, "-o", tmp_path / "map.png"],
    ):
        result = CliRunner().invoke(main, [*map(str, words), "--jobs", "1"])
        assert result.exit_code == 1 and "of a possible 65,535, but the model" in result.output
    with pytest.raises(ImageError, match="trained on images that fill their range"):
        TextureFeatures.from_model(textons.load(model)).transform([image])


def test_a_model_of_format_1_knows_its_range_by_its_tones():
    model = textons.load(FROZEN / "auto.textons")
    levels = 255 * textons.read_image(min((FROZEN / "images").glob("texture-*")))
    found = model.predictions([FORMS[form](levels) for form in (*FULL, "12 bits", "0..255")])
    assert [isinstance(each, ImageError) for each in found] == [False] * 4 + [True] * 2


def test_a_crop_keeps_its_texture_and_its_missing_pixels(tmp_path):
    levels = texture(1)
    levels[:9] = np.nan
    tifffile.imwrite(tmp_path / "a.tif", levels)
    assert not save_crops(tmp_path / "a.tif", tmp_path / "crops", "whole")
    (crop,) = (tmp_path / "crops").glob("*.png")
    np.testing.assert_allclose(textons.read_image(crop), levels / 255, atol=1e-4)
    assert open_picture(crop).pixels.ndim == 2
