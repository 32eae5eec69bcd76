"""One rule for the pixels that are missing, and masks that mean their stored values."""

import numpy as np
import pytest
import skimage.data
import tifffile
from conftest import crops
from numpy.testing import assert_array_equal
from PIL import Image
from readers import read_labels, tiled
from scipy.ndimage import gaussian_filter

import textons
from textons import DataError, ImageError, Masked, read_image
from textons._io.images.geometry import Geometry
from textons._io.images.map_files import write_map
from textons._io.images.picture import check_images, open_picture
from textons._io.images.regions import holds_regions
from textons._io.images.windows import cut_into_tiles
from textons.segmentation.scribbles import Scribbles

GREY = np.random.default_rng(0).integers(1, 250, (64, 80), np.uint8)
RGB = np.dstack([GREY, GREY[::-1], GREY[:, ::-1]])
INSIDE = np.zeros(GREY.shape, bool)
INSIDE[13:51, 19:61] = True
WHITE = INSIDE.astype(np.uint8) * 255
CUT = GREY * INSIDE
LABELS = np.where(INSIDE, np.where(np.arange(80) < 40, 5, 15), 0).astype(np.uint8)
LOWEST = np.finfo(np.float32).min


def pillow(array, suffix="png", palette=None, **options):
    def write(folder):
        image = Image.fromarray(array)
        if palette is not None:
            image.putpalette(np.resize(np.uint8(palette), 768).tobytes())
        image.save(path := folder / f"image.{suffix}", **options)
        return path

    return write


def tiff(array, no_data=None, **options):
    def write(folder):
        tags = [] if no_data is None else [(42113, "s", 0, no_data, True)]
        tifffile.imwrite(path := folder / "image.tif", array, extratags=tags, **options)
        return path

    return write


def floats(fill, stated, dtype=np.float32):
    return tiff(np.where(INSIDE, GREY, np.float64(fill)).astype(dtype), stated)


def internal_mask(folder):
    with tifffile.TiffWriter(path := folder / "image.tif") as file:
        options = {"tile": (16, 16), "compression": "zlib", "metadata": None}
        file.write(RGB, **options)
        file.write(RGB[::2, ::2], subfiletype=1, **options)
        file.write(INSIDE[::2, ::2], subfiletype=5, photometric="mask", **options)
        file.write(INSIDE, subfiletype=4, photometric="mask", **options)
    return path


