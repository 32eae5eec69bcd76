"""What `auto` must tell apart although it starts out invariant, and what it must ignore."""

from itertools import product

import cv2
import numpy as np
import pytest
from conftest import crops

from textons import TextureClassifier


def grain(rng, across=1.5, down=1.5):
    noise = cv2.GaussianBlur(rng.standard_normal((96, 96)), (0, 0), across, sigmaY=down)
    return 0.08 * noise / noise.std()


DIFFERENCES = {
    "colour": lambda rng, kind: (
        grain(rng)[..., None] + [(0.56, 0.47, 0.5), (0.44, 0.53, 0.5)][kind]
    ),
    "brightness": lambda rng, kind: grain(rng) + (0.4, 0.6)[kind],
    "scale": lambda rng, kind: 0.5 + grain(rng, *[(1.5, 1.5), (2.1, 2.1)][kind]),
    "direction": lambda rng, kind: 0.5 + grain(rng, *[(1.2, 2.4), (2.4, 1.2)][kind]),
}


def sample(difference, count, seed):
    rng, kinds = np.random.default_rng(seed), [0, 1] * count
    return [DIFFERENCES[difference](rng, kind) for kind in kinds], kinds


@pytest.mark.parametrize(
    ("difference", "count"),
    [*product(DIFFERENCES, [5]), ("colour", 1), ("brightness", 1), ("scale", 2)],
)
def test_classes_that_differ_in_one_way_only_are_told_apart(difference, count):
    model = TextureClassifier().fit(*sample(difference, count, seed=0))
    assert model.score(*sample(difference, 10, seed=1)) >= 0.95


@pytest.fixture(scope="module")
def model(training):
    return TextureClassifier().fit(*training)


def test_changes_that_only_the_test_images_have_are_ignored(model):
    images, labels = crops(5, side=128, half=1)
    changed = []
    for number, image in enumerate(images):
        turn = cv2.getRotationMatrix2D((64, 64), 25 + 40 * number, (0.8, 1.3)[number % 2])
        changed.append(cv2.warpAffine(image, turn, (128, 128))[32:96, 32:96] / 400)
    assert model.score(changed, labels) >= 0.9


def test_the_smallest_promised_image_is_classified(model, held_out):
    assert model.score([image[:32, :32] for image in held_out[0]], held_out[1]) >= 0.75


@pytest.mark.parametrize("count", [1, 2, 5])
def test_confidence_is_high_on_real_classes_and_low_on_random_labels(count, held_out):
    real = TextureClassifier().fit(*crops(count))
    assert real.predict_proba(held_out[0]).max(axis=1).mean() > 0.8
    rng = np.random.default_rng(0)
    noise = [0.5 + grain(rng) for _ in range(3 * count + 10)]
    guessing = TextureClassifier().fit(noise[10:], [0, 1, 2] * count)
    assert guessing.predict_proba(noise[:10]).max(axis=1).mean() < 0.65


def test_images_that_resemble_no_class_are_flagged(model, held_out):
    strangers = [
        np.tile(np.eye(8), (8, 8)),
        np.full((64, 64), 0.5),
        np.indices((64, 64))[0] % 9 / 9,
    ]
    assert all(result.unfamiliar for result in model.predictions(strangers))
    assert sum(result.unfamiliar for result in model.predictions(held_out[0])) <= 2
