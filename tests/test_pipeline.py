import numpy as np
import pytest
import skimage.data
from numpy.testing import assert_allclose

from textons import ImageError, Masked
from textons._core.parallel import run_with
from textons._io.images.picture import open_picture
from textons.descriptors import MR8, DenseSIFT, Patches, SortedRings
from textons.dictionaries import KMeans
from textons.encoders import FisherVector, NearestTexton
from textons.features import Channel, TextonPipeline
from textons.features.views import Swatch, scaled_view, standardised, tiles


def pipeline(training, descriptor, encoder=None, **options):
    channel = Channel("only", descriptor, KMeans(6), encoder or NearestTexton())
    codes = np.unique(training[1], return_inverse=True)[1]
    return TextonPipeline((channel,), n_samples=500, **options).fit(training[0], codes)


@pytest.mark.parametrize("stride", [1, 3])
@pytest.mark.parametrize("descriptor", [MR8(), SortedRings(), DenseSIFT()], ids=str)
def test_tiles_give_the_whole_images_histogram(training, descriptor, stride):
    fitted = pipeline(training, descriptor, stride=stride)
    picture = open_picture(skimage.data.grass()[:350, :341])
    whole = (picture.grey - picture.grey.mean()) / picture.grey.std()
    counts = fitted.codebooks_[0].encoder.accumulate(descriptor.describe(whole, stride).values)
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

        parts = [grid(tile.pixels) for tile in tiles(Swatch(numbers, None), margin, stride, most)]
        assert max(map(len, parts)) <= most
        assert np.array_equal(np.sort(np.concatenate(parts)), grid(numbers))


@pytest.mark.parametrize("shape", [(3000, 4000), (40, 50_000), (700, 700)])
def test_a_large_view_is_sampled_within_its_budget(shape):
    view = scaled_view(Swatch(np.zeros(shape, "f4"), None), 2.0, 10, 400**2)
    assert 0.4 < sum(swatch.pixels.size for swatch in view) / 400**2 < 1.2


def test_views_are_standardised_and_constants_become_zeros(tile):
    (swatch,) = standardised([Swatch(3 * tile + 7, None)])
    assert_allclose(swatch.pixels, tile, atol=1e-5)
    flat = scaled_view(Swatch(np.full((50, 50), 0.3, "f4"), None), 2**0.5, 4, None)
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


@pytest.mark.parametrize("pad", [False, True])
def test_channels_that_share_work_and_a_border_give_what_each_gives_alone(training, pad):
    descriptors = DenseSIFT(True, 3), DenseSIFT(False, 3), DenseSIFT(False, 2), Patches(3)
    channels = [Channel(str(each), each, KMeans(4), FisherVector(1.0)) for each in descriptors]
    fitted = TextonPipeline(tuple(channels), stride=2, pad=pad, n_samples=300)
    fitted.fit(training[0], np.arange(12) // 4)
    picture = open_picture(skimage.data.grass()[:230, :201])
    (whole,) = standardised([Swatch(picture.grey, None)])
    blocks = fitted.extract(picture)
    for descriptor, encoder, block in zip(
        descriptors, [book.encoder for book in fitted.codebooks_], blocks, strict=True
    ):
        values = descriptor.describe(whole.padded(pad * descriptor.margin).pixels, 2).values
        assert_allclose(block, encoder.finish(encoder.accumulate(values)), atol=1e-4)


def test_the_tiles_of_one_picture_add_up_alike_on_any_number_of_threads(training):
    fitted = pipeline(training, Patches(3), FisherVector())
    picture = open_picture(skimage.data.grass()[:300])
    with run_with(jobs=1):
        alone = fitted.extract(picture)
    with run_with(jobs=3):
        assert np.array_equal(fitted.extract(picture), alone)


def test_a_sparse_grid_still_has_small_tiles():
    swatch = Swatch(np.zeros((3000, 4000), "f4"), None)
    assert max(tile.pixels.size for tile in tiles(swatch, 24, 50, 8192)) < 1.1 * 2**20


def test_subclasses_of_built_in_stages_are_obeyed(training):
    class Negative(DenseSIFT):
        def on_grid(self, tile, grid, stride):
            return super().on_grid(-tile, grid, stride)

    class Halved(FisherVector):
        def finish(self, sums):
            return [vector / 2 for vector in super().finish(sums)]

    inverted = [255 - image for image in training[0]], training[1]
    ours = pipeline(inverted, DenseSIFT(), FisherVector(1.0)).extract(open_picture(inverted[0][0]))
    theirs = pipeline(training, Negative(), Halved(1.0)).extract(open_picture(training[0][0]))
    assert_allclose(theirs[0], ours[0] / 2, atol=1e-3)
