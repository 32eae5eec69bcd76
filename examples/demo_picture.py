"""Draw the README's picture from the demo: python examples/demo_picture.py docs/demo.jpg"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import skimage.data
from PIL import Image, ImageDraw, ImageFont
from skimage.segmentation import find_boundaries

import textons
from textons._io.datasets.demo_images import write_demo_images

COLOURS = {"brick": (196, 78, 32), "grass": (22, 128, 84), "gravel": (44, 98, 184)}
SIDE, GAP, MARGIN, TOP, BETWEEN = 128, 8, 28, 104, 52
STEP = SIDE + GAP
HEIGHT = 3 * STEP - GAP
TRAINED, TESTED = 5, 3


def mosaic():
    """Three wavy sectors, from the halves of the photographs that the model has not seen."""
    y, x = np.mgrid[:HEIGHT, :HEIGHT] - HEIGHT / 2
    angle = np.arctan2(y, x) + 0.3 * np.sin(np.hypot(y, x) / 45)
    sector = np.floor(3 * angle / (2 * np.pi) + 1.5).astype(int) % 3
    halves = [getattr(skimage.data, name)()[256:, :HEIGHT] for name in COLOURS]
    return np.choose(sector, [np.pad(h, ((0, HEIGHT - 256), (0, 0)), "reflect") for h in halves])


def tinted(grey, segmentation):
    colours = np.array([COLOURS[name] for name in segmentation.names.values()])
    pixels = 0.62 * grey[..., None] + 0.5 * colours[segmentation.labels - 1]
    pixels[find_boundaries(segmentation.labels)] = 255
    return Image.fromarray(pixels.clip(0, 255).astype(np.uint8))


def write(page, corner, text, size, colour, anchor="ls"):
    ImageDraw.Draw(page).text(corner, text, colour, ImageFont.load_default(size), anchor)


def heading(page, left, title, subtitle):
    write(page, (left, TOP - 48), title, 32, "#1b1f24")
    write(page, (left, TOP - 17), subtitle, 21, "#59636e")


def paste(page, path, left, row, label, caption):
    """Paste a crop with a caption in its label's colour."""
    top = TOP + row * STEP
    page.paste(Image.open(path), (left, top))
    page.paste(COLOURS[label], (left, top + SIDE - 28, left + SIDE, top + SIDE))
    write(page, (left + SIDE / 2, top + SIDE - 8), caption, 19, "white", "ms")


def draw(demo):
    model = textons.TextureClassifier().fit(textons.load_dataset(demo / "train"))
    second = MARGIN + TRAINED * STEP - GAP + BETWEEN
    third = second + TESTED * STEP - GAP + BETWEEN
    page = Image.new("RGB", (third + HEIGHT + MARGIN, TOP + HEIGHT + MARGIN), "white")

    heading(page, MARGIN, "Train", "on five images a class")
    heading(page, second, "Predict", "new ones, turned and rescaled")
    for row, name in enumerate(COLOURS):
        for column, path in enumerate(sorted(demo.glob(f"train/{name}/*"))):
            paste(page, path, MARGIN + column * STEP, row, name, name)
    for row, name in enumerate(COLOURS):
        paths = sorted(demo.glob(f"test/{name}/*"))[:TESTED]
        for index, (path, found) in enumerate(zip(paths, model.predictions(paths), strict=True)):
            caption = f"{found.label} {found.confidence:.0%}"
            paste(page, path, second + (row + index) % 3 * STEP, index, found.label, caption)

    heading(page, third, "Segment", "with the same model")
    grey = mosaic()
    page.paste(tinted(grey, textons.segment(grey, model=model)), (third, TOP))
    return page


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        write_demo_images(Path(folder))
        draw(Path(folder)).save(sys.argv[1], quality=72, optimize=True, subsampling=0)
