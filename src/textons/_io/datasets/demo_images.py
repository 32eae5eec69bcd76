"""A small data set cut from the photographs that scikit-image ships."""

from pathlib import Path

import cv2
import numpy as np
import skimage.data

from textons._core.errors import OutputError
from textons._io.outputs.kinds import NEW_FILE
from textons._io.outputs.writing import atomic_write

_SIDE = 128
_COUNTS = {"train": 5, "test": 20}
_ZOOMS = 0.8, 1.25


def write_demo_images(folder: Path) -> None:
    """Write `train` and `test` class folders of rotated and rescaled crops.

    Training crops come from the top half of each photograph, and test crops from the bottom half.
    A different file under one of their names is never replaced.
    """
    rng = np.random.default_rng(0)
    for name in ("brick", "grass", "gravel"):
        halves = np.array_split(getattr(skimage.data, name)(), 2)
        for half, (part, count) in zip(halves, _COUNTS.items(), strict=True):
            for number in range(1, count + 1):
                zoom = np.exp(rng.uniform(*np.log(_ZOOMS)))
                reach = _SIDE / zoom / 2**0.5 + 2
                centre = rng.uniform(reach, np.array(half.shape[::-1]) - reach)
                turn = cv2.getRotationMatrix2D(tuple(centre), rng.uniform(0, 360), zoom)
                turn[:, 2] += _SIDE / 2 - centre
                crop = cv2.warpAffine(half, turn, (_SIDE, _SIDE), flags=cv2.INTER_CUBIC)
                path = folder / part / name / f"{name}-{number:02}.png"
                _write_new(path, cv2.imencode(".png", crop)[1].tobytes())


def _write_new(path: Path, content: bytes) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise OutputError(f"cannot make {path.parent}: {error.strerror}") from None
    if path.is_file():
        if path.read_bytes() == content:
            return
        raise OutputError(f"{path} exists and is not the demo's; choose another folder with --out")
    with atomic_write(path, NEW_FILE) as temporary:
        temporary.write_bytes(content)
