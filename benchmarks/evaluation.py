"""Checks of `evaluate` on real images: python benchmarks/evaluation.py cost|shuffled DATA"""

import argparse
import resource
import time
from dataclasses import replace

import numpy as np

from textons import TextureClassifier, load_dataset
from textons._core.parallel import run_with
from textons.evaluation.task import evaluate


def sample(data, per_class):
    labels, rng = np.array(data.labels), np.random.default_rng(0)
    chosen = [rng.permutation(np.flatnonzero(labels == k))[:per_class] for k in np.unique(labels)]
    return data.subset(np.sort(np.concatenate(chosen)))


def measured(function):
    """Seconds, CPU seconds, and the process's peak memory so far in GB."""
    start, used = time.perf_counter(), time.process_time()
    function()
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    return np.array([time.perf_counter() - start, time.process_time() - used, peak])


def cost(data):
    """Five folds against one fit, in one process with its kernels loaded."""
    few = sample(data, 1).subset([0, 1])
    TextureClassifier(settings={"n_textons": 2}).fit(few.images, few.labels)
    train = measured(lambda: TextureClassifier().fit(data.images, data.labels))
    folds = measured(lambda: evaluate(data, folds=5))
    print(f"{len(data)} images")
    for name, row in {"train": train, "5 folds": folds, "ratio": folds / train}.items():
        print("{:8} {:6.1f} s {:6.1f} CPU s {:5.2f} GB".format(name, *row))


def shuffled(data):
    """Labels that say nothing about the images must score at chance."""
    print(f"{len(data)} images, chance {1 / len(set(data.labels)):.1%}")
    # One shuffle can agree with the images by luck, so several are averaged.
    shuffles = [np.random.default_rng(seed).permutation(data.labels).tolist() for seed in range(5)]
    for method in ("srp", "teisf", "auto"):
        runs = [evaluate(replace(data, labels=labels), method) for labels in shuffles]
        scores = [run.results[0].accuracy for run in runs]
        each = ", ".join(f"{score:.0%}" for score in scores)
        print(f"{method}: {np.mean(scores):.1%} ({each})", flush=True)


if __name__ == "__main__":
    checks = {"cost": cost, "shuffled": shuffled}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("check", choices=checks)
    parser.add_argument("data")
    parser.add_argument("--per-class", type=int, default=20)
    parser.add_argument("--label", default="label")
    parser.add_argument("--jobs", type=int)
    options = parser.parse_args()
    with run_with(options.jobs):
        data = load_dataset(options.data, label=options.label)
        checks[options.check](sample(data, options.per_class))
