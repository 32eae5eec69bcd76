"""Save small files of every kind with the installed release, beside the outputs that they give.

Run it once for each released format: python tests/saved/freeze.py tests/saved/format-N/VERSION
"""

import json
import os
import sys
from pathlib import Path

import cv2
import numpy as np
import skimage.data
import torch
import transformers

sys.path.insert(0, str(Path(__file__).parents[1]))

from conftest import crops
from made_up_hands import hand_photo, palm, palms
from textons.models.presets import METHODS

import textons
from textons import biometrics
from textons.descriptors import MR8, SortedRings
from textons.dictionaries import GaussianMixture, KMeans
from textons.encoders import FisherVector, TwoStageRidge
from textons.features import Channel, TextonPipeline

SMALL = {"n_textons": 4, "n_dims": 4, "n_samples": 2000, "sift_textons": 3, "n_centres": 3}
SMALLER = {
    "bif": {"n_scales": 2, "max_shift": 1},
    "broadhurst": {"n_quantiles": 4},
    "clbp": {"radius": (1,)},
    "deep": {"network": "network"},
    "teisf-sift": {"n_kept": 3, "sift_kept": 3},
    "wmfs": {"n_angles": 2},
}


def models():
    def small(name):
        shared = {key: value for key, value in SMALL.items() if key in METHODS[name].settings}
        return shared | SMALLER.get(name, {})

    for name in METHODS:
        yield name, textons.TextureClassifier(name, settings=small(name))
    hub = small("deep") | {"network": "facebook/dinov2-small"}
    yield "deep-dinov2", textons.TextureClassifier("deep", settings=hub)
    for rule in ("nearest", "subspace", "svm"):
        yield f"auto-{rule}", textons.TextureClassifier("auto", rule, small("auto"))
    yield "lbp-ridge", textons.TextureClassifier("lbp", "ridge")
    channels = (
        Channel("rings", SortedRings(("radial-diff",)), KMeans(4), TwoStageRidge()),
        Channel("mr8", MR8(), GaussianMixture(4), FisherVector()),
    )
    own = TextonPipeline(channels, scales=(1.0, 0.7), stride=2)
    yield "own-pipeline", textons.TextureClassifier(own, textons.classifiers.NearestSubspace())


def write(name, images):
    Path("images").mkdir(exist_ok=True)
    paths = [f"images/{name}-{number}.png" for number in range(len(images))]
    for path, image in zip(paths, images, strict=True):
        cv2.imwrite(path, image)
    return paths


def freeze_models():
    torch.manual_seed(0)
    config = transformers.Dinov2Config(
        hidden_size=8, num_hidden_layers=4, num_attention_heads=2, patch_size=28
    )
    transformers.Dinov2Model(config).save_pretrained("network")
    # Blends and a colour photo keep the probabilities away from 0 and 1, where nothing shows.
    plain = crops(1, side=72, half=1)[0]
    blends = [cv2.addWeighted(plain[i - 1], 0.5, plain[i], 0.5, 0) for i in range(3)]
    images = write("texture", [*plain, *blends, skimage.data.astronaut()[100:170, 200:281]])
    for name, model in models():
        model.fit(*crops(3)).save(f"{name}.textons")
        model = textons.load(f"{name}.textons")
        np.savez_compressed(
            f"{name}.npz",
            scores=model.class_scores(images),
            probabilities=model.predict_proba(images),
            features=textons.TextureFeatures.from_model(model).transform(images),
            unfamiliar=[each.unfamiliar for each in model.predictions(images)],
        )


def freeze_hands():
    images = write("palm", [palm(person, "left", 5) for person in (100, 101, 102)])
    expected = {}
    for name in ("default", "compcode", "lbp"):
        biometrics.Matcher(name).fit(palms(range(5), shots=range(3))).save(f"{name}.matcher")
        matcher = biometrics.load_matcher(f"{name}.matcher")
        gallery = biometrics.Gallery(f"{name}.db", matcher)
        gallery.enrol(palms((100, 101), shots=range(2)))
        found = [gallery.identify([image], "left", false_match_rate=0.2) for image in images]
        expected[name] = {
            "scores": matcher.scores(images, images).tolist(),
            "subjects": gallery.subjects(),
            "searches": [
                [[one.subject, one.match, one.score, one.threshold] for one in each.candidates]
                for each in found
            ],
        }
    Path("hands.json").write_text(json.dumps(expected))


def freeze_whole_hands():
    photos = [hand_photo(angle, person=person) for person in range(4) for angle in (0, 20)]
    samples = biometrics.Samples(photos, [f"p{row // 2}" for row in range(8)])
    matcher = biometrics.Matcher("compcode", "hand").fit(samples)
    biometrics.Gallery("whole-hands.db", matcher).enrol(samples)


if __name__ == "__main__":
    Path(sys.argv[1]).mkdir(parents=True, exist_ok=True)
    os.chdir(sys.argv[1])
    freeze_models()
    freeze_hands()
    freeze_whole_hands()
