import pickle

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

import textons
from textons import DataError, ImageError, ParameterError, TextureClassifier, TextureFeatures
from textons.classifiers import NearestSubspace
from textons.descriptors import Descriptor
from textons.dictionaries import KMeans
from textons.encoders import FisherVector
from textons.features import Channel, TextonPipeline

METHODS = ["auto", "teisf", "srp", "vz-mr8", "vz-patch", "hayman"]
SMALL = {"n_textons": 8}


class Slopes(Descriptor):
    """A user's own descriptor."""

    @property
    def margin(self):
        return 1

    def on_grid(self, tile, grid, stride):
        rows, columns = grid.reshape(-1, 2).T
        return np.abs(np.stack(np.gradient(tile), axis=-1))[rows, columns]


@pytest.mark.parametrize("method", METHODS)
def test_a_model_is_accurate_the_same_for_any_jobs_and_exact_when_loaded(
    method, training, held_out, tmp_path
):
    for jobs in (1, 3):
        model = TextureClassifier(method, settings=SMALL, n_jobs=jobs).fit(*training)
        model.save(tmp_path / f"{jobs}.textons")
    assert (tmp_path / "1.textons").read_bytes() == (tmp_path / "3.textons").read_bytes()
    assert model.score(*held_out) >= 0.8
    loaded, probabilities = textons.load(tmp_path / "1.textons"), model.predict_proba(held_out[0])
    assert np.array_equal(loaded.predict_proba(held_out[0]), probabilities)
    assert np.array_equal(loaded.predict_proba(held_out[0][5:6]), probabilities[5:6])


@pytest.mark.parametrize("classifier", ["nearest", "subspace", "svm", "ridge"])
@pytest.mark.parametrize("method", ["auto", "teisf"])
def test_any_classifier_trains_on_one_image_a_class(method, classifier, training):
    images, labels = training[0][::4], [7, 3, 5]
    model = TextureClassifier(method, classifier, SMALL).fit(images, labels)
    assert model.predict(images).tolist() == labels


def test_the_seed_changes_the_model(training):
    rows = [TextureFeatures("vz-patch", SMALL, seed).fit_transform(*training) for seed in (0, 1)]
    assert not np.allclose(*rows)


def test_paths_and_arrays_of_any_size_mix(class_folders, held_out):
    data = textons.load_dataset(class_folders)
    model = TextureClassifier("srp", settings=SMALL).fit(data.paths, data.labels)
    images = [data.paths[0], textons.read_image(data.paths[-1]), held_out[0][0][:50, ::-1]]
    assert model.predict(images).tolist() == ["brick", "gravel", "brick"]


def test_estimators_clone_pickle_refit_and_search(training, held_out):
    search = GridSearchCV(
        TextureClassifier("vz-patch"),
        {"settings": [SMALL, {"n_textons": 3, "width": 5}], "classifier": ["nearest", "svm"]},
        cv=2,
        error_score="raise",
    )
    model = pickle.loads(pickle.dumps(search.fit(*training).best_estimator_))
    assert model.score(*held_out) >= 0.75
    with pytest.raises(NotFittedError):
        clone(model).predict(held_out[0])
    assert model.fit(training[0][:8], training[1][:8]).classes_.tolist() == ["brick", "grass"]


def test_features_feed_a_searched_pipeline(training, held_out):
    steps = make_pipeline(TextureFeatures("teisf", SMALL), NearestSubspace())
    search = GridSearchCV(
        steps, {"nearestsubspace__root": [True, False]}, cv=2, error_score="raise"
    )
    assert search.fit(*training).score(*held_out) >= 0.8
    names = search.best_estimator_[0].get_feature_names_out()
    assert names[[0, -1]].tolist() == ["mr8_coefficient_0", "mr8_residual_23"]


def test_a_users_own_stage_trains_and_saves(training, held_out, tmp_path):
    method = TextonPipeline((Channel("slopes", Slopes(), KMeans(4), FisherVector()),))
    model = TextureClassifier(method, NearestSubspace()).fit(*training)
    model.save(tmp_path / "own.textons")
    assert textons.load(tmp_path / "own.textons").score(*held_out) == model.score(*held_out) > 0.6
    assert not hasattr(method, "codebooks_")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "tiesf"}, "choose from: auto"),
        ({"classifier": "forest"}, "no classifier 'forest'"),
        ({"settings": {"textons": 3}}, "it has: n_textons"),
        ({"settings": {"n_textons": 0}}, "n_textons cannot be 0"),
        ({"settings": {"n_textons": "many"}}, "n_textons cannot be 'many'"),
        ({"method": "srp", "settings": {"width": 8}}, "odd"),
        ({"seed": -1}, "seed cannot be -1"),
        ({"n_jobs": 0}, "jobs"),
    ],
)
def test_bad_parameters_are_named(options, message, training):
    with pytest.raises(ParameterError, match=message):
        TextureClassifier(**options).fit(*training)


def test_bad_data_is_named(training):
    images, labels = training
    with pytest.raises(DataError, match=r"one class .*brick"):
        TextureClassifier().fit(images[:4], labels[:4])
    with pytest.raises(DataError, match="12 images need as many labels"):
        TextureClassifier().fit(images, labels[1:])
    with pytest.raises(ImageError, match=r"(?s)gone\.png.*lost\.png"):
        TextureClassifier().fit(["gone.png", "lost.png", *images[2:]], labels)
