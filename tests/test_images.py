import struct
import subprocess
import sys
import zlib

import cv2
import numpy as np
import pytest
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageOps
from readers import read_labels

from textons._core.errors import ImageError
from textons._io.images import raster
from textons._io.images.picture import read_image

RGB = np.random.default_rng(0).integers(0, 256, (12, 16, 3), np.uint8)
GREY = RGB[..., 0].copy()
DEEP = np.random.default_rng(1).integers(0, 37_531, RGB.shape, np.uint16)


@pytest.fixture
def saved(tmp_path):
    def save(name, content, **options):
        path = tmp_path / name
        if isinstance(content, bytes):
            path.write_bytes(content)
        elif isinstance(content, Image.Image):
            content.save(path, **options)
        elif path.suffix == ".tif":
            tifffile.imwrite(path, content, **options)
        else:
            Image.fromarray(content).save(path, **options)
        return path

    return save


def unit(samples, white=255):
    return (samples / white).astype(np.float32)


def assert_pixels(path, expected):
    pixels = read_image(path)
    assert pixels.flags.c_contiguous and pixels.flags.writeable
    assert_array_equal(pixels, expected, strict=True)


def png_chunk(kind, body):
    return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))


@pytest.mark.parametrize("suffix", ["png", "tif", "bmp", "ppm", "webp", "jp2"])
@pytest.mark.parametrize("samples", [GREY, RGB], ids=["grey", "colour"])
def test_lossless_formats_give_their_values(saved, suffix, samples):
    options = {"lossless": True} if suffix == "webp" else {}
    assert_pixels(saved(f"é [1].{suffix}", Image.fromarray(samples), **options), unit(samples))


def test_every_depth_gives_the_same_bits(saved):
    levels = np.arange(256, dtype=np.uint8).reshape(16, 16)
    for name in ("a.png", "a.tif", "a.pgm"):
        assert_pixels(saved(name, levels.astype(np.uint16) * 257), unit(levels))
    assert_pixels(saved("a.tif", levels / 255), unit(levels))
    assert_pixels(saved("a.pfm", unit(levels)), unit(levels))


def test_deep_colour_keeps_every_level(saved):
    planes = np.moveaxis(DEEP, 2, 0)
    for path in (
        saved("a.png", cv2.imencode(".png", DEEP[..., ::-1])[1].tobytes()),
        saved("a.ppm", b"P6 16 12 65535\n" + DEEP.astype(">u2").tobytes()),
        saved("a.tif", planes, photometric="rgb", planarconfig="separate", byteorder=">"),
        saved("b.tif", DEEP, photometric="minisblack", planarconfig="contig", tile=(16, 16)),
    ):
        assert_pixels(path, unit(DEEP, 65535))


def test_a_file_states_its_own_white(saved):
    assert_pixels(saved("a.pgm", b"P5 2 1 4095\n\0\1\x0f\xff"), unit(np.array([[1, 4095]]), 4095))
    assert_pixels(saved("a.tif", GREY, photometric="miniswhite"), unit(255 - GREY))
    assert_pixels(saved("a.tif", np.int16([[-5, 32767]])), unit(np.array([[-5, 32767]]), 32767))
    assert_pixels(saved("a.tif", np.float32([[-3, 200]])), np.float32([[-3, 200]]))
    for name in ("a.png", "a.pbm", "a.tiff", "a.bmp"):
        assert_pixels(saved(name, GREY > 99), unit(GREY > 99, 1))


@pytest.mark.parametrize(
    ("mode", "suffix"),
    [(mode, suffix) for mode in ("RGB", "RGBA", "LA", "P") for suffix in ("png", "tif")]
    + [("CMYK", "tif"), ("P", "gif"), ("P", "bmp")],
)
def test_grey_in_any_mode_is_grey(saved, mode, suffix):
    assert_pixels(saved(f"a.{suffix}", Image.fromarray(GREY).convert(mode)), unit(GREY))


def test_cmyk_jpeg_shows_its_colour(saved):
    ink = Image.new("CMYK", (16, 16), (255, 0, 102, 51))
    assert_allclose(read_image(saved("a.jpg", ink))[8, 8], [0, 0.8, 0.48], atol=0.01)
    assert_allclose(read_image(saved("a.tif", ink))[8, 8], [0, 0.8, 0.48], atol=0.01)


@pytest.mark.parametrize("options", [{}, {"progressive": True}, {"keep_rgb": True}])
@pytest.mark.parametrize("samples", [GREY, RGB], ids=["grey", "colour"])
def test_a_jpeg_gives_the_same_pixels_with_bytes_after_its_end(saved, samples, options):
    path = saved("a.jpg", samples, **options)
    with Image.open(path) as image:
        expected = unit(np.asarray(image))
    assert_pixels(path, expected)
    assert_pixels(saved("b.jpg", path.read_bytes() + b"trailer"), expected)


def test_a_webp_is_known_to_be_lossy_behind_a_long_profile(saved):
    with pytest.raises(ImageError, match="lossy"):
        read_labels(saved("a.webp", GREY, icc_profile=bytes(5001)))
    exact = saved("a.webp", GREY, icc_profile=b"VP8 ", lossless=True)
    assert_array_equal(read_labels(exact), GREY)


def test_sun_raster_without_a_colour_map(saved):
    header = struct.pack(">8I", 0x59A66A95, 16, 12, 8, GREY.size, 1, 0, 0)
    assert_pixels(saved("a.ras", header + GREY.tobytes()), unit(GREY))


def test_partly_transparent_pixels_keep_their_colours(saved):
    assert_pixels(saved("a.png", np.dstack([RGB, GREY | 1])), unit(RGB))
    premultiplied = np.uint8([[[10, 20, 30, 51]]])
    path = saved("a.tif", premultiplied, photometric="rgb", extrasamples=["assocalpha"])
    assert_pixels(path, unit(np.array([[[50, 100, 150]]])))


