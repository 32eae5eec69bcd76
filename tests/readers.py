"""Short ways to call the readers of images."""

from textons._io.images.label_images import LabelImage
from textons._io.images.picture import PictureReader


def read_labels(source):
    return LabelImage(source).labels()


def tiled(source, no_data=None):
    return PictureReader(source, no_data, in_tiles=True)
