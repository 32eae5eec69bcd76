import csv
import json
import re
import weakref
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
import skimage.data
from click.testing import CliRunner
from conftest import MATERIALS, crops, write_folders
from sklearn.metrics import roc_auc_score

from textons import (
    DataError,
    ImageError,
    ParameterError,
    TextureClassifier,
    load_dataset,
    write_predictions,
)
from textons._copies import join_units
from textons._core.blocks import Block
from textons.classifiers import NearestNeighbour
from textons.classifiers.distances import SquaredEuclidean
from textons.cli import main
from textons.evaluation import feature_file, trials
from textons.evaluation.metrics import area_under_roc, success_rate
from textons.evaluation.splits import Splitter
from textons.evaluation.task import evaluate
from textons.features import Extractor

SMALL = {"n_textons": 4}
EVENTS = []


class Spy(Extractor):
    """Mean brightness, with a record of what it is fitted to and what it describes."""

    learning: bool = True

    @property
    def learns(self):
        return self.learning

    @property
    def blocks(self):
        return (Block("mean", 1, SquaredEuclidean()),)

    def fit(self, images, codes, seed=0):
        EVENTS.append(("fit", self, set(images)))
        return self

    def extract(self, picture):
        EVENTS.append(("describe", self, picture.name))
        return [picture.grey.mean().reshape(1, 1)]


class InnerSpy(NearestNeighbour):
    def learn(self, features, codes, groups):
        EVENTS.append(("learn", self, groups))
        return super().learn(features, codes, groups)


@pytest.fixture
def events():
    EVENTS.clear()
    return lambda kind: [event[1:] for event in EVENTS if event[0] == kind]


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    images = [tile for name in MATERIALS for tile in tiles(8, 40, name)]
    labels = np.repeat(MATERIALS, 8).tolist()
    return load_dataset(write_folders(tmp_path_factory.mktemp("data"), images, labels))


def tiles(count, side, material="gravel"):
    """Pieces of one photograph that do not overlap."""
    photo, across = getattr(skimage.data, material)(), 512 // side
    corners = [divmod(number, across) for number in range(count)]
    return [photo[side * y : side * (y + 1), side * x : side * (x + 1)] for y, x in corners]


def shuffled(data):
    return replace(data, labels=np.random.default_rng(0).permutation(data.labels).tolist())


def flat_folders(root, levels):
    images = [np.full((8, 8), level, np.uint8) for each in levels.values() for level in each]
    return write_folders(root, images, [label for label, each in levels.items() for _ in each])


def run(*arguments):
    return CliRunner().invoke(main, ["evaluate", *map(str, arguments), "--quiet"])


@pytest.mark.parametrize("seed", range(20))
def test_splits_keep_units_whole_and_classes_full(seed):
    rng = np.random.default_rng(seed)
    codes = np.repeat(np.arange(3), rng.integers(14, 25, 3))
    # Groups that span classes, or lie within one.
    groups = rng.integers(0, 12, len(codes)) + 12 * codes * (seed % 2)
    originals = np.arange(len(codes))
    originals[-1] = 0
    units = join_units(np.unique(groups, return_inverse=True)[1], originals)
    assert units[0] == units[-1]
    splitter = Splitter("abc", codes, units)
    folds, draws = splitter.folds(3, seed), splitter.draws([1, 4], 3, seed)
    assert sorted(np.concatenate([split.test for split in folds])) == list(range(len(codes)))
    for split in folds + draws:
        assert not set(groups[split.train]) & set(groups[split.test])
        assert not set(units[split.train]) & set(units[split.test])
        assert set(codes[split.train]) == {0, 1, 2}
    for split in draws:
        assert np.bincount(codes[split.train]).tolist() == [split.size] * 3
        assert set(codes[split.test]) == {0, 1, 2}


def test_larger_draws_extend_smaller_ones():
    small, large = Splitter("ab", np.arange(20) % 2, np.arange(20)).draws([2, 5], 1, 0)
    assert set(small.train) < set(large.train)
    assert len(large.test) == 10


