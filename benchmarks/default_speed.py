"""Images a second from file to label, `auto` beside a DINOv2-small probe, on every core.

python benchmarks/default_speed.py DATA [IMAGES]
"""

import sys
import time

import cv2
import numpy as np
import torch
import transformers

import textons
from textons.features.network_files import DEFAULT_NETWORK

BATCH = 8


def probe_labels(network, weights, paths):
    """Batched, as a user would run it. The probe's weights do not affect its speed."""
    labels = []
    for start in range(0, len(paths), BATCH):
        images = [cv2.imread(path, cv2.IMREAD_COLOR_RGB) for path in paths[start : start + BATCH]]
        batch = torch.from_numpy(np.array([cv2.resize(image, (224, 224)) for image in images]))
        with torch.inference_mode():
            tokens = network(((batch / 255 - 0.45) / 0.225).permute(0, 3, 1, 2))[0]
            labels.append((torch.cat([tokens[:, 0], tokens[:, 1:].mean(1)], 1) @ weights).argmax(1))
    return torch.cat(labels)


def rate(label, paths):
    start = time.perf_counter()
    label(paths)
    return len(paths) / (time.perf_counter() - start)


if __name__ == "__main__":
    data = textons.load_dataset(sys.argv[1])
    order = np.random.default_rng(0).permutation(len(data))
    train, test = data.subset(order[:50]), data.subset(order[50:][: int([*sys.argv, 128][2])])
    model = textons.TextureClassifier().fit(train.paths, train.labels)
    network = transformers.AutoModel.from_pretrained(DEFAULT_NETWORK).eval()
    weights = torch.randn(2 * network.config.hidden_size, len(model.classes_))
    rivals = (
        lambda paths: list(model.predictions(paths)),
        lambda paths: probe_labels(network, weights, paths),
    )
    ours, probe = np.max([[rate(label, test.paths) for label in rivals] for _ in range(2)], axis=0)
    print(f"auto {ours:.1f} images/s, probe {probe:.1f} images/s, ratio {ours / probe:.1f}x")
