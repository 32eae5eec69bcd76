import cv2
import numpy as np
import pytest
import skimage.data

MATERIALS = ("brick", "grass", "gravel")


def crops(count, side=64, half=0, seed=0):
    """8-bit crops of three photographs, from their top or bottom half, and their labels."""
    rng = np.random.default_rng(seed)
    images, labels = [], []
    for name in MATERIALS:
        photo = np.array_split(getattr(skimage.data, name)(), 2)[half]
        for top, left in rng.integers(0, np.array(photo.shape) - side, (count, 2)):
            images.append(photo[top : top + side, left : left + side])
            labels.append(name)
    return images, labels


def write_folders(root, images, labels):
    for number, (image, label) in enumerate(zip(images, labels, strict=True)):
        (root / label).mkdir(parents=True, exist_ok=True)
        (root / label / f"{number:03}.png").write_bytes(cv2.imencode(".png", image)[1].tobytes())
    return root


@pytest.fixture(scope="session")
def training():
    return crops(4)


@pytest.fixture(scope="session")
def held_out():
    return crops(4, half=1)


@pytest.fixture(scope="session")
def class_folders(tmp_path_factory, training):
    return write_folders(tmp_path_factory.mktemp("photos"), *training)


@pytest.fixture
def tile():
    pixels = skimage.data.gravel()[:70, :83].astype(np.float32)
    return (pixels - pixels.mean()) / pixels.std()