def test_independent_images_get_wilsons_interval():
    numbers = np.arange(100)
    value, interval = success_rate((numbers < 80) * 1.0, numbers, numbers)
    assert (value, *interval) == pytest.approx((0.8, 0.7112, 0.8666), abs=1e-3)
    repeated = np.tile(numbers, 10)
    assert success_rate((repeated < 80) * 1.0, repeated, repeated).interval == pytest.approx(
        interval
    )


@pytest.mark.parametrize(("group_size", "accuracy"), [(1, 0.8), (8, 0.8), (8, 0.97)])
def test_intervals_cover_the_truth_when_errors_cluster(group_size, accuracy):
    rng = np.random.default_rng(0)
    images = np.tile(np.arange(96), 5)
    units, covered = images // group_size, 0
    for _ in range(400):
        ease = rng.beta(accuracy, 1 - accuracy, 96)[units]
        low, high = success_rate((rng.random(len(images)) < ease) * 1.0, images, units).interval
        covered += low <= accuracy <= high
    assert covered >= 0.93 * 400


def test_intervals_allow_for_folds_that_train_each_other():
    rng = np.random.default_rng(0)
    images, covered = np.arange(100), 0
    for _ in range(500):
        places, labels = rng.random(100), rng.integers(0, 4, 100)
        gaps = np.where(images[:, None] % 5 == images % 5, np.inf, abs(places[:, None] - places))
        right = labels[gaps.argmin(axis=1)] == labels
        low, high = success_rate(right * 1.0, images, images, reuse=0.8).interval
        covered += low <= 0.25 <= high
    assert covered >= 0.93 * 500


def test_figures_of_a_known_outcome(tmp_path):
    train = load_dataset(flat_folders(tmp_path / "train", {"dark": [10, 30], "light": [200, 220]}))
    test = load_dataset(flat_folders(tmp_path / "test", {"dark": [1, 2, 3, 190], "light": [250]}))
    (result,) = evaluate(train, Spy(), classifier="nearest", test=test, lookalikes=True).results
    assert (result.accuracy, result.balanced_accuracy) == (0.8, 0.875)
    assert result.confusion == [[3, 1], [0, 1]]
    assert [(c.images, c.recall, c.precision) for c in result.per_class] == [
        (4, 0.75, 1),
        (1, 1, 0.5),
    ]
    (mistake,) = result.mistakes
    assert (mistake.image.path, mistake.predicted) == (test.paths[3], "light")
    assert [sample.path for sample in mistake.lookalikes] == [train.paths[2], train.paths[1]]


@pytest.mark.parametrize("method", ["auto", "teisf", "glcm"])
def test_a_fold_equals_a_model_of_the_same_images(data, method):
    data, settings = shuffled(data), None if method == "glcm" else SMALL
    (result,) = evaluate(data, method, settings=settings, folds=2, seed=3).results
    given = dict(zip(data.paths, data.labels, strict=True))
    given |= {mistake.image.path: mistake.predicted for mistake in result.mistakes}
    codes = np.unique(data.labels, return_inverse=True)[1]
    split = Splitter("abc", codes, np.arange(len(data))).folds(2, 3)[1]
    train, test = data.subset(split.train), data.subset(split.test)
    model = TextureClassifier(method, settings=settings, seed=3).fit(train.images, train.labels)
    assert model.predict(test.images).tolist() == [given[path] for path in test.paths]


@pytest.mark.parametrize("method", ["auto", "teisf", "srp"])
def test_only_true_labels_score_above_chance(data, method):
    true, false = (
        evaluate(each, method, settings=SMALL, folds=2).results[0]
        for each in (data, shuffled(data))
    )
    assert true.accuracy_interval[0] > 1 / 3
    assert false.accuracy_interval[0] < 1 / 3


def test_a_method_that_learns_nothing_describes_each_image_once(data, events):
    evaluate(data, Spy(learning=False), classifier="nearest")
    assert Counter(name for _, name in events("describe")) == Counter(data.paths)


def test_folds_hold_one_classifier_at_a_time(data):
    alive, counts = weakref.WeakSet(), []

    class Counted(NearestNeighbour):
        def learn(self, features, codes, groups):
            alive.add(self)
            counts.append(len(alive))
            return super().learn(features, codes, groups)

    # Four folds leave the classes even. Balancing uneven ones fits a second classifier for a while.
    evaluate(data, Spy(), classifier=Counted(), folds=4, n_jobs=1)
    assert counts == [1] * 4