RAMP = np.arange(256).repeat(3)
MISSING = {
    "RGBA": pillow(np.dstack([RGB, WHITE])),
    "grey and alpha": pillow(np.dstack([CUT, WHITE])),
    "hazy alpha": pillow(np.dstack([RGB, np.where(INSIDE, 250, GREY % 9).astype(np.uint8)])),
    "faint alpha": pillow(np.dstack([RGB, WHITE // 4])),
    "grey tRNS": pillow(CUT, transparency=0),
    "16-bit tRNS": pillow(CUT.astype(np.uint16) * 257, transparency=0),
    "colour tRNS": pillow(RGB * INSIDE[..., None], transparency=(0, 0, 0)),
    "palette alpha": pillow(CUT, palette=RAMP[::-1], transparency=0),
    "GIF": pillow(CUT, "gif", transparency=0, optimize=False),
    "WebP": pillow(np.dstack([RGB, WHITE]), "webp"),
    "TIFF alpha": tiff(np.dstack([RGB, WHITE]), photometric="rgb", tile=(16, 16)),
    "array": lambda _: np.dstack([RGB, WHITE]),
    "float array": lambda _: np.dstack([GREY / 255, INSIDE]),
    "masked array": lambda _: np.ma.array(GREY, mask=~INSIDE),
    "-9999": floats(-9999, "-9999"),
    "decimal comma": floats(-9999.9, "-9999,9"),
    "float minimum": floats(LOWEST, "-3.4028234663852886e+38"),
    "rounded minimum": floats(LOWEST, "-3.40282e+38"),
    "minimum rounded up": floats(LOWEST, "-3.403e+38"),
    "double minimum": floats(np.finfo(float).min, "-1.79769e+308", float),
    "NaN": floats(np.nan, "nan"),
    "NaN on Windows": floats(np.nan, "1.#QNAN"),
    "integer": floats(-32768, "-32768", np.int16),
    "zero": tiff(RGB * INSIDE[..., None] * np.uint8([1, 1, 0]), "0"),
    "one band": tiff(np.dstack([GREY, GREY, np.where(INSIDE, GREY, -99.0)]), "-99", photometric=2),
    "palette entry": tiff(CUT, "0", colormap=np.uint16([np.arange(256) // 9 * 257] * 3)),
    "internal mask": internal_mask,
}


def mask_in_tiles(source):
    reader = tiled(source)
    inside = np.zeros(reader.shape, bool)
    for window in cut_into_tiles(reader.shape, 11):
        inside[window] = reader.mask(window)
    return inside


@pytest.mark.parametrize("make", MISSING.values(), ids=MISSING)
def test_missing_pixels_are_masked_whole_and_in_windows(tmp_path, make):
    source, top = make(tmp_path), np.indices(GREY.shape)[0] < 30
    for image, expected in ((source, INSIDE), (Masked(source, top), INSIDE & top)):
        assert_array_equal(open_picture(image).mask, expected)
        assert_array_equal(mask_in_tiles(image), expected)


def test_a_cut_out_has_the_features_of_the_masked_picture(tmp_path):
    path = MISSING["grey and alpha"](tmp_path)
    images = [Masked(GREY, INSIDE), path, read_image(path), CUT]
    rows = textons.TextureFeatures("glcm").fit_transform(images)
    assert [np.array_equal(row, rows[0]) for row in rows] == [True, True, True, False]


def test_segment_leaves_transparent_pixels_out():
    rng = np.random.default_rng(0)
    halves = [gaussian_filter(rng.random((160, 80)), sigma) for sigma in (0.5, 2)]
    opaque = np.indices((160, 160))[0] >= 30
    labels = textons.segment(np.dstack([np.hstack(halves), opaque]), regions=2, n_jobs=1).labels
    assert_array_equal(labels > 0, opaque)


def test_alpha_that_is_no_outline_hides_nothing():
    for alpha in (np.zeros_like(GREY), np.full_like(GREY, 40), GREY):
        assert open_picture(np.dstack([RGB, alpha])).mask is None
    for read in (open_picture, lambda image: textons.segment(image, regions=2)):
        with pytest.raises(ImageError, match=r"every pixel is .*transparent"):
            read(np.zeros((9, 9, 4), np.uint8))


def test_tiles_left_out_of_a_sparse_file_are_missing(tmp_path):
    tiles = iter([np.ones((16, 16), np.float32), None])
    path = tiff(tiles, "-3.403e+38", shape=(16, 32), dtype="f4", tile=(16, 16))(tmp_path)
    for inside in (open_picture(path).mask, mask_in_tiles(path)):
        assert_array_equal(inside, np.indices((16, 32))[1] < 16)


WHITE_THEN_RED = [255, 255, 255, 200, 0, 0]
ONES = INSIDE.astype(np.uint8)
MASKS = {
    **{kind: pillow(ONES, kind, WHITE_THEN_RED) for kind in ("png", "gif", "bmp", "tif")},
    "black palette": pillow(ONES, palette=[0]),
    "inverting table": pillow(WHITE, palette=RAMP[::-1]),
    "min-is-white": tiff(WHITE, photometric="miniswhite"),
    "min-is-white bits": tiff(INSIDE, photometric="miniswhite"),
    "no-data": tiff(np.where(INSIDE, 1, 255).astype(np.uint8), "255"),
    "irreversible jp2": pillow(WHITE, "jp2", irreversible=True, quality_layers=[12]),
    "shortened jp2": pillow(WHITE, "jp2", quality_layers=[12]),
    "WebP in TIFF": tiff(
        np.dstack([WHITE] * 3), compression="webp", compressionargs={"level": 60, "lossless": False}
    ),
    "jp2 in TIFF": tiff(WHITE, compression="jpeg2000", compressionargs={"level": 40}),
}


@pytest.mark.parametrize("make", MASKS.values(), ids=MASKS)
def test_a_mask_means_its_stored_values(tmp_path, make):
    image = Masked(GREY, make(tmp_path))
    assert_array_equal(open_picture(image).mask, INSIDE)
    assert_array_equal(mask_in_tiles(image), INSIDE)
    assert not holds_regions(image.mask)


def ascii_pgm(folder):
    text = "P2 80 64 15\n# labels\n" + " ".join(map(str, LABELS.ravel()))
    (path := folder / "labels.pgm").write_text(text)
    return path


LABEL_IMAGES = {
    **{
        kind: pillow(LABELS, kind, RGB[0].ravel() * (np.arange(240) > 2)) for kind in ("png", "tif")
    },
    "black palette": pillow(LABELS, palette=[0]),
    "min-is-white": tiff(LABELS, photometric="miniswhite"),
    "no-data": tiff(np.where(INSIDE, LABELS, -9999.0), "-9999"),
    "ASCII": ascii_pgm,
    "lossless jp2": pillow(LABELS, "jp2"),
    "lossless WebP in TIFF": tiff(np.dstack([LABELS] * 3), compression="webp"),
}


@pytest.mark.parametrize("make", LABEL_IMAGES.values(), ids=LABEL_IMAGES)
def test_labels_and_scribbles_keep_their_stored_values(tmp_path, make):
    path = make(tmp_path)
    assert_array_equal(read_labels(path), LABELS)
    assert_array_equal(open_picture(Masked(GREY, path)).mask, INSIDE)
    assert Scribbles(path, LABELS.shape).values == [5, 15]


def test_a_stroke_may_have_the_first_colour_of_a_palette(tmp_path):
    indices = np.where(INSIDE, LABELS // 15, 2).astype(np.uint8)
    path = pillow(indices, palette=[255, 0, 0, 0, 0, 255, 255, 255, 255])(tmp_path)
    assert Scribbles(path, LABELS.shape).names == ["#0000ff", "#ff0000"]


def test_an_ascii_picture_has_its_own_white(tmp_path):
    assert_array_equal(read_image(ascii_pgm(tmp_path)), LABELS / np.float32(15))


@pytest.mark.parametrize("options", [{}, {"imagej": True}])
def test_a_stack_behind_one_page_is_a_stack(tmp_path, options):
    path = tiff(np.stack([GREY] * 5), truncate=True, **options)(tmp_path)
    for read in (read_image, tiled):
        with pytest.raises(ImageError, match="stack of 5 pages"):
            read(path)


@pytest.mark.parametrize("palette", [None, RAMP])
def test_exif_may_follow_the_pixels_of_a_png(tmp_path, palette):
    exif = Image.Exif()
    exif[274] = 6
    content = (path := pillow(GREY, palette=palette, exif=exif)(tmp_path)).read_bytes()
    start = content.index(b"eXIf") - 4
    end = start + 12 + int.from_bytes(content[start : start + 4])
    path.write_bytes(content[:start] + content[end:-12] + content[start:end] + content[-12:])
    assert_array_equal(read_labels(path), np.rot90(GREY, -1))


@pytest.mark.parametrize("encoding", ["utf-8", "latin-1"])
def test_a_citation_is_copied_byte_for_byte(tmp_path, encoding):
    citation = " Réseau géodésique|".encode(encoding)
    tifffile.imwrite(path := tmp_path / "a.tif", GREY, extratags=[(34737, "s", 0, citation, True)])
    write_map(target := tmp_path / "map.tif", GREY.__getitem__, GREY.shape, Geometry.of(path))
    assert citation + b"\0" in target.read_bytes()


def test_an_array_that_may_have_its_channels_first_is_named():
    with pytest.raises(DataError, match="3 grey images or one with its channels first"):
        check_images(np.moveaxis(skimage.data.astronaut()[:64, :64], 2, 0))
    assert len(check_images(np.array(crops(1)[0]))) == 3
