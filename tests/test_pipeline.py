import numpy as np
import pytest
import skimage.data
from numpy.testing import assert_allclose

from textons import ImageError, Masked
from textons.descriptors import MR8, DenseSIFT, Patches, SortedRings
from textons.dictionaries import KMeans
from textons.encoders import NearestTexton
from textons.features import Channel, TextonPipeline
from textons.features.views import Region, scaled_view, standardised, tiles
from textons.io.picture import open_picture


def pipeline(training, descriptor, **options):
    channel = Channel("only", descriptor, KMeans(6), NearestTexton())
    codes = np.unique(training[1], return_inverse=True)[1]
    return TextonPipeline((channel,), n_samples=500, **options).fit(training[0], codes)


@pytest.mark.parametrize("stride", [1, 3])
@pytest.mark.parametrize("descriptor", [MR8(), SortedRings(), DenseSIFT()], ids=str)
def test_tiles_give_the_whole_images_histogram(training, descriptor, stride):
    fitted = pipeline(training, descriptor, stride=stride)
    picture = open_picture(skimage.data.grass()[:350, :341])
    whole = (picture.grey - picture.grey.mean()) / picture.grey.std()
    counts = fitted.encoders_[0].accumulate(descriptor.describe(whole, stride).values)
    assert_allclose(fitted.extract(picture)[0][0], counts / counts.sum(), atol=2e-4)


def test_tiles_cover_each_grid_point_once_within_their_budget():
    rng = np.random.default_rng(0)
    for _ in range(100):
        margin, stride, most = rng.integers([0, 1, 1], [9, 6, 900])
        shape = rng.integers(2 * margin + 1, 120, 2)
        numbers = np.arange(shape.prod()).reshape(shape)

        def grid(pixels, margin=margin, stride=stride):
            rows, columns = np.array(pixels.shape) - margin
            return pixels[margin:rows:stride, margin:columns:stride].ravel()

        parts = [grid(tile.pixels) for tile in tiles(Region(numbers, None), margin, stride, most)]
        assert max(map(len, parts)) <= most
        assert np.array_equal(np.sort(np.concatenate(parts)), grid(numbers))


@pytest.mark.parametrize("shape", [(3000, 4000), (40, 50_000), (700, 700)])
def test_a_large_view_is_sampled_within_its_budget(shape):
    view = scaled_view(Region(np.zeros(shape, "f4"), None), 2.0, 10, 400**2)
    assert 0.4 < sum(region.pixels.size for region in view) / 400**2 < 1.2


def test_views_are_standardised_and_constants_become_zeros(tile):
    (region,) = standardised([Region(3 * tile + 7, None)])
    assert_allclose(region.pixels, tile, atol=1e-5)
    flat = scaled_view(Region(np.full((50, 50), 0.3, "f4"), None), 2**0.5, 4, None)
    assert not standardised(flat)[0].pixels.any()


def test_views_too_small_are_dropped_and_images_too_small_refused(training):
    fitted = pipeline(training, Patches(9), scales=(1, 0.5, 0.25))
    assert [len(fitted.extract(open_picture(np.eye(side)))[0]) for side in (9, 20, 40)] == [1, 2, 3]
    with pytest.raises(ImageError, match="at least 9x9"):
        fitted.extract(open_picture(np.eye(8)))


def test_a_mask_between_the_grids_rows_is_still_described(training):
    fitted = pipeline(training, Patches(3), stride=16)
    mask = np.zeros((64, 64), bool)
    mask[[1, 5], [5, 1]] = mask[30, 30] = True
    assert fitted.extract(open_picture(Masked(training[0][0], mask)))[0].sum() == pytest.approx(1)
