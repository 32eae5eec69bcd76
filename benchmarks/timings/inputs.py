"""The workloads: class folders of images made from the photographs that scikit-image ships.

python -m timings.inputs WORKLOAD FOLDER
"""

import sys
from pathlib import Path
from typing import NamedTuple


class Workload(NamedTuple):
    """Commands that take IMAGES get them all if `in_bulk`, and otherwise the first."""

    title: str
    classes: int
    per_class: int
    size: tuple[int, int]
    in_bulk: bool


WORKLOADS = {
    "small": Workload("Small", 10, 3, (200, 200), in_bulk=False),
    "thousand": Workload("1,000 images", 10, 100, (200, 200), in_bulk=True),
    "hundred": Workload("100 images", 10, 10, (200, 200), in_bulk=True),
    "photos": Workload("12 megapixels", 6, 3, (4000, 3000), in_bulk=False),
    "classes": Workload("200 classes", 200, 3, (96, 96), in_bulk=True),
    "fifty": Workload("50 classes", 50, 3, (96, 96), in_bulk=True),
}


def write_workload(workload, folder):
    """A class blends two photographs, each stretched its own way. Large images are colour JPEGs."""
    # Imported here, since a child's peak memory is never reported as less than its parent's.
    import cv2
    import numpy as np
    import skimage.data

    photos = [getattr(skimage.data, name)() for name in ("brick", "grass", "gravel")]
    for code in range(workload.classes):
        rng = np.random.default_rng(code)
        layers = [
            (photos[i], rng.uniform(0.6, 1.5, 2), rng.uniform(0, 180)) for i in rng.choice(3, 2)
        ]
        share, tint = rng.uniform(0.5, 1), rng.uniform(0.7, 1, (3, 1))
        (folder / f"{code:03}").mkdir(parents=True)
        for number in range(workload.per_class):
            crops = []
            for photo, stretch, angle in layers:
                turn = (
                    cv2.getRotationMatrix2D((0, 0), angle + rng.normal(0, 5), 1) * stretch[:, None]
                )
                turn[:, 2] = rng.uniform(100, 400, 2)
                flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
                crops.append(
                    cv2.warpAffine(photo, turn, workload.size, None, flags, cv2.BORDER_WRAP)
                )
            image = cv2.addWeighted(crops[0], share, crops[1], 1 - share, 0)
            path = folder / f"{code:03}" / f"{number:03}.png"
            if image.size > 10**6:
                image, path = cv2.transform(image, tint), path.with_suffix(".jpg")
            cv2.imwrite(path, image)


if __name__ == "__main__":
    write_workload(WORKLOADS[sys.argv[1]], Path(sys.argv[2]))
