"""Copies and overlapping crops among real images: python benchmarks/leaks.py CHECK DATA...

chance  accuracy on four variants of each image, under random labels
edits   the share of edited copies that are linked to their original
links   what is linked in a data set as it comes
growth  the time of the search at several sizes, on made-up images (no DATA)
"""

import argparse
import tempfile
import time
import warnings
from pathlib import Path

import cv2
import numpy as np

import textons
from textons._copies import find_copies
from textons._core.parallel import run_with


def jpeg(image, quality):
    encoded = cv2.imencode(".jpg", np.ascontiguousarray(image), [cv2.IMWRITE_JPEG_QUALITY, quality])
    return cv2.imdecode(encoded[1], cv2.IMREAD_GRAYSCALE)


def turned(image, degrees):
    rows, columns = image.shape
    turn = cv2.getRotationMatrix2D((columns / 2, rows / 2), degrees, 1)
    return cv2.warpAffine(image, turn, (columns, rows))


def corners(image, overlap):
    """Four crops, of which neighbours share this much."""
    rows, columns = (round(side / (2 - overlap)) for side in image.shape)
    halves = image[:rows], image[-rows:]
    return [crop for half in halves for crop in (half[:, :columns], half[:, -columns:])]


def flips(images):
    ways = np.s_[:, :], np.s_[::-1], np.s_[:, ::-1], np.s_[::-1, ::-1]
    return [image[way] for image, way in zip(images, ways, strict=True)]


VARIANTS = {
    "flips": lambda image: flips([image] * 4),
    "crops sharing 75%": lambda image: corners(image, 0.75),
    "flipped crops sharing 50%": lambda image: flips(corners(image, 0.5)),
    "flipped crops sharing 25%": lambda image: flips(corners(image, 0.25)),
}
EDITS = {
    "transposed": lambda image: (image, image.T),
    "halved": lambda image: (image, cv2.resize(image, None, None, 0.5, 0.5, cv2.INTER_AREA)),
    "brightened": lambda image: (image, cv2.convertScaleAbs(image, alpha=1.3, beta=10)),
    "JPEG 75": lambda image: (image, jpeg(image, 75)),
    "JPEG 40": lambda image: (image, jpeg(image, 40)),
    "turned 35 degrees": lambda image: (image, turned(image, 35)),
    "enlarged part": lambda image: (image, cv2.resize(corners(image, 0.6)[0], image.shape[::-1])),
    "crops sharing 50%": lambda image: corners(image, 0.5)[:2],
    "crops sharing 25%": lambda image: corners(image, 0.25)[:2],
    "the same, flipped, JPEG 90": lambda image: [
        jpeg(crop, 90) for crop in flips(corners(image, 0.25))[:2]
    ],
}


def drawn(data, count, rng):
    """Images of a data set that do not overlap each other to begin with."""
    paths = rng.permutation(data.paths)[: 2 * count].tolist()
    distinct = np.unique(find_copies(paths, np.arange(len(paths))).sources)[:count]
    return [cv2.imread(paths[number], cv2.IMREAD_GRAYSCALE) for number in distinct]


def scored(images, rng, **options):
    """`auto` on three folds of sets of variants, each with one of two labels at random."""
    with tempfile.TemporaryDirectory() as folder:
        for number, label in enumerate(rng.permutation(len(images)) % 2):
            Path(folder, str(label)).mkdir(exist_ok=True)
            for index, variant in enumerate(images[number]):
                cv2.imwrite(f"{folder}/{label}/{number}-{index}.png", np.ascontiguousarray(variant))
        return textons.evaluate(textons.load_dataset(folder), folds=3, **options).results[0]


def chance(sets, options):
    """Each draw takes its images from the next data set in turn."""
    warnings.simplefilter("ignore")
    for name, vary in VARIANTS.items():
        results = []
        for draw in range(options.draws):
            rng = np.random.default_rng([options.seed, draw])
            images = drawn(list(sets.values())[draw % len(sets)], options.images, rng)
            variants = [vary(image[:128, :128]) for image in images]
            results.append(scored(variants, rng, allow_overlaps=options.allow_overlaps))
        inside = sum(low <= 0.5 <= high for low, high in (r.accuracy_interval for r in results))
        mean = np.mean([result.accuracy for result in results])
        each = " ".join(f"{result.accuracy:.0%}" for result in results)
        print(f"{name}: {mean:.1%} ({each}); 50% is in {inside} intervals", flush=True)


def edits(sets, options):
    rng = np.random.default_rng(options.seed)
    originals = [drawn(data, options.images, rng) for data in sets.values()]
    print("Linked of", *(f"{len(each)} {name}" for each, name in zip(originals, sets, strict=True)))
    for name, edit in EDITS.items():
        pairs = [each for images in originals for image in images for each in edit(image)]
        sources = find_copies(pairs, np.zeros(len(pairs), int)).sources
        linked = sources[::2] == sources[1::2]
        parts = np.split(linked, np.cumsum([len(images) for images in originals])[:-1])
        print(f"{name}: {linked.mean():.0%}", [int(part.sum()) for part in parts], flush=True)


def links(sets, _):
    for name, data in sets.items():
        codes, began = np.unique(data.labels, return_inverse=True)[1], time.process_time()
        found = find_copies(data.images, codes)
        each = 1000 * (time.process_time() - began) / len(data)
        sizes = np.bincount(found.sources)
        across = sum(codes[first] != codes[second] for first, second in found.links)
        print(
            f"{name}: {sizes[sizes > 1].sum()} of {len(data)} images in {(sizes > 1).sum()} sets "
            f"of up to {sizes.max()}; {across} links across classes; {len(found.scenes)} scenes; "
            f"{each:.1f} CPU ms an image",
            flush=True,
        )


def growth(_, options):
    """A tenth of the images share a quarter with another, and are flipped."""
    rng = np.random.default_rng(options.seed)
    for count in (1000, 20_000):
        images = []
        for number in range(count * 19 // 20):
            noise = cv2.GaussianBlur(rng.random((128, 224), np.float32), (0, 0), 1.5)
            wide = cv2.normalize(noise, None, 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)
            images += [wide[:, :128], wide[::-1, 96:]][: 1 + (number < count // 20)]
        began = time.process_time()
        found = find_copies(images, np.zeros(count, int)).links
        each = 1000 * (time.process_time() - began) / count
        true = len(set(found) & {(first, first + 1) for first in range(0, count // 10, 2)})
        print(
            f"{count} images: {each:.1f} CPU ms an image; {true} of {count // 20} overlaps, "
            f"{len(found) - true} false links",
            flush=True,
        )


if __name__ == "__main__":
    checks = {"chance": chance, "edits": edits, "links": links, "growth": growth}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("check", choices=checks)
    parser.add_argument("data", nargs="*")
    parser.add_argument("--images", type=int, default=18)
    parser.add_argument("--draws", type=int, default=10)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--label", default="label")
    parser.add_argument("--allow-overlaps", action="store_true")
    parser.add_argument("--jobs", type=int, default=1)
    options = parser.parse_args()
    with run_with(options.jobs):
        sets = {path: textons.load_dataset(path, label=options.label) for path in options.data}
        checks[options.check](sets, options)