@pytest.mark.parametrize("orientation", range(1, 9))
def test_orientation_is_applied(saved, orientation):
    exif = Image.Exif()
    exif[274] = orientation
    for name in ("a.jpg", "a.png"):
        path = saved(name, GREY, exif=exif)
        with Image.open(path) as image:
            shown = np.asarray(ImageOps.exif_transpose(image))
        assert_pixels(path, unit(shown))
    assert_array_equal(read_labels(path), shown)
    assert_pixels(saved("a.tif", GREY, extratags=[(274, "H", 1, orientation)]), unit(shown))


def test_stacks_and_bands_are_refused(saved):
    with pytest.raises(ImageError, match="stack of 5 pages; choose"):
        read_image(saved("a.tif", np.stack([GREY] * 5)))
    with pytest.raises(ImageError, match="2 frames; choose"):
        read_image(saved("a.gif", GREY, save_all=True, append_images=[Image.fromarray(~GREY)]))
    for bands in (2, 4, 5):
        samples = np.dstack([GREY] * bands)
        with pytest.raises(ImageError, match=f"{bands} bands; choose"):
            read_image(saved("a.tif", samples, photometric="minisblack", planarconfig="contig"))


def test_a_thumbnail_is_not_a_page(saved):
    saved("a.tif", GREY[::2, ::2], subfiletype=1, metadata=None)
    assert_pixels(saved("a.tif", GREY, append=True, metadata=None), unit(GREY))


@pytest.mark.parametrize("suffix", ["png", "jpg", "tiff", "bmp", "pgm", "webp", "gif"])
def test_truncated_files_are_named(saved, suffix):
    content = saved(f"whole.{suffix}", np.tile(GREY, (4, 4))).read_bytes()
    for length in (0, 20, len(content) // 2, len(content) - 30):
        with pytest.raises(ImageError, match=rf"cut\.{suffix}: .*(empty|truncated)"):
            read_image(saved(f"cut.{suffix}", content[:length]))


def test_other_failures_are_named(saved, tmp_path):
    for path, cause in (
        (tmp_path / "gone.png", "no such file"),
        (tmp_path, "cannot be opened"),
        (saved("a.png", b"<html>"), "not an image"),
        (saved("a.heic", b"\0\0\0\x18ftypheic"), ".heic images are not supported"),
        (saved("a.nef", GREY, format="TIFF"), ".nef images are not supported"),
    ):
        with pytest.raises(ImageError) as caught:
            read_image(path)
        assert str(caught.value).startswith(f"{path}: {cause}")


def test_the_pixel_limit_is_read_from_the_header(saved, monkeypatch):
    content = saved("a.png", GREY).read_bytes()
    header = png_chunk(b"IHDR", struct.pack(">II", 20_000, 15_000) + content[24:29])
    with pytest.raises(ImageError, match="20000x15000 pixels is over the limit of 250,000,000"):
        read_image(saved("a.png", content[:8] + header + content[33:]))
    monkeypatch.setattr(raster, "MAX_PIXELS", 100)
    with pytest.raises(ImageError, match="over the limit"):
        read_image(saved("cut.tif", saved("a.tif", GREY).read_bytes()[:-50]))


def test_decoders_print_nothing(saved):
    png, jpeg = saved("a.png", RGB).read_bytes(), saved("a.jpg", RGB).read_bytes()
    profile = png_chunk(b"iCCP", b"p\0\0" + zlib.compress(bytes(200)))
    paths = [
        saved("profile.png", png[:33] + profile + png[33:]),
        saved("padded.jpg", jpeg[:-2] + b"abc" * 9 + jpeg[-2:]),
        saved("exif.jpg", RGB, exif=b"Exif\0\0II*\0\x08\0\0\0\x05\0"),
        saved("cut.png", png[:-99]),
        saved("cut.tif", b"II*\0\xff\0\0\0"),
    ]
    script = (
        "import sys, textons._io.images.picture as images\n"
        "for path in sys.argv[1:]:\n"
        "    try: print(len(images.read_image(path)))\n"
        "    except images.ImageError: print('refused')"
    )
    run = subprocess.run([sys.executable, "-c", script, *paths], capture_output=True, text=True)
    assert (run.stdout.split(), run.stderr) == (["12"] * 3 + ["refused"] * 2, "")


def test_labels_are_unscaled(saved):
    labels = np.array([[0, 1, 300]])
    assert_array_equal(read_labels(saved("a.png", labels.astype(np.uint16))), labels)
    assert_array_equal(read_labels(saved("a.tif", labels.astype(np.float32))), labels)
    assert_array_equal(read_labels(saved("a.png", np.dstack([GREY] * 3))), GREY)
    for name in ("a.png", "a.tif"):
        assert_array_equal(read_labels(saved(name, labels > 0)), [[0, 1, 1]])
    with pytest.raises(ImageError, match="whole numbers"):
        read_labels(saved("a.tif", labels / 2))
    with pytest.raises(ImageError, match="lossy"):
        read_labels(saved("a.jpg", GREY))


def test_colours_are_numbered(saved):
    colours = np.uint8([[[255, 0, 0], [0, 0, 0], [0, 0, 255], [255, 0, 0]]])
    assert_array_equal(read_labels(saved("a.png", colours)), [[2, 0, 1, 2]])
    assert_array_equal(read_labels(saved("a.png", colours[:, 2:])), [[1, 2]])
    layer = np.dstack([colours, np.uint8([[255, 255, 255, 0]])])
    assert_array_equal(read_labels(saved("a.png", layer)), [[2, 0, 1, 0]])
