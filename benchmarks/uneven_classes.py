"""How a rare class fares beside common ones, and whether a wrong label is named.

    python benchmarks/uneven_classes.py DATA [--method auto] [--classifier NAME] [--draws 10]

Each draw makes the next class the rare one, and tests on up to 30 other images of every class.
"""

import argparse

import numpy as np

import textons

RARE, COMMON, TESTED, FEW = 3, 30, 30, 5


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

    figures = [*recalls(RARE), *recalls(COMMON)]
    # The first class's first image is swapped for one of another class.
    train = np.concatenate([images[:FEW] for images in members])
    shown = paths[train]
    shown[0] = paths[members[rng.integers(1, len(names))][FEW]]
    named = [suspect.image for suspect in model.fit(shown, labels[train]).suspect_labels_]
    return *figures, 0 in named, np.count_nonzero(named) / (len(train) - 1)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--method", default="auto")
    parser.add_argument("--classifier")
    parser.add_argument("--draws", type=int, default=10)
    options = parser.parse_args()
    data = textons.load_dataset(options.data)
    figures = np.mean([trial(data, options, draw) for draw in range(options.draws)], axis=0)
    print("| All rare: recall | Balanced accuracy | One rare: recall | Balanced accuracy ", end="")
    print("| Wrong label named | Right labels named |\n" + "|---" * 6 + "|")
    print("|", " | ".join(f"{100 * figure:.1f}" for figure in figures), "|")
