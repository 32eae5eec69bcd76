"""A large training set keeps fewer views of each image."""

import cv2
import numpy as np
import pytest
from conftest import crops

from textons import TextureClassifier
from textons.classification import training

SIDE = 96


def at_two_scales(count, half):
    """Six classes: three materials, each as photographed and enlarged twice."""
    far, labels = crops(count, SIDE, half)
    near = [cv2.resize(crop, (SIDE, SIDE)) for crop in crops(count, SIDE // 2, half, seed=1)[0]]
    return far + near, [f"{label} {distance}" for distance in ("far", "near") for label in labels]


@pytest.mark.parametrize("views", [6, 1])
def test_classes_that_differ_only_in_scale_are_told_apart(views, monkeypatch):
    images, labels = at_two_scales(6, half=0)
    monkeypatch.setattr(training, "_TRAINING_ROWS", views * len(images))
    model = TextureClassifier(settings={"n_textons": 8, "max_points": 400}, n_jobs=1)
    model.fit(images, labels)
    # Training rows were merged, while a new image keeps all its views.
    trained_on = training.training_features(model.extractor_, images)
    assert set(trained_on.views) == {views}
    assert model.features(images[0]).views[0] > views

    new_images, truth = at_two_scales(6, half=1)
    assert np.mean(model.predict(new_images) == truth) >= 0.9


def test_merging_averages_runs_of_neighbouring_views():
    rows = np.arange(5, dtype=np.float32)[:, None]
    assert training.merge_views([rows], 2)[0].tolist() == [[1.0], [3.5]]
    assert training.merge_views([rows], 5)[0].tolist() == rows.tolist()
