"""How well `auto`'s confidence is calibrated, and what its unfamiliar flag catches.

    python benchmarks/default_confidence.py DATA OTHER_DATA

The last class of DATA is never trained on. OTHER_DATA shows another kind of subject.
"""

import sys

import numpy as np

import textons

SIZES, SPLITS, TESTED = (1, 2, 5, 10), 3, 150


def calibration_error(confidences, correct):
    """The gap between confidence and accuracy, averaged over five bins of equal count."""
    bins = np.array_split(np.argsort(confidences), 5)
    return np.mean([abs(confidences[rows].mean() - correct[rows].mean()) for rows in bins])


def trial(data, other, size, rng):
    paths, labels = np.array(data.paths), np.array(data.labels)
    *known, new = np.unique(labels)
    train = np.ravel([rng.permutation(np.flatnonzero(labels == name))[:size] for name in known])
    test = rng.permutation(np.setdiff1d(np.flatnonzero(labels != new), train))[:TESTED]
    model = textons.TextureClassifier().fit(paths[train], labels[train])
    given, confidences, flags = zip(*model.predictions(paths[test]), strict=True)
    strangers = (
        [result.unfamiliar for result in model.predictions(rng.permutation(pool)[: TESTED // 6])]
        for pool in (paths[labels == new], other.paths)
    )
    return labels[test] == given, confidences, flags, *strangers


if __name__ == "__main__":
    data, other = map(textons.load_dataset, sys.argv[1:3])
    print("| Images | Accuracy | Confidence | Calibration error | Known | New class | Other data |")
    print("|---" * 7 + "|")
    for size in SIZES:
        trials = [trial(data, other, size, np.random.default_rng(seed)) for seed in range(SPLITS)]
        correct, confidences, *flags = map(np.concatenate, zip(*trials, strict=True))
        error = calibration_error(confidences, correct)
        figures = correct.mean(), confidences.mean(), error, *map(np.mean, flags)
        print(f"| {size} |", " | ".join(f"{100 * figure:.1f}" for figure in figures), "|")
