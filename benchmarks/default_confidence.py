"""How well `auto`'s confidence is calibrated, and what its unfamiliar flag catches.

    python benchmarks/default_confidence.py DATA OTHER_DATA [--sizes 1,2,5,10] [--draws 10]

Each draw leaves the next class of DATA out of training. OTHER_DATA shows another kind of subject.
"""

import argparse

import cv2
import numpy as np

import textons

TESTED, STRANGERS = 120, 30


def calibration_error(confidences, correct):
    """The gap between confidence and accuracy, averaged over five bins of equal count."""
    bins = np.array_split(np.argsort(confidences), 5)
    return np.mean([abs(confidences[rows].mean() - correct[rows].mean()) for rows in bins])


def frames(shape, rng):
    """Dark frames, blank ones and noise, as a sensor gives them and after JPEG."""
    levels = [(0, 0), (3, 1), (10, 3), (128, 0), (128, 5), (128, 20), (100, 50), (250, 2)]
    plain = [rng.normal(*level, shape).round().clip(0, 255).astype(np.uint8) for level in levels]
    plain.append(rng.integers(0, 256, shape, np.uint8))
    return plain + [cv2.imdecode(cv2.imencode(".jpg", one)[1], -1) for one in plain]


def trial(data, other, size, draw):
    paths, labels, rng = np.array(data.paths), np.array(data.labels), np.random.default_rng(draw)
    new, *known = np.roll(np.unique(labels), -draw)
    train = np.ravel([rng.permutation(np.flatnonzero(labels == name))[:size] for name in known])
    test = rng.permutation(np.setdiff1d(np.flatnonzero(labels != new), train))[:TESTED]
    model = textons.TextureClassifier().fit(paths[train], labels[train])
    given, confidences, flags = zip(*model.predictions(paths[test]), strict=True)
    strangers = [
        [result.unfamiliar for result in model.predictions(rng.permutation(pool)[:STRANGERS])]
        for pool in (paths[labels == new], other.paths)
    ]
    blank = model.predictions(frames(textons.read_image(paths[0]).shape, rng))
    _, blank_confidences, blank_flags = zip(*blank, strict=True)
    return labels[test] == given, confidences, blank_confidences, flags, *strangers, blank_flags


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs=2, type=textons.load_dataset)
    parser.add_argument("--sizes", default="1,2,5,10")
    parser.add_argument("--draws", type=int, default=10)
    parser.add_argument("--first-draw", type=int, default=0)
    options = parser.parse_args()
    draws = range(options.first_draw, options.first_draw + options.draws)
    print("| Images | Accuracy | Confidence | Calibration error | Known | New class ", end="")
    print("| Other data | Frames | Highest confidence of a frame |\n" + "|---" * 9 + "|")
    for size in map(int, options.sizes.split(",")):
        trials = [trial(*options.data, size, draw) for draw in draws]
        correct, confidences, blank, *flags = map(np.concatenate, zip(*trials, strict=True))
        error = calibration_error(confidences, correct)
        figures = correct.mean(), confidences.mean(), error, *map(np.mean, flags), blank.max()
        print(f"| {size} |", " | ".join(f"{100 * figure:.1f}" for figure in figures), "|")
