"""Each command as it is typed and as it is called from Python.

python -m timings.commands FILES_AS_JSON COMMAND... makes the calls and prints each one's result.
"""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple


class Files(NamedTuple):
    """What the commands of one method and workload read and write."""

    method: str
    data: str
    images: str
    image: str
    out: str

    @property
    def model(self):
        return f"{self.out}/model"

    @property
    def matcher(self):
        return f"{self.out}/matcher"

    @property
    def gallery(self):
        return f"{self.out}/gallery"

    @property
    def biometric_method(self):
        return "default" if self.method == "auto" else self.method


class Command(NamedTuple):
    """`call` takes the `textons` module and `Files`. The command it `needs` makes its input."""

    typed: str
    call: Callable | None = None
    needs: str | None = None


def _train(textons, f):
    data = textons.load_dataset(f.data)
    textons.TextureClassifier(f.method).fit(data.paths, data.labels).save(f.model)


def _found(f):
    from textons._io.datasets.dataset import find_images

    return find_images([f.images])


def _features(textons, f):
    from textons.classification.feature_export import export_features

    export_features(textons.load(f.model).extractor_, _found(f), f"{f.out}/rows.npz")


def _inspect(textons, f):
    from textons.classification.inspection import summarise_model

    summarise_model(textons.load(f.model), f.model)


def _matcher(textons, f):
    return textons.biometrics.Matcher(f.biometric_method, trust_texture=True)


COMMANDS = {
    "demo": Command("demo --out {f.out}/demo"),
    "methods": Command("methods"),
    "train": Command("train {f.data} -o {f.model} --method {f.method}", _train),
    "predict": Command(
        "predict {f.model} {f.images}",
        lambda t, f: list(t.load(f.model).predictions(_found(f).paths)),
        "train",
    ),
    "evaluate": Command(
        "evaluate {f.data} --method {f.method} --train-per-class 2 --repeats 2 --allow-overlaps",
        lambda t, f: t.evaluate(
            t.load_dataset(f.data), f.method, train_per_class=2, repeats=2, allow_overlaps=True
        ),
    ),
    "features": Command(
        "features {f.images} --model {f.model} -o {f.out}/rows.npz", _features, "train"
    ),
    "inspect": Command("inspect {f.model}", _inspect, "train"),
    "segment --regions": Command(
        "segment {f.image} --regions 3 -o {f.out}/labels.png",
        lambda t, f: t.segment(f.image, regions=3),
    ),
    "segment --model": Command(
        "segment {f.image} --model {f.model} -o {f.out}/labels.png",
        lambda t, f: t.segment(f.image, model=t.load(f.model)),
        "train",
    ),
    "biometric crop": Command(
        "biometric crop {f.images} --region centre -o {f.out}/crops",
        lambda t, f: t.biometrics.save_crops(_found(f), f"{f.out}/crops", "centre"),
    ),
    "biometric fit": Command(
        "biometric fit {f.data} -o {f.matcher} --method {f.biometric_method} --trust-texture",
        lambda t, f: _matcher(t, f).fit(f.data).save(f.matcher),
    ),
    "biometric enrol": Command(
        "biometric enrol {f.gallery} {f.data} --matcher {f.matcher} --allow-matches",
        lambda t, f: t.biometrics.Gallery(f.gallery, t.biometrics.load_matcher(f.matcher)).enrol(
            f.data, allow_matches=True
        ),
        "biometric fit",
    ),
    "biometric identify": Command(
        "biometric identify {f.gallery} {f.image} --false-match-rate 0.5",
        lambda t, f: t.biometrics.Gallery(f.gallery).identify([f.image], false_match_rate=0.5),
        "biometric enrol",
    ),
    "biometric verify": Command(
        "biometric verify {f.gallery} 000 {f.image} --false-match-rate 0.5",
        lambda t, f: t.biometrics.Gallery(f.gallery).verify("000", [f.image], None, 0.5),
        "biometric enrol",
    ),
    "biometric list": Command(
        "biometric list {f.gallery}",
        lambda t, f: t.biometrics.Gallery(f.gallery).subjects,
        "biometric enrol",
    ),
    "biometric remove": Command(
        "biometric remove {f.gallery} 001",
        lambda t, f: t.biometrics.Gallery(f.gallery).remove("001"),
        "biometric enrol",
    ),
    "biometric scores": Command(
        "biometric scores {f.matcher} {f.images} {f.image} -o {f.out}/scores.npz",
        lambda t, f: t.biometrics.load_matcher(f.matcher).scores(_found(f).paths, [f.image]),
        "biometric fit",
    ),
    "biometric evaluate": Command(
        "biometric evaluate {f.data} --method {f.biometric_method}",
        lambda t, f: t.biometrics.evaluate(f.data, _matcher(t, f)),
    ),
}


def rates(textons, f):
    """Images a second from file to label: on one core, on two threads and on two processes."""
    from joblib import parallel_config

    model, paths = textons.load(f.model), sorted(Path(f.data).glob("*/*"))

    def rate(jobs, count):
        start = time.perf_counter()
        list(model.set_params(n_jobs=jobs).predictions((paths * count)[:count] * jobs))
        return count * jobs / (time.perf_counter() - start)

    rate(2, 1)
    a_second = max(round(rate(1, 10)), 4)
    with parallel_config("multiprocessing"):
        processes = rate(2, 4 * a_second)
    return rate(1, 2 * a_second), rate(2, a_second), processes


def main(files, names):
    import logging

    import textons
    import textons.classification.classifier

    logging.basicConfig(format="%(message)s")
    logging.getLogger("textons").setLevel(logging.INFO)
    results = []
    for name in names:
        start = time.perf_counter()
        if name == "rates":
            results.append(rates(textons, files))
        else:
            COMMANDS[name].call(textons, files)
            results.append(time.perf_counter() - start)
    print(json.dumps(results))


if __name__ == "__main__":
    main(Files(*json.loads(sys.argv[1])), sys.argv[2:])
