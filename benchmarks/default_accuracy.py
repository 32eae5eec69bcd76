"""`auto` and `deep` beside a DINOv2 probe and an LBP + GLCM baseline, on the same splits.

python benchmarks/default_accuracy.py DATA... [--sizes 5,10] [--splits 10]
"""

import argparse
from pathlib import Path

import numpy as np
from skimage.feature import graycomatrix, graycoprops, local_binary_pattern
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, normalize

import textons
from textons._core.parallel import parallel_map, run_with
from textons._io.images.picture import open_picture
from textons.classification.training import training_features
from textons.evaluation.shared_extraction import extract_each
from textons.features import FeatureSet
from textons.features.network import pooled
from textons.methods.recipe import make_recipe


def baseline_row(picture):
    grey = np.clip(np.rint(picture.grey * 255), 0, 255).astype(np.uint8)
    patterns = [
        np.bincount(local_binary_pattern(grey, 8 * r, r, "uniform").astype(int).ravel(), None, 26)
        for r in (1, 2, 3)
    ]
    matrix = graycomatrix(grey // 8, [1, 2, 4], np.arange(4) * np.pi / 4, 32, True, True)
    names = "contrast", "dissimilarity", "homogeneity", "energy", "correlation"
    statistics = [graycoprops(matrix, name).mean(axis=1) for name in names]
    return np.concatenate([np.ravel(patterns) / grey.size, *statistics])


def network_rows(tokens):
    """What `deep` keeps, and the probe's class token and mean patch token."""
    return pooled(tokens), np.concatenate([tokens[-1, 0], tokens[-1, 1:].mean(axis=0)])


def draw(codes, size, seed):
    rng = np.random.default_rng(seed)
    train = np.sort([rng.permutation(np.flatnonzero(codes == c))[:size] for c in set(codes)], None)
    return train, np.setdiff1d(np.arange(len(codes)), train)


def fisher_accuracies(pictures, codes, network, tokens, splits):
    """`auto` and `deep` for each split. `deep` has `auto`'s blocks, so they are computed once."""
    extractor, ridge = make_recipe("auto")
    fits, rules = [], []
    for train, _ in splits:
        images = [pictures[image] for image in train]
        fits.append(extractor.fresh().fit(images, codes[train]))
        known = training_features(fits[-1], images)
        both = known, with_network(known, network, tokens[train])
        rules.append([ridge.fresh().fit(features, codes[train]) for features in both])

    def labels(image):
        found = []
        for rows, (auto, deep) in zip(extract_each(fits, pictures[image]), rules, strict=True):
            features = FeatureSet.stack(auto.blocks_, [rows])
            extended = with_network(features, network, tokens[[image]])
            found.append([*auto.predict(features), *deep.predict(extended)])
        return found

    correct = np.array(parallel_map(labels, range(len(pictures)))) == codes[:, None, None]
    return [correct[test, index].mean(axis=0) for index, (_, test) in enumerate(splits)]


def with_network(features, network, tokens):
    values = *features.values, tokens[features.owners]
    return FeatureSet(features.blocks + network.blocks, values, features.views)


def compare(folder, sizes, count, cache):
    data = textons.load_dataset(folder)
    codes = np.unique(data.labels, return_inverse=True)[1]
    pictures = parallel_map(open_picture, data.images)
    network = make_recipe("deep").extractor.parts[0].fit([], codes[:0])
    saved = cache and cache / f"{Path(folder).name}.npz"
    if saved and saved.exists():
        tokens, probed, classical = np.load(saved).values()
    else:
        both = parallel_map(lambda picture: network_rows(network.tokens(picture)), pictures)
        tokens, probed = np.stack(both, axis=1)
        classical = np.array(parallel_map(baseline_row, pictures))
        if saved:
            np.savez(saved, tokens, probed, classical)
    rivals = (
        (RidgeClassifier(alpha=0.03), normalize(probed)),
        (make_pipeline(StandardScaler(), LogisticRegression(max_iter=2000)), classical),
    )
    for size in sizes:
        splits = [draw(codes, size, seed) for seed in range(count)]
        ours = fisher_accuracies(pictures, codes, network, tokens, splits)
        theirs = [
            [rule.fit(x[train], codes[train]).score(x[test], codes[test]) for rule, x in rivals]
            for train, test in splits
        ]
        table = 100 * np.hstack([ours, theirs])
        means, doubts = table.mean(axis=0), table.std(axis=0, ddof=1) / count**0.5
        cells = [f"{mean:.2f} ± {doubt:.2f}" for mean, doubt in zip(means, doubts, strict=True)]
        ratios = [f"{(100 - mean) / max(100 - means[2], 1e-9):.2f}" for mean in means[:2]]
        print("|", " | ".join([Path(folder).name, str(size), *cells, *ratios]), "|", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="+")
    parser.add_argument("--sizes", default="5", help="training images a class")
    parser.add_argument("--splits", type=int, default=10)
    parser.add_argument("--cache", type=Path, help="a folder for the features that learn nothing")
    options = parser.parse_args()
    print(
        "| Data | Images | `auto` | `deep` | Probe | LBP + GLCM | `auto` errors | `deep` errors |"
    )
    print("|---" * 8 + "|")
    with run_with():
        for folder in options.data:
            compare(folder, map(int, options.sizes.split(",")), options.splits, options.cache)
