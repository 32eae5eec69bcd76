"""A class of few images keeps its chance beside classes of many."""

import numpy as np
import pytest
import skimage.data
from click.testing import CliRunner
from conftest import crops, write_folders
from numpy.testing import assert_array_equal

import textons
from textons.classification.training import training_features
from textons.classification.training_units import training_units
from textons.classifiers import (
    ClassGaussians,
    EigenspaceNeighbour,
    KernelSVM,
    NearestNeighbour,
    NearestSubspace,
    Ridge,
    ScoreFusion,
)
from textons.classifiers.balance import level_balance
from textons.cli import main
from textons.features import LBP

RULES = [
    NearestNeighbour(),
    NearestSubspace(),
    KernelSVM(),
    Ridge(),
    ScoreFusion(NearestSubspace()),
]


def histograms(sizes, seed):
    """Overlapping classes that vary along a few directions, as textures do."""
    fixed, rng = np.random.default_rng(0), np.random.default_rng(seed)
    centres, directions = fixed.normal(0, 0.2, (len(sizes), 60)), fixed.normal(0, 0.15, (8, 60))
    codes = np.repeat(np.arange(len(sizes)), sizes)
    logs = centres[codes] + rng.normal(size=(len(codes), 8)) @ directions
    rows = np.exp(logs + rng.normal(0, 0.25, logs.shape))
    return (rows / rows.sum(axis=1, keepdims=True)).astype("f4"), codes


def recalls(rule, sizes):
    rows, codes = histograms([60] * len(sizes), 99)
    given = [rule.fresh().fit(*histograms(sizes, seed)).predict(rows) for seed in range(6)]
    return (np.array(given) == codes).mean(axis=0).reshape(len(sizes), -1).mean(axis=1)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("rare", [1, 3])
@pytest.mark.parametrize("rule", RULES, ids=lambda rule: type(rule).__name__)
def test_a_rare_class_is_found_about_as_often_as_among_equals(rule, rare, classes):
    even, uneven = recalls(rule, [rare] * classes), recalls(rule, [rare] + [30] * (classes - 1))
    assert uneven[0] > even[0] - 0.15
    assert uneven.mean() > even.mean()


@pytest.mark.parametrize("rule", [ClassGaussians(), EigenspaceNeighbour()], ids=repr)
def test_rules_on_principal_components_gain_too(rule, monkeypatch):
    balanced = recalls(rule, [4, 30, 30])
    monkeypatch.setattr("textons.classifiers.base.EVEN_SIZES", np.inf)
    plain = recalls(rule, [4, 30, 30])
    assert balanced[0] > plain[0] + 0.15
    assert balanced.mean() > plain.mean()


@pytest.mark.parametrize("rule", RULES, ids=lambda rule: type(rule).__name__)
def test_even_classes_are_left_alone(rule):
    assert rule.fresh().fit(*histograms([6, 6, 6], 0)).balance_ is None


@pytest.mark.parametrize("rule", RULES, ids=lambda rule: type(rule).__name__)
@pytest.mark.parametrize("groups", [np.arange(13) // 4, np.arange(13) % 2, np.zeros(13)])
def test_any_grouping_of_uneven_classes_gives_finite_scores(rule, groups):
    rows, codes = histograms([1, 3, 9], 0)
    assert np.isfinite(rule.fresh().fit(rows, codes, groups).class_scores(rows)).all()


def test_the_balance_is_saved(tmp_path, held_out):
    images, labels = crops(6)
    model = textons.TextureClassifier("lbp").fit(images[4:], labels[4:])
    assert model.classifier_.balance_[0, 0] < 1
    model.save(tmp_path / "model")
    scores = textons.load(tmp_path / "model").class_scores(held_out[0])
    assert_array_equal(scores, model.class_scores(held_out[0]))


def test_train_names_a_wrong_label(tmp_path):
    images, labels = crops(6)
    labels[0] = "grass"
    folder = write_folders(tmp_path / "photos", images, labels)
    result = CliRunner().invoke(main, ["train", str(folder), "-o", str(tmp_path / "model")])
    assert result.exit_code == 0
    assert "000.png: labelled grass, looks like brick" in result.stderr
    assert result.stderr.count("Check these") == result.stderr.count(".png") == 1


def test_a_rare_class_that_scores_badly_when_held_out_does_not_swallow_the_rest():
    codes = np.repeat([0, 1], [3, 150])
    rare = np.random.default_rng(0).normal(0.02, 0.04, len(codes))
    held_out = np.column_stack([rare, 1 - rare])
    gains, offsets = level_balance(held_out, {0: np.array([1, 0])}, codes, np.array([3.0, 150]))
    assert (held_out * gains + offsets)[3:].argmax(axis=1).mean() > 0.85


def test_copies_of_a_rare_class_are_found_among_many_images():
    tiles = [tile for row in np.vsplit(skimage.data.grass(), 16) for tile in np.hsplit(row, 8)]
    rare = [np.rot90(tile, 2) for tile in crops(2, seed=1)[0][4:]]
    images = [*tiles, *(np.rot90(tile, turns) for tile in rare for turns in range(4))]
    codes = np.repeat([0, 1], [len(tiles), 8])
    features = training_features(LBP(), images)
    units = training_units(images, features, codes, np.arange(len(images)))
    assert len(set(units[-8:])) <= 2
