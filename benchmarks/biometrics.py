"""Measure the default matcher: python benchmarks/biometrics.py MANIFEST PART...

For cropped palms, with subject, trait and session columns: shortlist and speed.
For photos of whole hands, with subject, trait and gender columns: backs.
"""

import argparse
import tempfile
from pathlib import Path

import cv2
import damage
import numpy as np
from speed import best_times

import textons
from textons._core.parallel import run_with
from textons.biometrics import Matcher, evaluate, save_crops
from textons.biometrics.enrolled import Enrolled, shortlist_size
from textons.biometrics.evaluation import first_visit, half_of_the_people
from textons.biometrics.samples import as_samples

RATE = 0.001
GALLERY = 100_000


def fitted(manifest, seed):
    """A matcher that was fitted on half of the people, and which images are theirs."""
    samples = as_samples(manifest)
    fitting = half_of_the_people(samples, seed)
    return Matcher(seed=seed).fit(samples[fitting]), fitting


def first_images(samples):
    return np.isin(np.arange(len(samples)), np.unique(samples.numbers().hands, True)[1])


def shortlist(manifest):
    """Rank 1 through the shortlist of a large gallery, on the first split."""
    samples, (matcher, fitting) = as_samples(manifest), fitted(manifest, 0)
    (comparer,), who = matcher.comparers_, samples.numbers()
    known = np.flatnonzero(first_images(samples) & ~fitting)
    probes = np.flatnonzero(~first_visit(samples)[0] & ~fitting)
    # Each image of the fitted people stands for one more person.
    gallery = np.concatenate([known, np.flatnonzero(fitting)])
    names = [f"{row:09}" for row in gallery]
    templates = matcher.templates(samples[gallery].images, [""] * len(gallery), checked=False)
    enrolled = Enrolled(matcher, names, [""] * len(names), templates)
    images = [cv2.imread(samples.images[row], cv2.IMREAD_GRAYSCALE) for row in probes[::5]]
    for name, angle in (("upright", 0), ("turned 15°", 15)):
        turned = damage.spoil(images, damage.turned(angle))
        attempts = ({"": comparer.stack([comparer.template(one, False)])} for one in turned)
        best = [int(enrolled.search(attempt, RATE, 1)[0].subject) for attempt in attempts]
        right = np.mean(who.hands[best] == who.hands[probes[::5]])
        print(f"Shortlist of {shortlist_size(len(names))} in {len(names)}, {name}: {right:.2%}")


@run_with(jobs=1)
def speed(manifest):
    """Times do not depend on whom the matcher was fitted on, so a few people will do."""
    samples = as_samples(manifest)
    samples = samples[samples.numbers().people < 8]
    matcher = Matcher().fit(samples)
    templates = matcher.templates(samples.images, [""] * len(samples))
    repeated = [templates[row % len(templates)] for row in range(GALLERY)]
    enrolled = Enrolled(matcher, list(map(str, range(GALLERY))), [""] * GALLERY, repeated)
    comparer, matrix = matcher.comparers_[0], np.ones((GALLERY, 1024), np.float32)
    attempt = {"": comparer.stack(templates[:1])}
    search, product, describe = best_times(
        [
            lambda: enrolled.search(attempt, RATE, 5),
            lambda: matrix @ matrix[0],
            lambda: comparer.template(samples.images[0]),
        ]
    )
    print(
        f"Templates of {comparer.size} bytes, {describe * 1e3:.1f} ms from a file. One probe in "
        f"{GALLERY}: {search * 1e3:.1f} ms, {search / product:.2f}x the {product * 1e3:.1f} ms of "
        "the matrix-vector product"
    )


def backs(manifest):
    """Recognition from whole-hand photos, and gender with and without splitting by person."""
    with tempfile.TemporaryDirectory() as folder:
        refused = save_crops(manifest, folder, "hand")
        crops = Path(folder, "manifest.csv")
        print(f"{len(refused)} of {len(as_samples(manifest))} photos refused")
        found = evaluate(crops).results[0]
        print(
            f"{found.classes} hands: rank 1 {shown(found.rank1, found.rank1_interval)}, "
            f"EER {shown(found.eer, found.eer_interval)}"
        )
        print("| Gender by clbp, five folds | Accuracy % | Balanced accuracy % |")
        for name, column in (("Split by person", "subject"), ("Ignoring people", None)):
            data = textons.load_dataset(crops, label="gender", group_by=column)
            (found,) = textons.evaluate(data, "clbp").results
            plain = shown(found.accuracy, found.accuracy_interval)
            balanced = shown(found.balanced_accuracy, found.balanced_accuracy_interval)
            print(f"| {name} | {plain} | {balanced} |")
        print(f"Commonest label: {max(map(data.labels.count, set(data.labels))) / len(data):.1%}")


def shown(share, interval):
    return f"{100 * share:.1f} ({100 * interval[0]:.1f}–{100 * interval[1]:.1f})"


if __name__ == "__main__":
    parts = {part.__name__: part for part in (shortlist, speed, backs)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("manifest")
    parser.add_argument("parts", nargs="+", choices=parts)
    arguments = parser.parse_args()
    for name in arguments.parts:
        parts[name](arguments.manifest)
