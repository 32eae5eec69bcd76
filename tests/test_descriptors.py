import numpy as np
import pytest
from numpy.testing import assert_allclose
from reference import descriptors as reference

from textons import ImageError, ParameterError
from textons._kernels.rings import sorting_network
from textons.descriptors import MR8, DenseSIFT, Patches, RandomProjection, SortedRings, Tone, weber
from textons.descriptors.mr8 import root_filter_set

VARIANTS = ["global", "square", "circular", "radial-diff", "angular-diff"]


def as_grid(descriptor, image):
    rows, columns = (side - 2 * descriptor.margin for side in image.shape[:2])
    return descriptor.describe(image).values.reshape(rows, columns, -1)


def test_weber_gives_unit_vectors_a_known_length_and_keeps_zero():
    values = weber(np.float32([[0.6, 0.8], [0, 0]]))
    assert_allclose(np.linalg.norm(values, axis=1), [3.536117, 0], rtol=1e-6)


def test_root_filters_have_the_published_values():
    filters = root_filter_set()
    assert_allclose(filters.sum(axis=(1, 2)), 0, atol=1e-12)
    assert_allclose(np.abs(filters).sum(axis=(1, 2)), 1)
    found = filters[0, 23, 24], filters[18, 24, 24], filters[37, 24, 24]
    assert_allclose(found, [-0.044225, -0.066490, -0.002257], atol=1e-6)


def test_mr8_equals_direct_convolution(tile):
    assert_allclose(MR8().describe(tile).values, reference.mr8(tile), atol=2e-5)


def test_patches_run_row_by_row(tile):
    values, positions = Patches(5, normalise=False).describe(tile, 3)
    row, column = positions[40]
    assert_allclose(values[40], tile[row - 2 : row + 3, column - 2 : column + 3].ravel())


@pytest.mark.parametrize("length", [*range(1, 34), 48, 168])
def test_sorting_networks_sort(length):
    values = np.random.default_rng(length).random((length, 200))
    expected = np.sort(values, axis=0)
    for pair in sorting_network(length):
        values[pair] = np.sort(values[pair], axis=0)
    assert np.array_equal(values, expected)


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize(("width", "most", "columns"), [(13, None, 83), (7, 16, 12)])
def test_sorted_rings_equal_the_reference(tile, variant, width, most, columns):
    tile = tile[:, :columns]
    found = SortedRings((variant,), width, most, normalise=False).describe(tile).values
    assert_allclose(
        found, reference.sorted_rings(tile.astype(float), variant, width, most), atol=1e-5
    )


@pytest.mark.parametrize("normalise", [False, True])
def test_relative_rings_lose_their_brightness_and_contrast(tile, normalise):
    rings = SortedRings(("radial-diff", "circular"), 7, normalise=normalise, relative=True)
    differences, levels = (reference.sorted_rings(tile.astype(float), v, 7) for v in rings.variants)
    expected = np.hstack([differences, levels - levels.mean(axis=1, keepdims=True)])
    if normalise:
        expected /= np.linalg.norm(expected, axis=1, keepdims=True) + 0.01
    assert_allclose(rings.describe(tile).values, expected, atol=1e-5)
    assert_allclose(rings.describe(tile + 3).values, expected, atol=1e-4)


@pytest.mark.parametrize("oriented", [False, True])
@pytest.mark.parametrize("cell", [3, 4])
def test_dense_sift_equals_the_reference(tile, oriented, cell):
    values, positions = DenseSIFT(oriented, cell).describe(tile, 5)
    gaps = np.abs(values - reference.dense_sift(tile, positions, cell, oriented)).max(axis=1)
    # Two orientations can tie to within rounding.
    assert np.mean(gaps < 1e-3) > (0.98 if oriented else 0.999)


@pytest.mark.parametrize(
    "descriptor",
    [MR8(), DenseSIFT(oriented=True), *(SortedRings((variant,)) for variant in VARIANTS)],
    ids=str,
)
def test_descriptors_commute_with_quarter_turns(tile, descriptor):
    turned = as_grid(descriptor, np.rot90(tile))
    gaps = np.abs(turned - np.rot90(as_grid(descriptor, tile))).max(axis=2)
    assert np.mean(gaps < 1e-3) > 0.999


@pytest.mark.parametrize(
    ("variant", "mirrors", "ignores_offsets"),
    [("circular", True, False), ("radial-diff", True, True), ("angular-diff", False, True)],
)
def test_ring_invariances(tile, variant, mirrors, ignores_offsets):
    rings = SortedRings((variant,))
    plain = as_grid(rings, tile)
    assert np.allclose(as_grid(rings, tile[:, ::-1])[:, ::-1], plain, atol=1e-4) == mirrors
    assert np.allclose(as_grid(rings, tile + 2), plain, atol=1e-4) == ignores_offsets


@pytest.mark.parametrize("stride", [2, 3, 7])
@pytest.mark.parametrize("descriptor", [MR8(), Patches(), SortedRings(), DenseSIFT(True)], ids=str)
def test_a_stride_picks_points_of_the_dense_grid(tile, descriptor, stride):
    values, positions = descriptor.describe(tile, stride)
    rows, columns = (positions - descriptor.margin).T
    assert_allclose(values, as_grid(descriptor, tile)[rows, columns], atol=1e-5)


def test_a_projection_is_seeded_and_a_third_of_the_patch(tile):
    source = SortedRings(("radial-diff",), normalise=False)
    projection = RandomProjection(source).fit(seed=3)
    assert projection.matrix_.shape == (57, 168)
    assert np.array_equal(projection.matrix_, RandomProjection(source).fit(seed=3).matrix_)
    expected = reference.weber(source.describe(tile).values.astype(float) @ projection.matrix_.T)
    assert_allclose(projection.describe(tile).values, expected, atol=1e-4)


def test_tone_sees_no_colour_in_grey(tile):
    values = Tone().describe(np.dstack([tile] * 3)).values
    side = 2 * Tone().margin + 1
    window = tile[:side, :side] * np.sqrt(3)
    assert_allclose(values[0], [window.mean(), 0, 0, window.std(), 0, 0], atol=1e-3)


def test_small_tiles_and_even_widths_are_refused(tile):
    with pytest.raises(ImageError, match="49x49"):
        MR8().describe(tile[:48])
    with pytest.raises(ParameterError, match="odd"):
        Patches(8).describe(tile)