def test_groups_reach_every_fit_whole(data, events):
    grouped = replace(data, groups=[f"g{number // 2}" for number in range(len(data))])
    found = evaluate(grouped, Spy(), classifier=InnerSpy())
    assert (found.splits, found.groups, len(found.results[0].per_group)) == (4, 12, 12)
    for _, images in events("fit"):
        assert len(images) == 18
        assert [p in images for p in data.paths[::2]] == [p in images for p in data.paths[1::2]]
    assert [set(Counter(groups).values()) for _, groups in events("learn")] == [{2}] * 4


def test_results_ignore_memory_and_threads(data, monkeypatch):
    options = {"settings": SMALL, "train_per_class": [1, 3], "repeats": 2, "lookalikes": True}
    roomy = evaluate(shuffled(data), "vz-mr8", n_jobs=2, **options)
    monkeypatch.setattr(trials, "_MOST_BYTES", 400)
    monkeypatch.setattr(feature_file, "_BYTES_IN_MEMORY", 100)
    assert evaluate(shuffled(data), "vz-mr8", n_jobs=1, **options) == roomy
    assert [result.train_per_class for result in roomy.results] == [1, 3]


def test_copies_never_straddle_a_split(tmp_path, events):
    data = load_dataset(flat_folders(tmp_path, {"a": [1, 1, 2, 3], "b": [7, 8, 9]}))
    with pytest.warns(UserWarning, match=r"Identical pictures.*\n.*000.png = .*001.png"):
        found = evaluate(data, Spy(), classifier="nearest")
    assert found.identical == [data.paths[:2]]
    assert sorted(len(images & set(data.paths[:2])) for _, images in events("fit")) == [0, 2, 2]


def test_a_training_picture_is_left_out_of_the_test_set(tmp_path):
    train = load_dataset(flat_folders(tmp_path / "train", {"a": [1], "b": [9]}))
    test = load_dataset(flat_folders(tmp_path / "test", {"a": [1, 2]}))
    with pytest.warns(UserWarning, match="left out|Identical"):
        found = evaluate(train, Spy(), classifier="nearest", test=test)
    assert (found.left_out, found.results[0].confusion) == (test.paths[:1], [[1, 0], [0, 0]])
    assert found.results[0].per_class[1].recall is None
    with pytest.raises(DataError, match="every test image shares"):
        evaluate(train, Spy(), test=train)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"folds": 9}, DataError, "'brick' has only 8 distinct images.*at most 8 folds"),
        ({"train_per_class": 8}, DataError, "'brick', with 8 images, cannot give 8"),
        ({"folds": 1}, ParameterError, "folds cannot be 1"),
        ({"train_per_class": []}, ParameterError, "train_per_class cannot be"),
        ({"folds": 2, "train_per_class": 2}, ParameterError, "choose one"),
        ({"settings": {"colour": 1}}, ParameterError, "no setting 'colour' in auto"),
        ({"methods": []}, ParameterError, "no method"),
    ],
)
def test_impossible_requests_name_the_cause(data, options, error, message):
    with pytest.raises(error, match=message):
        evaluate(data, **options)


def test_unusable_data_is_named_before_the_work(data, tmp_path):
    with pytest.raises(DataError, match="'brick' has only 1 group"):
        evaluate(replace(data, groups=data.labels))
    with pytest.raises(DataError, match="only one class"):
        evaluate(data.subset(range(8)))
    with pytest.raises(DataError, match=r"(?s)no training images.*gravel"):
        evaluate(data.subset(range(16)), test=data)
    (tmp_path / "empty.png").touch()
    paths = [str(tmp_path / "empty.png"), "missing.png", *data.paths[2:]]
    with pytest.raises(ImageError, match=r"(?s)2 of 24.*empty.png.*missing.png"):
        evaluate(replace(data, paths=paths))


