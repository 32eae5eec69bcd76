"""Accuracy, speed and memory of `textons.segment`.

python benchmarks/segmentation.py regions MOSAICS      NNN.png beside one truth.png
python benchmarks/segmentation.py scribbles MOSAICS    beside scikit-image's random forest
python benchmarks/segmentation.py built CLASSES        new mosaics from a folder of class folders
python benchmarks/segmentation.py grains CLASSES       two textures in small, winding grains
python benchmarks/segmentation.py seams MOSAICS        many tiles against one
python benchmarks/segmentation.py large MOSAICS SIDE   one large TIFF, through the command
"""

import multiprocessing
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import click
import cv2
import numpy as np
import tifffile
from scipy.optimize import linear_sum_assignment
from skimage.feature import multiscale_basic_features
from skimage.future import fit_segmenter, predict_segmenter
from sklearn.ensemble import RandomForestClassifier
from threadpoolctl import threadpool_limits

import textons
from textons import segment
from textons.cli import main as command

# scikit-image's gallery example, and the defaults of both libraries.
FORESTS = {
    "forest, gallery settings": (
        {"edges": False, "sigma_min": 1},
        {"n_estimators": 50, "max_depth": 10, "max_samples": 0.05},
    ),
    "forest, defaults": ({}, {}),
}


def matched_accuracy(labels, truth):
    """Pixel accuracy under the best one-to-one matching of labels."""
    kinds = int(truth.max()) + 1
    pairs = labels.ravel().astype(int) * kinds + truth.ravel()
    table = np.bincount(pairs, minlength=(int(labels.max()) + 1) * kinds).reshape(-1, kinds)
    return table[linear_sum_assignment(table, maximize=True)].sum() / truth.size


def read_mosaics(folder):
    truth = cv2.imread(str(Path(folder, "truth.png")), cv2.IMREAD_GRAYSCALE)
    paths = sorted(Path(folder).glob("[0-9]*.png"))
    images = [cv2.imread(str(path), cv2.IMREAD_GRAYSCALE) for path in paths]
    return images, np.unique(truth, return_inverse=True)[1] + 1


def strokes(truth, rng, share=0.02, margin=8):
    """Lines 3 pixels wide that cover `share` of each region, at least `margin` inside it."""
    marks = np.zeros(truth.shape, np.uint8)
    for label in np.unique(truth):
        region = truth == label
        interior = cv2.erode(region.view(np.uint8), np.ones((2 * margin + 1,) * 2, np.uint8)) > 0
        starts = np.argwhere(interior)[:, ::-1]
        while (missing := round(share * region.sum()) - np.sum(marks == label)) > 0:
            start, angle = rng.choice(starts), rng.uniform(0, 2 * np.pi)
            end = start + 60 * np.array([np.cos(angle), np.sin(angle)])
            line = cv2.line(np.zeros_like(marks), start.tolist(), end.astype(int).tolist(), 1, 2)
            marks.flat[np.flatnonzero(line & interior & (marks == 0))[:missing]] = label
    return marks


def layout(kind, count, rng, side=512):
    """Labels from 1: wavy cells, two such cells a texture, wavy bands, or discs on a ground."""
    wobble = [
        cv2.resize(rng.normal(0, 14, (7, 7)), (side, side), interpolation=cv2.INTER_CUBIC)
        for _ in "yx"
    ]
    y, x = np.mgrid[:side, :side] + np.array(wobble)
    if kind == "bands":
        angle = rng.uniform(0, np.pi)
        along = y * np.sin(angle) + x * np.cos(angle)
        return np.digitize(along, np.quantile(along, np.arange(1, count) / count)) + 1
    if kind == "discs":
        truth = np.ones((side, side), int)
        for label, place in enumerate(rng.permutation(9)[: count - 1], 2):
            row, column = (np.array(divmod(place, 3)) + 0.5) * side / 3
            truth[np.hypot(y - row, x - column) < rng.uniform(0.11, 0.15) * side] = label
        return truth
    cells = count * (2 if kind == "split cells" else 1)
    while True:
        centres = rng.uniform(0, side, (cells, 2))
        owners = np.argmin([np.hypot(y[::8, ::8] - a, x[::8, ::8] - b) for a, b in centres], axis=0)
        if np.bincount(owners.ravel(), minlength=cells).min() > owners.size / cells / 2:
            return np.argmin([np.hypot(y - a, x - b) for a, b in centres], axis=0) % count + 1


def filled(truth, paths):
    """A mosaic of repeated photographs, all of one mean brightness."""
    image = np.zeros(truth.shape, np.float32)
    for label, path in enumerate(paths, 1):
        photo = cv2.imread(str(path), cv2.IMREAD_GRAYSCALE).astype(np.float32)
        repeated = np.pad(photo - photo.mean(), (0, len(truth)), "wrap")[: len(truth), : len(truth)]
        image[truth == label] = repeated[truth == label] / 255 + 0.5
    return image


def paths_by_class(folder):
    data = textons.load_dataset(folder)
    paths, labels = np.array(data.paths), np.array(data.labels)
    return [paths[labels == name] for name in np.unique(labels)]


def forest_labels(image, marks, feature_options, forest_options):
    features = multiscale_basic_features(image, workers=1, **feature_options)
    forest = RandomForestClassifier(random_state=0, **forest_options)
    return predict_segmenter(features, fit_segmenter(marks, features, forest))


@click.group(help=__doc__)
def main():
    pass


@main.command()
@click.argument("mosaics")
@click.option("--seeds", default=1)
def regions(mosaics, seeds):
    images, truth = read_mosaics(mosaics)
    for seed in range(seeds):
        maps = (segment(image, regions=truth.max(), seed=seed, n_jobs=1) for image in images)
        scores = [matched_accuracy(found.labels, truth) for found in maps]
        print(f"seed {seed}: mean {np.mean(scores):.2%}, worst {min(scores):.2%}")


