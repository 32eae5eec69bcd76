"""How a rare class fares beside common ones.

    python benchmarks/uneven_classes.py DATA [--method auto] [--classifier NAME] [--draws 10]

Each draw makes the next class the rare one, and tests on up to 30 other images of every class.
"""

import argparse

import numpy as np

import textons

RARE, COMMON, TESTED = 3, 30, 30


def trial(data, options, draw):
    paths, labels, rng = np.array(data.paths), np.array(data.labels), np.random.default_rng(draw)
    names = np.roll(np.unique(labels), -draw)
    members = [rng.permutation(np.flatnonzero(labels == name)) for name in names]
    test = np.concatenate([images[COMMON : COMMON + TESTED] for images in members])
    model = textons.TextureClassifier(options.method, options.classifier)

    def recalls(common):
        train = np.concatenate([members[0][:RARE], *(images[:common] for images in members[1:])])
        right = model.fit(paths[train], labels[train]).predict(paths[test]) == labels[test]
        found = [right[labels[test] == name].mean() for name in names]
        return found[0], np.mean(found)

    return *recalls(RARE), *recalls(COMMON)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--method", default="auto")
    parser.add_argument("--classifier")
    parser.add_argument("--draws", type=int, default=10)
    options = parser.parse_args()
    data = textons.load_dataset(options.data)
    figures = np.mean([trial(data, options, draw) for draw in range(options.draws)], axis=0)
    print("| All rare: recall | Balanced accuracy | One rare: recall | Balanced accuracy |")
    print("|---" * 4 + "|")
    print("|", " | ".join(f"{100 * figure:.1f}" for figure in figures), "|")
