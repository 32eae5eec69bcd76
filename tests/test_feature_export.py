import csv
from pathlib import Path

import cv2
import numpy as np
import pytest
import skimage.data
from click.testing import CliRunner

from textons import Masked, TextureClassifier, TextureFeatures
from textons._io.images.regions import holds_regions
from textons.cli import main

PHOTO = skimage.data.gravel()[:90, :400]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("masks").mkdir()
    cv2.imwrite("a.png", PHOTO)


def run(*arguments):
    return CliRunner().invoke(main, ["features", *arguments, "--quiet"])


def read_csv(path):
    with Path(path).open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file))


def test_both_formats_hold_the_exact_values_and_mark_bad_rows():
    cv2.imwrite("=b,c.png", PHOTO.T)
    Path("empty.png").touch()
    paths = ["a.png", "empty.png", "=b,c.png"]
    expected = TextureFeatures("glcm").fit(paths[::2])
    values, names = expected.transform(paths[::2]), expected.get_feature_names_out().tolist()
    for output in ("out.csv", "out.npz"):
        done = run(*paths, "--method", "glcm", "-o", output)
        assert (done.exit_code, "1 of 3 rows failed, first empty.png" in done.stderr) == (1, True)

    header, *rows = read_csv("out.csv")
    assert header == ["path", *names, "error"]
    assert [row[0] for row in rows] == ["a.png", "empty.png", "'=b,c.png"]
    assert [bool(row[-1]) for row in rows] == [False, True, False]
    assert rows[1][1:-1] == [""] * len(names)
    np.testing.assert_array_equal(np.array([row[1:-1] for row in rows[::2]], np.float32), values)
    with np.load("out.npz") as saved:
        assert (saved["paths"].tolist(), saved["names"].tolist()) == (paths, names)
        assert saved["errors"].tolist() == [row[-1] for row in rows]
        np.testing.assert_array_equal(saved["features"][::2], values)
        assert np.isnan(saved["features"][1]).all()


def test_a_label_image_gives_a_row_for_each_region(training):
    model = TextureClassifier(settings={"n_textons": 4}).fit(*training)
    model.save("model")
    labels = np.zeros(PHOTO.shape, np.uint16)
    labels[10:60, 5:70], labels[30:, 300:360] = 300, 7
    cv2.imwrite("masks/a.png", labels)
    assert run("a.png", "--model", "model", "--masks", "masks", "-o", "out.npz").exit_code == 0
    with np.load("out.npz") as saved:
        assert saved["regions"].tolist() == [7, 300]
        for number, row in zip(saved["regions"], saved["features"], strict=True):
            alone = model.features(Masked(PHOTO, labels == number))
            expected = np.hstack([rows.mean(axis=0) for rows in alone.values])
            np.testing.assert_allclose(row, expected, atol=1e-5)
    run("a.png", "--method", "lbp", "--masks", "masks", "-o", "out.csv")
    assert [row[1] for row in read_csv("out.csv")] == ["region", "7", "300"]
    run("a.png", "--method", "lbp", "--masks", "masks", "--no-regions", "-o", "out.csv")
    assert [row[0] for row in read_csv("out.csv")] == ["path", "a.png"]


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (np.zeros(PHOTO.shape), "it is empty"),
        (np.ones((9, 9)), "differs from the image's"),
        (np.pad([[5]], ((0, 89), (0, 399))), "a.png, region 5"),
    ],
)
def test_a_bad_label_image_marks_its_row(labels, message):
    cv2.imwrite("masks/a.png", labels.astype(np.uint8))
    done = run("a.png", "--method", "lbp", "--masks", "masks", "--regions", "-o", "out.csv")
    assert (done.exit_code, message in read_csv("out.csv")[1][-1]) == (1, True)


def test_a_soft_edge_makes_no_regions():
    disc = cv2.circle(np.zeros((90, 90), np.uint8), (45, 45), 30, 255, -1, cv2.LINE_AA)
    for mask in (disc, cv2.GaussianBlur(disc, (0, 0), 4), (disc > 0).astype(np.uint8)):
        cv2.imwrite("mask.png", mask)
        assert not holds_regions("mask.png")


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("--method srp --set width=9 -o x.csv", 2, "textons train DATA --method srp --set width=9"),
        ("-o x.csv", 2, "either --method or --model"),
        ("--method lbp -o x.xlsx", 2, "must end in .csv or .npz"),
        ("--method lbp --regions -o x.csv", 1, "a.png has no mask"),
        ("--method lbp -o a.png", 1, "one of the inputs"),
        ("--model a.png -o x.csv", 1, "not a file that textons saved"),
    ],
)
def test_wrong_usage_is_explained(arguments, status, message):
    done = run("a.png", *arguments.split())
    assert (done.exit_code, message in done.stderr) == (status, True)
    assert not Path("x.csv").exists()
