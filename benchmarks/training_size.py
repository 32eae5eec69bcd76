"""Time, peak memory and model size of `textons train`, on a folder or on random crops of it.

python benchmarks/training_size.py DATA [--method NAME] [--crops 2000,20000]
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np

import textons

SIDE = 200


def write_crops(data, count, folder):
    rng = np.random.default_rng(0)
    for index, (path, label) in enumerate(zip(data.paths, data.labels, strict=True)):
        image = np.pad(cv2.imread(path, cv2.IMREAD_GRAYSCALE), (0, SIDE), "reflect")
        (folder / label).mkdir(parents=True, exist_ok=True)
        for number in range(index, count, len(data)):
            top, left = rng.integers(SIDE // 2, size=2)
            cv2.imwrite(folder / label / f"{number}.bmp", image[top:, left:][:SIDE, :SIDE])
    return folder


def train(name, folder, method, model):
    command = [sys.executable, "-m", "textons", "train", folder, "-o", model, "--method", method]
    start = time.perf_counter()
    _, status, usage = os.wait4(subprocess.Popen([*command, "--quiet"]).pid, 0)
    if status:
        raise SystemExit("training failed")
    print(
        f"{method}, {name}: {time.perf_counter() - start:.1f} s, "
        f"{usage.ru_utime + usage.ru_stime:.1f} CPU s, peak {usage.ru_maxrss / 1e6:.2f} GB, "
        f"model {model.stat().st_size / 1e6:.1f} MB",
        flush=True,
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--method", default="auto")
    parser.add_argument("--crops", help="numbers of 200x200 crops to train on instead")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        model = Path(scratch, "model.textons")
        if not options.crops:
            train("all images", options.data, options.method, model)
        for count in options.crops.split(",") if options.crops else ():
            crops = write_crops(
                textons.load_dataset(options.data), int(count), Path(scratch, count)
            )
            train(f"{count} crops", crops, options.method, model)
