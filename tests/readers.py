"""Short ways to call the readers of images."""

from textons.io.label_images import LabelImage
from textons.io.picture import PictureReader


def read_labels(source):
    return LabelImage(source).labels()


def tiled(source, no_data=None):
    return PictureReader(source, no_data, in_tiles=True)
