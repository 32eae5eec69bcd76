"""Train on unrotated Brodatz quadrants and test on the other angles.

    python benchmarks/default_rotation.py DATA [METHOD]

DATA holds the USC-SIPI rotated textures in class folders, named as in `bark.030.png`.
"""

import sys

import numpy as np

import textons


def quadrants(data, rotated):
    images, labels = [], []
    for path, label in zip(data.paths, data.labels, strict=True):
        if (".000." not in path) == rotated:
            for half in np.array_split(textons.read_image(path), 2):
                images += np.array_split(half, 2, axis=1)
            labels += [label] * 4
    return images, labels


if __name__ == "__main__":
    data = textons.load_dataset(sys.argv[1])
    model = textons.TextureClassifier(*sys.argv[2:]).fit(*quadrants(data, rotated=False))
    images, labels = quadrants(data, rotated=True)
    print(f"{model.score(images, labels):.2%} of {len(labels)} rotated quadrants")