@main.command()
@click.argument("mosaics")
@click.option("--every", default=1, help="Use only every so many mosaics.")
def scribbles(mosaics, every):
    images, truth = read_mosaics(mosaics)
    methods = {"textons": lambda image, marks: segment(image, scribbles=marks, n_jobs=1).labels}
    for name, options in FORESTS.items():
        methods[name] = lambda image, marks, options=options: forest_labels(image, marks, *options)
    methods["textons"](images[0], strokes(truth, np.random.default_rng(0)))
    results = {name: [] for name in methods}
    with threadpool_limits(1):
        for index in range(0, len(images), every):
            marks = strokes(truth, np.random.default_rng(index))
            for name, method in methods.items():
                start = time.process_time()
                labels = method(images[index], marks)
                results[name].append((np.mean(labels != truth), time.process_time() - start))
    print("| Method | Wrong pixels | CPU seconds a mosaic |\n|---|---|---|")
    for name, rows in results.items():
        print("| {} | {:.2%} | {:.2f} |".format(name, *np.mean(rows, axis=0)))


@main.command()
@click.argument("classes")
@click.option("--model/--no-model", default=False, help="Also train on other photographs.")
@click.option("--counts", default="2,3,4,6,8", help="The numbers of textures.")
def built(classes, model, counts):
    by_class = paths_by_class(classes)
    if model:
        training = [(path, code) for code, own in enumerate(by_class) for path in own[::2][:4]]
        classifier = textons.TextureClassifier(n_jobs=1).fit(*zip(*training, strict=True))
    rng, rows = np.random.default_rng(0), []
    for kind in ("cells", "split cells", "bands", "discs"):
        for count in map(int, counts.split(",")):
            truth, chosen = layout(kind, count, rng), rng.permutation(len(by_class))[:count]
            image = filled(truth, [rng.choice(by_class[code][1::2]) for code in chosen])
            found = segment(image, regions=count, n_jobs=1)
            drawn = segment(image, scribbles=strokes(truth, rng), n_jobs=1)
            scores = [matched_accuracy(found.labels, truth), np.mean(drawn.labels == truth)]
            if model:
                known = segment(image, model=classifier, n_jobs=1)
                scores.append(np.mean(known.labels == chosen[truth - 1] + 1))
            rows.append(scores)
            print(kind, count, found.window, *(f"{score:.1%}" for score in scores), flush=True)
    for name, scores in zip(("regions", "scribbles", "model"), np.transpose(rows), strict=False):
        print(f"{name}: mean {scores.mean():.1%}, median {np.median(scores):.1%}")


@main.command()
@click.argument("classes")
def grains(classes):
    by_class, rng = paths_by_class(classes), np.random.default_rng(0)
    print("| Mean chord, pixels | Regions | Scribbles |\n|---|---|---|")
    for sigma in (6, 12, 24):
        rows = []
        for _ in range(4):
            truth = 1 + (cv2.GaussianBlur(rng.normal(size=(384, 384)), (0, 0), sigma) > 0)
            chosen = rng.permutation(len(by_class))[:2]
            image = filled(truth, [rng.choice(by_class[code]) for code in chosen])
            found = segment(image, regions=2, n_jobs=1).labels
            drawn = segment(image, scribbles=strokes(truth, rng, margin=3), n_jobs=1).labels
            chord = 1 / np.mean(np.diff(truth) != 0)
            rows.append((chord, matched_accuracy(found, truth), np.mean(drawn == truth)))
        print("| {:.0f} | {:.1%} | {:.1%} |".format(*np.mean(rows, axis=0)), flush=True)


@main.command()
@click.argument("mosaics")
def seams(mosaics):
    images, truth = read_mosaics(mosaics)
    image = np.tile(images[0], (4, 4))[:2000, :2000]
    whole, tiled = (
        segment(image, regions=truth.max(), memory=memory, n_jobs=1).labels for memory in (1000, 90)
    )
    print(f"{np.count_nonzero(whole != tiled)} of {whole.size} labels differ")


def run_command(warm_up, arguments):
    """CPU seconds, once imports and kernels are loaded, and the process's peak megabytes."""
    segment(warm_up, regions=2)
    start = time.process_time()
    command(arguments, standalone_mode=False)
    return time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3


@main.command()
@click.argument("mosaics")
@click.argument("side", type=int)
def large(mosaics, side):
    images, truth = read_mosaics(mosaics)

    # Each mosaic is a whole TIFF tile, so the image is never in memory.
    tile, count = images[0], -(-side // len(truth))
    with tempfile.TemporaryDirectory() as folder:
        source, target = Path(folder, "large.tif"), Path(folder, "labels.tif")
        tiles = (tile for _ in range(count**2))
        tifffile.imwrite(source, tiles, shape=(side, side), dtype=np.uint8, tile=tile.shape)
        arguments = ["segment", str(source), "--regions", str(truth.max()), "-o", str(target), "-q"]
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
            seconds, peak = fresh.submit(run_command, tile, arguments).result()
        labels = tifffile.imread(target)[::7, ::7]
    places = np.arange(0, side, 7) % len(truth)
    accuracy = matched_accuracy(labels, truth[np.ix_(places, places)])
    print(
        f"{side}x{side}: {seconds:.1f} CPU s, {seconds / side**2 * 1e9:.0f} ns a pixel, "
        f"peak {peak:.0f} MB, accuracy {accuracy:.1%}"
    )


if __name__ == "__main__":
    main()
