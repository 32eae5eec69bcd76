"""What every named method promises, whatever it computes."""

from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import numpy as np
import pytest
import skimage.data
from conftest import crops

import textons
from textons import ImageError, Masked, TextureClassifier
from textons._io.images.picture import open_picture
from textons.methods.presets import METHODS

# Small dictionaries keep the tests quick.
QUICK = {"n_textons": 4, "n_samples": 2000}
PHOTO = skimage.data.grass()[:96, :112]
DISC = np.hypot(*np.mgrid[-48:48, -56:56]) < 40


def only(rows, columns):
    mask = np.zeros(PHOTO.shape, bool)
    mask[rows, columns] = True
    return Masked(PHOTO, mask)


USABLE = {
    "wide": skimage.data.brick()[:64, :190],
    "tall": skimage.data.brick()[:131, :65],
    "colour": skimage.data.astronaut()[:70, :81],
    "signed floats": (PHOTO - PHOTO.mean()) * 1e3,
    "flat patch": np.where(DISC, 0.1, PHOTO / 255),
    "disc mask": Masked(PHOTO, DISC),
}
AWKWARD = {
    "black": np.zeros((64, 64), np.uint8),
    "constant": np.full((64, 70), 1 / 3),
    "constant inside the mask": Masked(np.where(DISC, 90, PHOTO), DISC),
    "one bright pixel": np.pad([[1.0]], 32),
    "huge values": (PHOTO - 128.0) * 5e6,
    "minute values": PHOTO * 1e-30,
}
THIN_MASKS = {
    "one pixel": only(47, 55),
    "one row": only(47, slice(None)),
    "corner": only(slice(3), slice(3)),
    "scattered": only(slice(1, None, 7), slice(1, None, 7)),
}
# Rings and pairs of pixels must lie wholly inside a mask, and some methods skip the picture's edge.
REFUSED_MASKS = {
    **dict.fromkeys(["lbp", "lbp-var", "clbp", "dlbp"], tuple(THIN_MASKS)),
    **dict.fromkeys(["auto", "sr-patch", "mfs", "wmfs"], ("corner",)),
    "glcm": ("one pixel", "one row", "scattered"),
}


def classifier(name):
    settings = {key: value for key, value in QUICK.items() if key in METHODS[name].settings}
    return TextureClassifier(name, settings=settings, n_jobs=1)


@pytest.fixture(scope="module", params=[name for name in METHODS if name != "deep"])
def model(request):
    return classifier(request.param).fit(*crops(3))


def assert_described(model, image, case):
    features = model.features(image)
    for block, rows in zip(features.blocks, features.values, strict=True):
        assert rows.shape[1] == block.size, case
        assert np.isfinite(rows).all(), case
    assert np.isfinite(model.classifier_.class_scores(features)).all(), case


def test_images_of_any_shape_and_range_give_finite_features(model):
    for case, image in USABLE.items():
        assert_described(model, image, case)


def test_flat_and_extreme_images_give_finite_features(model):
    for case, image in AWKWARD.items():
        assert_described(model, image, case)


def test_a_small_image_is_refused_only_below_the_minimum_size(model):
    for rows, columns in [(1, 1), (2, 3), (1, 100), (90, 2), (8, 8), (33, 21)]:
        image = PHOTO[:rows, :columns]
        if min(rows, columns) >= model.extractor_.minimum_side:
            assert_described(model, image, image.shape)
        else:
            with pytest.raises(ImageError, match=f"^the image: {columns}x{rows} .* too small"):
                model.features(image)


def test_a_thin_mask_is_refused_only_by_methods_that_need_room(model):
    for case, image in THIN_MASKS.items():
        if case in REFUSED_MASKS.get(model.method, ()):
            with pytest.raises(ImageError, match=r"^the image: the mask is too thin"):
                model.features(image)
        else:
            assert_described(model, image, case)


def test_the_stated_minimum_size_is_the_true_one(model):
    side = model.extractor_.minimum_side
    assert_described(model, PHOTO[:side, :side], "smallest")
    if side > 1:
        with pytest.raises(ImageError, match=f"at least {side}x{side}"):
            model.features(PHOTO[: side - 1])


def test_pixels_outside_a_mask_change_nothing(model):
    noise = np.random.default_rng(0).integers(256, size=PHOTO.shape, dtype=np.uint8)
    plain, noisy, unmasked = (
        np.concatenate(model.features(image).values, axis=None)
        for image in (Masked(PHOTO, DISC), Masked(np.where(DISC, PHOTO, noise), DISC), PHOTO)
    )
    np.testing.assert_array_equal(noisy, plain)
    assert not np.array_equal(unmasked, plain)


def test_each_exported_value_has_a_name_of_its_own(model):
    vector, names = model.extractor_.vector(open_picture(PHOTO)), model.extractor_.column_names()
    assert np.isfinite(vector).all()
    assert len(vector) == len(names) == len(set(names))


def test_a_saved_model_predicts_exactly_as_before(model, tmp_path):
    images = crops(1, half=1)[0]
    model.save(tmp_path / "model.textons")
    loaded = textons.load(tmp_path / "model.textons")
    np.testing.assert_array_equal(loaded.class_scores(images), model.class_scores(images))
    assert list(loaded.predictions(images)) == list(model.predictions(images))


def test_threads_that_share_a_model_get_the_answers_of_one_thread(model, tmp_path):
    images = [*crops(1, half=1)[0], USABLE["disc mask"]]
    # A model that has just been loaded fills its caches during the first calls.
    model.save(tmp_path / "model.textons")
    shared, start = textons.load(tmp_path / "model.textons"), Barrier(len(images))

    def classify(image):
        start.wait()
        return shared.predict_proba([image]), shared.predict([image])

    with ThreadPoolExecutor(len(images)) as pool:
        answers = list(pool.map(classify, images))
    for image, (chances, label) in zip(images, answers, strict=True):
        np.testing.assert_array_equal(chances, model.predict_proba([image]))
        assert label == model.classes_[chances.argmax()]


def test_constant_images_are_told_apart_only_by_a_method_that_sees_tone(model):
    images = [np.full((64, 64), level, np.uint8) for level in (0, 0, 0, 200, 200, 200)]
    trained = classifier(model.method).fit(images, list("aaabbb"))
    black, grey = (1, 0) if model.method == "auto" else (0.5, 0.5)
    chances = trained.predict_proba([images[0], images[-1], PHOTO])
    np.testing.assert_allclose(chances[:, 0], [black, grey, 0.5], atol=0.02)
