import threading
from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner
from conftest import write_folders

from textons import (
    DataError,
    ImageError,
    Masked,
    TextonsError,
    TextureClassifier,
    TextureFeatures,
    evaluate,
    load,
    load_dataset,
)
from textons._backends import backend
from textons._core.blocks import FeatureSet
from textons._core.parallel import parallel_map, parallel_stream, run_with
from textons._run import runner
from textons.cli import main

SMALL = {"n_textons": 4}


def test_threads_keep_order_and_do_not_run_far_ahead():
    started = []
    with run_with(3):
        assert parallel_map(lambda item: -item, range(5000)) == [-item for item in range(5000)]
        results = parallel_stream(started.append, range(5000))
    next(results)
    results.close()
    assert len(started) <= 24


def test_an_error_stops_the_other_threads():
    started, failed = [], threading.Event()

    def work(item):
        started.append(item)
        return failed.wait() if item else 1 / item

    with run_with(2), pytest.raises(ZeroDivisionError):
        parallel_map(work, range(100))
    failed.set()
    assert len(started) <= 3


def test_stacking_makes_room_for_more_views():
    images = [[np.full((views, 2), views), np.ones((views, 3))] for views in (1, 3, 2, 5, 1)]
    stacked = FeatureSet.stack([None, None], iter(images), 5)
    assert stacked.views.tolist() == [1, 3, 2, 5, 1]
    assert stacked.values[0].tolist() == np.concatenate([first for first, _ in images]).tolist()
    assert stacked.values[1].shape == (12, 3)


def test_batches_keep_each_result_and_error_in_place(training, held_out, tmp_path, monkeypatch):
    pytest.importorskip("torch")
    model = TextureClassifier("vz-patch", settings=SMALL).fit(*training)
    images = [*held_out[0][:3], "gone.png", np.ones((2, 2)), *held_out[0][3:]]
    expected = list(model.predictions(images))
    model.set_params(device="torch-cpu").save(tmp_path / "model")
    assert load(tmp_path / "model").device is None
    monkeypatch.setattr(runner, "_MOST_DECODED_VALUES", 10_000)
    batched = [list(model.set_params(n_jobs=jobs).predictions(images)) for jobs in (1, 3)]
    assert repr(batched[0]) == repr(batched[1])
    for found, alone in zip(batched[0], expected, strict=True):
        if isinstance(alone, ImageError):
            assert str(found) == str(alone)
        else:
            assert found.label == alone.label
            assert found.confidence == pytest.approx(alone.confidence, abs=0.01)


def test_a_missing_gpu_is_reported_before_any_image_is_read(class_folders, tmp_path):
    try:
        backend("cuda")
        pytest.skip("there is a GPU")
    except TextonsError:
        pass
    for estimator in (TextureClassifier, TextureFeatures):
        with pytest.raises(TextonsError, match="cuda"):
            estimator(device="cuda").fit(["gone.png", "lost.png"], [0, 1])
    with pytest.raises(TextonsError, match="cuda"):
        evaluate(load_dataset(class_folders), device="cuda")
    done = CliRunner().invoke(main, ["predict", "no-model", "gone.png", "--device", "cuda"])
    assert (done.exit_code > 0, "cuda" in done.stderr) == (True, True)


def test_scoring_many_images_together_changes_no_bit(training, held_out):
    model = TextureClassifier("lbp").fit(*training)
    alone = [next(model.predictions([image])) for image in held_out[0]]
    assert list(model.predictions(held_out[0] * 20)) == alone * 20


def test_a_dataset_brings_its_masks_labels_and_groups(class_folders, training, tmp_path):
    halves = [np.tri(64, dtype=np.uint8) * 255] * 12
    data = load_dataset(class_folders, masks=write_folders(tmp_path, halves, training[1]))
    data = replace(data, groups=[str(number // 2) for number in range(12)])
    whole = TextureClassifier("vz-patch", settings=SMALL).fit(data)
    parts = whole.fresh().fit(data.images, data.labels, data.groups)
    assert whole.predict_proba(data).tolist() == parts.predict_proba(data.images).tolist()
    fitted = TextureFeatures("vz-patch", SMALL).fit_transform(data)
    assert TextureFeatures.from_model(whole).transform(data).tolist() == fitted.tolist()
    with pytest.raises(DataError, match="fit needs labels"):
        whole.fit(data.images)


def test_a_data_frame_keeps_its_index_and_may_lack_masks(class_folders):
    pandas = pytest.importorskip("pandas")
    paths, mask = load_dataset(class_folders).paths[:3], np.tri(64)
    frame = pandas.DataFrame({"path": paths, "mask": [mask, np.nan, ""]}, index=list("abc"))
    table = TextureFeatures("glcm").set_output(transform="pandas").fit_transform(frame)
    expected = TextureFeatures("glcm").fit_transform([Masked(paths[0], mask), *paths[1:]])
    assert (table.index.tolist(), table.to_numpy().tolist()) == (list("abc"), expected.tolist())
