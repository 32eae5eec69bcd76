"""A changed model file either works or raises one of our own errors."""

import copy
import random
import warnings

import numpy as np
import pytest

from textons import ModelFileError, TextonsError, TextureClassifier, load
from textons._io.images.picture import open_picture
from textons._io.outputs.kinds import OutputKind
from textons._store.model_file import read_model_file, write_model_file
from textons.classification.inspection import summarise_model

RECIPES = {
    "auto": {"n_textons": 2, "n_dims": 8},
    "teisf": {"n_textons": 3},
    "srp": {"n_textons": 2, "n_samples": 2000},
    "vz-patch": {"n_textons": 2},
    "lbp": {},
    "glcm": {},
}
VALUES = (None, True, -1, 0, 1, 2, 7, 0.5, 1e30, 2**40, "", "x", [], [[]], [0], {}, {"map": {}})


def places(node):
    """Every container and key below `node`."""
    if isinstance(node, dict | list):
        for key in list(node) if isinstance(node, dict) else range(len(node)):
            yield node, key
            yield from places(node[key])


def changed_array(array, rng):
    extreme = np.finfo(array.dtype).max if array.dtype.kind == "f" else np.iinfo(array.dtype).max
    return rng.choice(
        [
            *(array[:-1], array[..., :-1], array[:0], array[:1], array.T, array[None], array[0]),
            *(np.concatenate([array, array]), array.astype(np.float16), -array, 0 * array),
            *(np.full_like(array, extreme), np.full(array.shape, np.nan, np.float32)),
        ]
    )


def mutated(content, arrays, rng):
    content, arrays = copy.deepcopy(content), dict(arrays)
    every = list(places(content))
    node, key = rng.choice(every)
    match rng.randrange(5):
        case 0:
            del node[key]
        case 1:
            other, other_key = rng.choice([place for place in every if place[1] == key])
            node[key] = copy.deepcopy(other[other_key])
        case 2:
            name = rng.choice(list(arrays))
            arrays[name] = changed_array(arrays[name], rng)
        case 3:
            node, key = rng.choice([(n, k) for n, k in every if isinstance(n[k], int | float)])
            node[key] = rng.choice([node[key] + 1, node[key] - 1, 3 * node[key], not node[key]])
        case _:
            node[key] = rng.choice(VALUES)
    return content, arrays


def use(path, image):
    """Whether the file loads. If it does, it must work or say why not."""
    try:
        model = load(path)
    except ModelFileError:
        return False
    assert summarise_model(model, path).facts
    try:
        (outcome,) = model.predictions([image])
        assert len(model.extractor_.vector(open_picture(image))) == len(
            model.extractor_.column_names()
        )
    except TextonsError:
        return True
    assert isinstance(outcome, TextonsError) or outcome.label in model.classifier_.labels_
    return True


@pytest.mark.parametrize("method", RECIPES)
def test_edits_under_a_valid_checksum_give_only_named_errors(method, training, tmp_path):
    path, (images, labels) = tmp_path / "model", training
    TextureClassifier(method, settings=RECIPES[method], patches=True).fit(
        images[::2], labels[::2]
    ).save(path)
    (header, arrays), rng = read_model_file(path), random.Random(0)
    loaded = []
    for _ in range(80):
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
            write_model_file(path, *mutated(header.tree, arrays, rng), OutputKind("any", bool))
            loaded.append(use(path, images[0]))
    assert 0 < sum(loaded) < len(loaded)


def test_damaged_bytes_are_refused(training, tmp_path):
    path = tmp_path / "model"
    TextureClassifier("lbp").fit(*training).save(path)
    whole, rng = path.read_bytes(), random.Random(0)
    for _ in range(400):
        at = rng.randrange(rng.choice([16, len(whole)]))
        flipped = whole[:at] + bytes([whole[at] ^ 1 << rng.randrange(8)]) + whole[at + 1 :]
        path.write_bytes(rng.choice([flipped, whole[:at], whole[:at] + whole[at + 1 :]]))
        with pytest.raises(ModelFileError):
            load(path)