def test_the_command_gives_each_method_its_own_settings(class_folders):
    options = "--method", "glcm", "--method", "vz-mr8", "--set", "n_textons=4"
    done = run(class_folders, *options, "--train-per-class", "2,1", "--repeats", 2, "--json")
    results = json.loads(done.stdout)["results"]
    assert [
        (r["method"], r["train_per_class"], r["settings"].get("n_textons")) for r in results
    ] == [
        ("glcm", 1, None),
        ("glcm", 2, None),
        ("vz-mr8", 1, "4"),
        ("vz-mr8", 2, "4"),
    ]
    assert "4-fold cross-validation" in run(class_folders, *options, "--allow-overlaps").stdout


def test_the_command_uses_masks(tmp_path):
    half = np.zeros((40, 40), np.uint8)
    half[:, :20] = 255
    images, labels = crops(4, side=40)
    noise = np.random.default_rng(0).integers(0, 255, (12, 40, 40), np.uint8)
    masks = write_folders(tmp_path / "masks", [half] * 12, labels)
    printed = [
        run(
            write_folders(tmp_path / "data", each, labels), "--method=glcm", "--masks", masks
        ).stdout
        for each in (images, np.where(half, images, noise))
    ]
    assert printed[0] == printed[1] != ""


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        (["--repeats", "3"], 2, "goes with --train-per-class"),
        (["--train-per-class", "2,x"], 2, "'x' is not a valid"),
        (["--method", "nope"], 2, "no method 'nope'"),
        (["--report", "missing/report.html"], 1, "does not exist"),
    ],
)
def test_the_command_refuses_wrong_usage(class_folders, options, status, message):
    done = run(class_folders, *options)
    assert (done.exit_code, message in done.stderr) == (status, True)


@pytest.mark.parametrize(
    "variants",
    [
        lambda tile: [tile, tile[::-1], tile[:, ::-1], tile[::-1, ::-1]],
        lambda tile: [tile[y : y + 56, x : x + 56] for y in (0, 8) for x in (0, 8)],
    ],
    ids=["flips", "crops"],
)
def test_variants_of_a_picture_under_random_labels_score_at_chance(tmp_path, variants):
    images = [np.ascontiguousarray(each) for tile in tiles(24, 64) for each in variants(tile)]
    labels = np.random.default_rng(0).permutation(["a", "b"] * 12).repeat(4).tolist()
    data = load_dataset(write_folders(tmp_path, images, labels))
    with pytest.warns(UserWarning, match="overlapping crops. They are never on both sides"):
        found = evaluate(data, "lbp", classifier=InnerSpy())
    low, high = found.results[0].accuracy_interval
    assert low < 0.5 < high
    assert len(found.near_duplicates) == 3 * 24
    assert set(Counter(EVENTS[-1][2]).values()) == {4}
    with pytest.warns(UserWarning, match="can flatter"):
        leaky = evaluate(data, "lbp", classifier="nearest", allow_overlaps=True)
    assert leaky.results[0].accuracy_interval[0] > 0.5


def test_an_overlap_with_the_training_set_is_left_out_of_the_test_set(tmp_path):
    a, b, c = tiles(3, 128)
    train = write_folders(tmp_path / "train", [a[:, :90], b], "ab")
    test = write_folders(tmp_path / "test", [a[::-1, 38:].copy(), c], "ab")
    found = json.loads(run(train, "--test", test, "--method", "lbp", "--json").stdout)
    assert found["left_out"] == [str(test / "a" / "000.png")]


def test_a_class_of_one_picture_names_the_overlaps_and_the_way_out(tmp_path):
    images = [tile[:, left : left + 80] for tile in tiles(2, 128) for left in (0, 24, 48)]
    root = write_folders(tmp_path / "data", images, "aaabbb")
    refused = run(root, "--method", "lbp")
    assert "only 1 distinct image" in refused.stderr
    assert "--allow-overlaps" in refused.stderr
    page = tmp_path / "report.html"
    assert run(root, "--method", "lbp", "--allow-overlaps", "--report", page).exit_code == 0
    assert "--method lbp --allow-overlaps<" in page.read_text(encoding="utf-8")


