import json
import weakref
from collections import Counter
from dataclasses import replace

import cv2
import numpy as np
import pytest
import skimage.data
from click.testing import CliRunner
from conftest import crops, write_folders

from textons import DataError, ImageError, ParameterError, TextureClassifier, load_dataset
from textons._core.blocks import Block
from textons.classifiers import NearestNeighbour
from textons.classifiers.distances import SquaredEuclidean
from textons.cli import main
from textons.features import Extractor
from textons.tasks import feature_file, trials
from textons.tasks.duplicates import find_duplicates
from textons.tasks.evaluation import evaluate
from textons.tasks.metrics import success_rate
from textons.tasks.splits import Splitter, join_units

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

    @classmethod
    def extract_each(cls, fits, picture):
        return [fits[0].extract(picture)] * len(fits)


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
    return load_dataset(write_folders(tmp_path_factory.mktemp("data"), *crops(8, side=40)))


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


def test_copies_and_near_copies_are_found():
    photo = skimage.data.gravel()[:200, :200]
    jpeg = cv2.imdecode(cv2.imencode(".jpg", photo, [cv2.IMWRITE_JPEG_QUALITY, 50])[1], 0)
    near = [jpeg, cv2.resize(photo, (150, 150)), photo // 2 + 9, photo[::-1], np.rot90(photo)]
    same = [photo.astype(np.uint16) * 257, np.dstack([photo] * 3)]
    unrelated = [*crops(5, side=100)[0], np.zeros((50, 50)), np.full((50, 50), 0.3)]
    originals, pairs = find_duplicates([photo, *same, *near, *unrelated])
    assert originals.tolist() == [0, 0, 0, *range(3, 25)]
    assert [later for _, later in pairs] == [3, 4, 5, 6, 7]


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


@pytest.mark.parametrize("learning", [True, False])
def test_an_image_is_described_once(data, events, learning):
    evaluate(data, Spy(learning), classifier="nearest")
    # One more shows how much memory the features take.
    assert Counter(name for _, name in events("describe")).total() == len(data) + learning
    assert len({id(fit) for fit, _ in events("fit")}) == (5 if learning else 1)


def test_folds_hold_one_classifier_at_a_time(data):
    alive, counts = weakref.WeakSet(), []

    class Counted(NearestNeighbour):
        def learn(self, features, codes, groups):
            alive.add(self)
            counts.append(len(alive))
            return super().learn(features, codes, groups)

    evaluate(data, Spy(), classifier=Counted(), n_jobs=1)
    assert counts == [1] * 5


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
    monkeypatch.setattr(trials, "spare_bytes", lambda: 400)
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
    assert "4-fold cross-validation" in run(class_folders, *options).stdout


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
