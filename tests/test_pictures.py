from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from textons._core.errors import DataError, ImageError
from textons._io.images.picture import Masked, check_images, open_picture
from textons._run.runner import check_readable

RGB = np.random.default_rng(0).integers(0, 256, (40, 48, 3), np.uint8)
GREY = RGB[..., 0].copy()
UNIT = (GREY / 255).astype(np.float32)
DISC = np.hypot(*np.ogrid[-20:20, -24:24]) < 15

SAME_PICTURE = {
    "8-bit": GREY,
    "big-endian 16-bit": (GREY.astype(np.uint16) * 257).astype(">u2"),
    "wide 8-bit": GREY.astype(np.int64),
    "wide 16-bit": GREY.astype(np.int32) * 257,
    "double": GREY / 255,
    "big-endian float": UNIT.astype(">f4"),
    "Fortran": np.asfortranarray(UNIT),
    "sliced": RGB[..., 0],
    "read-only": np.broadcast_to(UNIT, UNIT.shape),
    "one channel": GREY[..., None],
    "RGB": np.dstack([GREY] * 3),
    "RGBA": np.dstack([GREY] * 3 + [GREY | 255]),
}


@pytest.mark.parametrize("array", SAME_PICTURE.values(), ids=SAME_PICTURE)
def test_arrays_of_any_kind_give_the_same_pixels(array):
    picture = open_picture(array)
    assert_array_equal(picture.pixels, UNIT, strict=True)
    assert picture.pixels.flags.c_contiguous and picture.pixels.flags.writeable
    assert picture.mask is None and open_picture(picture) is picture


def test_grey_is_luma():
    assert_allclose(open_picture(RGB).grey, RGB @ [0.299, 0.587, 0.114] / 255, atol=1e-6)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (np.zeros(9), r"shape \(9,\)"),
        (np.zeros((3, 9, 9)), r"shape \(3, 9, 9\)"),
        (np.zeros((0, 9)), "no pixels"),
        (np.zeros((9, 9), complex), "real numbers"),
        (np.full((9, 9), np.nan), "every pixel is NaN"),
        (np.full((9, 9), -1e300), "magnitude 1e"),
        (None, "not a NoneType"),
        (Masked(GREY, DISC[1:]), "48x39, differs from the image's, 48x40"),
        (Masked(GREY, DISC & False), "it is empty"),
        (Masked(GREY, "gone.png"), "mask gone.png: no such file"),
        (Masked(np.where(DISC, np.inf, UNIT), DISC), "every pixel inside the mask"),
    ],
)
def test_unusable_images_are_named(source, message):
    with pytest.raises(ImageError, match=f"^the image: .*{message}"):
        open_picture(source)


def test_a_mask_may_take_any_form(tmp_path):
    white = DISC.astype(np.uint8) * 255
    files = {
        "one.png": white // 255,
        "white.png": white,
        "bits.png": DISC,
        "lossy.jpg": white,
        "layer.png": np.dstack([np.full_like(RGB, 255), white]),
    }
    for name, array in files.items():
        Image.fromarray(array).save(tmp_path / name)
    for mask in (DISC, DISC * 1, DISC * 1.0, white, *(tmp_path / name for name in files)):
        assert_array_equal(open_picture(Masked(GREY, mask)).mask, DISC, strict=True)
    assert open_picture(Masked(GREY, DISC | True)).mask is None


def test_pixels_outside_a_mask_change_nothing():
    expected = open_picture(Masked(GREY, DISC)).pixels
    assert_array_equal(expected[DISC], UNIT[DISC])
    for source in (
        Masked(np.where(DISC, GREY, 0), DISC),
        Masked(np.where(DISC, GREY.astype(np.int32), 10**6), DISC),
        Masked(np.where(DISC, GREY / 255, -1e300), DISC),
        Masked(np.where(DISC[..., None], GREY[..., None], RGB), DISC),
        np.where(DISC, UNIT, np.nan),
        np.where(DISC[..., None], UNIT[..., None], [0, np.inf, 0]),
        np.ma.array(GREY, mask=~DISC),
    ):
        picture = open_picture(source)
        assert_array_equal(picture.pixels, expected, strict=True)
        assert_array_equal(picture.mask, DISC)


def test_the_fill_mirrors_and_then_repeats_the_edge():
    ramp = np.tile(np.arange(9.0), (3, 1))
    picture = open_picture(Masked(ramp, (ramp >= 2) & (ramp <= 4)))
    assert_array_equal(picture.pixels, [[4, 3, 2, 3, 4, 3, 2, 4, 4]] * 3)
    assert_array_equal(ramp[0], range(9))


def test_check_images_takes_any_sequence():
    paths = ["a.png", "b.png"]
    column = np.array(paths)[:, None]
    for images in (paths, tuple(paths), iter(paths), np.array(paths), np.array(paths, "O"), column):
        assert check_images(images) == paths
    for image in (GREY, RGB):
        assert [item.shape for item in check_images(np.stack([image] * 2))] == [image.shape] * 2


def test_check_images_takes_a_series_by_position():
    pandas = pytest.importorskip("pandas")
    assert check_images(pandas.Series(["a.png", "b.png"], index=[7, 0])) == ["a.png", "b.png"]


@pytest.mark.parametrize(
    ("images", "message"),
    [
        ("a.png", r"write \[image\]"),
        (Path("a.png"), r"write \[image\]"),
        (GREY, r"write \[image\]"),
        (RGB, r"write \[image\]"),
        ([], "empty"),
        (np.array([b"BM\0"]), "pass them in a list"),
        ({"a.png"}, "not a set"),
        (["a.png", None], "image 1 is a NoneType"),
    ],
)
def test_check_images_explains_mistakes(images, message):
    with pytest.raises(DataError, match=message):
        check_images(images)


def test_check_readable_names_every_bad_image(tmp_path):
    (tmp_path / "empty.png").touch()
    check_readable([GREY, RGB], 40)
    with pytest.raises(ImageError) as caught:
        check_readable([tmp_path / "empty.png", GREY, GREY[:8], "gone.png"], 32)
    assert str(caught.value).split("\n  ") == [
        "3 of 4 images cannot be used:",
        f"{tmp_path / 'empty.png'}: the file is empty",
        "image 2: 48x8 pixels is too small; this method needs at least 32x32",
        "gone.png: no such file",
    ]
    with pytest.raises(ImageError, match=r"and 20 more$"):
        check_readable([GREY, *["gone.png"] * 120])
    with pytest.raises(ImageError, match=r"^all 9 images .* first, gone\.png: no such file$"):
        check_readable(["gone.png"] * 9)