def test_a_fixed_scene_can_be_evaluated(tmp_path):
    rng, scene = np.random.default_rng(0), tiles(1, 96)[0] * 0.8
    shots = [np.uint8(scene + lift + rng.uniform(0, 9, scene.shape)) for lift in [0, 20] * 5]
    data = load_dataset(write_folders(tmp_path, shots, "ab" * 5))
    with pytest.warns(UserWarning, match="Repeated shots of one scene"):
        found = evaluate(data, Spy(), classifier="nearest")
    assert (found.splits, found.results[0].accuracy, found.scenes) == (5, 1, [data.paths])


@pytest.fixture
def uneven(tmp_path):
    """The rare image at 35 looks like the common class."""
    levels = {"=common": [*range(10, 30, 2)], "rare": [35, 200, 210]}
    return flat_folders(tmp_path / "uneven", levels)


def test_uneven_classes_lead_with_balanced_accuracy(uneven, data, tmp_path):
    found = evaluate(load_dataset(uneven), Spy(), classifier="nearest")
    assert found.leading_figure == "balanced_accuracy"
    assert found.results[0].weakest_class.label == "rare"
    better = replace(found.results[0], method="better", accuracy=0.1, balanced_accuracy=0.99)
    assert replace(found, results=[*found.results, better]).ranking[0] is better

    page = tmp_path / "report.html"
    header = run(uneven, "--method", "glcm", "--report", page).stdout.splitlines()[2]
    assert re.split(r"\s\s+", header)[2:] == [
        "balanced accuracy (95% CI)",
        "weakest class",
        "AUROC",
        "accuracy",
    ]
    names = re.findall("Balanced accuracy|Weakest class|AUROC|Accuracy", page.read_text("utf-8"))
    assert names[:5] == [*["Balanced accuracy"] * 2, "Weakest class", "AUROC", "Accuracy"]
    fields = json.loads(run(uneven, "--method", "glcm", "--json").stdout)
    assert fields["leading_figure"] == "balanced_accuracy"
    assert {"accuracy", "weakest_class", "auroc"} <= fields["results"][0].keys()

    even = evaluate(data, Spy(), classifier="nearest")
    assert (even.leading_figure, even.results[0].auroc) == ("accuracy", None)


def test_auroc_is_scikit_learns(data):
    rng = np.random.default_rng(0)
    scores, positive = rng.integers(0, 9, 200) * 1.0, rng.random(200) < 0.2
    assert area_under_roc(scores, positive) == pytest.approx(roc_auc_score(positive, scores))

    two = shuffled(data.subset(range(16)))
    train, test = two.subset(range(0, 16, 2)), two.subset(range(1, 16, 2))
    found = evaluate(train, "glcm", test=test).results[0].auroc
    scores = TextureClassifier("glcm").fit(train).predict_proba(test.images)[:, 1]
    assert found == pytest.approx(roc_auc_score(test.labels, scores))


def test_held_out_predictions_show_the_wrong_label(uneven, tmp_path):
    data, path = load_dataset(uneven), tmp_path / "predictions.csv"
    write_predictions(path, found := evaluate(data, Spy(), classifier="nearest"))
    rows = list(csv.DictReader(path.read_text("utf-8").splitlines()))
    assert [(row["path"], row["tested"]) for row in rows] == [(each, "1") for each in data.paths]
    worst = min(rows, key=lambda row: float(row["margin"]))
    assert list(worst.values())[:5] == [data.paths[10], "rare", "'=common", "1", "1"]
    assert sum(int(row["wrong"]) for row in rows) == 1
    with pytest.raises(ParameterError, match="'lbp' was not evaluated"):
        write_predictions(path, found, "lbp")


def test_a_learning_curve_predicts_every_image_that_any_size_tests(uneven, tmp_path):
    path, options = tmp_path / "predictions.csv", ["--train-per-class", "1,2", "--repeats", 1]
    for _ in range(2):
        assert run(uneven, "--method", "glcm", *options, "--predictions", path).exit_code == 0
    rows = list(csv.DictReader(path.read_text("utf-8").splitlines()))
    assert Counter((row["tested"], bool(row["predicted"])) for row in rows) == {
        ("1", True): 11,
        ("0", False): 2,
    }
    path.write_text("path,label\n")
    assert "not a table of held-out" in run(uneven, "--predictions", path).stderr
    assert "different files" in run(uneven, "--predictions", "x", "--report", "./x").stderr
