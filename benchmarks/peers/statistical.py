"""Local binary patterns and Haralick's statistics, from an 8-bit photograph to its features."""

from functools import partial

import mahotas.features
import numpy as np
import skimage.data
from skimage.feature import local_binary_pattern

from peers import Case
from textons._io.images.picture import open_picture
from textons.features.glcm import GLCM
from textons.features.lbp import LBP


def scikit_image_histogram(photo, points, radius):
    codes = local_binary_pattern(photo, points, radius, "uniform")[radius:-radius, radius:-radius]
    return np.bincount(codes.astype(np.intp).ravel(), minlength=points + 2) / codes.size


def cases():
    photo = skimage.data.gravel()[:200, :200]
    picture = open_picture(photo)
    for points, radius in ((8, 1), (24, 3)):
        yield Case(
            f"LBP ({points},{radius})",
            "scikit-image",
            10,
            partial(LBP(points, radius).extract, picture),
            partial(scikit_image_histogram, photo, points, radius),
            # scikit-image leaves the few ties of an 8-bit image to rounding.
            lambda ours, peer: np.allclose(ours, peer, atol=1e-3),
        )
    # The peer is spared the quantising.
    levels = np.minimum((photo - photo.min()).astype(int) * 32 // np.ptp(photo), 31).astype("u1")
    yield Case(
        "Haralick features",
        "mahotas",
        4,
        partial(GLCM().extract, picture),
        partial(
            mahotas.features.haralick, levels, return_mean_ptp=True, use_x_minus_y_variance=True
        ),
        lambda ours, peer: np.allclose(ours, peer),
    )
