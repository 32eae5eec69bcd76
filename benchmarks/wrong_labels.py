"""How often `train` names one wrong label among five images a class, and how many right ones.

python benchmarks/wrong_labels.py DATA...
"""

import sys

import numpy as np

import textons

SIZE, DRAWS = 5, 10


def trial(data, draw):
    paths, labels, rng = np.array(data.paths), np.array(data.labels), np.random.default_rng(draw)
    names = np.roll(np.unique(labels), -draw)
    members = [rng.permutation(np.flatnonzero(labels == name)) for name in names]
    train = np.concatenate([images[:SIZE] for images in members])
    shown = paths[train]
    shown[0] = paths[members[rng.integers(1, len(names))][SIZE]]
    suspects = textons.TextureClassifier().fit(shown, labels[train]).suspect_labels_
    named = [suspect.image for suspect in suspects]
    return 0 in named, named[:1] == [0], np.count_nonzero(named) / (len(train) - 1)


if __name__ == "__main__":
    print("| Data | Wrong label named | Named first | Right labels named |\n" + "|---" * 4 + "|")
    for folder in sys.argv[1:]:
        data = textons.load_dataset(folder)
        figures = np.mean([trial(data, draw) for draw in range(DRAWS)], axis=0)
        print(f"| {folder} |", " | ".join(f"{100 * figure:.1f}" for figure in figures), "|")
