"""Reading and writing images a window at a time."""

import numpy as np
import pytest
import tifffile
from PIL import Image
from readers import read_labels, tiled

from textons import ImageError, Masked, read_image
from textons._io.images import map_files
from textons._io.images.disk_array import DiskArray
from textons._io.images.geometry import Geometry
from textons._io.images.windows import cut_into_tiles, widened

SHAPE = (70, 90)
WHOLE = (slice(0, 70), slice(0, 90))


def noise(*shape, dtype=np.uint8):
    return np.random.default_rng(0).integers(1, 250, shape).astype(dtype)


def assembled(reader):
    pixels = np.zeros_like(reader.read(cut_into_tiles(reader.shape, 999)[0]).pixels)
    for window in cut_into_tiles(reader.shape, 27):
        pixels[window] = reader.read(window).pixels
    return pixels


@pytest.mark.parametrize(
    ("samples", "options"),
    [
        (noise(*SHAPE), {}),
        (noise(*SHAPE), {"tile": (32, 16)}),
        (noise(*SHAPE), {"rowsperstrip": 9, "compression": "lzw", "predictor": True}),
        (noise(*SHAPE), {"photometric": "miniswhite", "bigtiff": True}),
        (noise(*SHAPE), {"colormap": noise(3, 256, dtype=np.uint16) * 257}),
        (noise(*SHAPE) > 99, {}),
        (noise(*SHAPE, dtype=np.uint16) * 99, {"byteorder": ">"}),
        (noise(*SHAPE, dtype=np.int32) * np.arange(90, dtype=np.int32), {}),
        (noise(*SHAPE, dtype=np.float32), {"tile": (16, 16), "compression": "zlib"}),
        (noise(*SHAPE, 3), {"tile": (32, 32), "compression": "jpeg"}),
        (noise(*SHAPE, 4), {"photometric": "rgb"}),
        (noise(3, *SHAPE), {"photometric": "rgb", "planarconfig": "separate"}),
        (noise(3, *SHAPE), {"photometric": "rgb", "planarconfig": "separate", "tile": (16, 16)}),
        *((noise(*SHAPE), {"extratags": [(274, "H", 1, turn, True)]}) for turn in range(2, 9)),
    ],
)
def test_windows_of_a_tiff_make_up_the_whole_picture(tmp_path, samples, options):
    tifffile.imwrite(path := tmp_path / "image.tif", samples, **options)
    np.testing.assert_array_equal(assembled(tiled(path)), read_image(path))


@pytest.mark.parametrize("options", [{}, {"compression": "zlib", "tile": (16, 16)}])
def test_a_cut_or_foreign_tiff_is_named(tmp_path, options):
    tifffile.imwrite(path := tmp_path / "image.tif", noise(*SHAPE), **options)
    for content in (path.read_bytes()[:-500], b"not a picture"):
        path.write_bytes(content)
        with pytest.raises(ImageError, match=r"image\.tif: .*(truncated|not an image)"):
            tiled(path)


def test_first_bytes_and_not_the_suffix_say_what_is_a_tiff(tmp_path):
    levels = np.arange(48, dtype=np.uint8).reshape(6, 8)
    tifffile.imwrite(tmp_path / "scan.img", levels, resolution=(4, 4))
    (tmp_path / "plain.tif").write_bytes(b"P5 8 6 255\n" + levels.tobytes())
    assert Geometry.of(tmp_path / "scan.img").resolution == (4, 4)
    assert tiled(tmp_path / "plain.tif").shape == (6, 8)


def test_a_stated_no_data_value_may_be_blank_or_a_palette_entry(tmp_path):
    entries, window = np.uint8([[0, 1], [2, 1]]), (slice(0, 2), slice(0, 2))
    palette = np.random.default_rng(0).integers(0, 2**16, (3, 256), np.uint16)
    for stated, inside in (("1", entries != 1), ("", entries < 9)):
        tags = [(42113, "s", 0, stated, True)]
        tifffile.imwrite(tmp_path / "map.tif", entries, colormap=palette, extratags=tags)
        assert np.array_equal(tiled(tmp_path / "map.tif").mask(window), inside)


def test_every_kind_of_missing_pixel_is_outside(tmp_path):
    pixels, mask = noise(*SHAPE, dtype=np.float32), np.ones(SHAPE, bool)
    pixels[0], pixels[1], mask[2] = np.nan, -3e38, False
    tifffile.imwrite(path := tmp_path / "a.tif", pixels, extratags=[(42113, "s", 0, "-3e38", True)])
    picture = tiled(Masked(path, mask)).read(WHOLE)
    assert not picture.mask[:3].any() and picture.mask[3:].all()
    assert picture.pixels.min() >= 1
    hidden = np.ma.masked_array(noise(*SHAPE), ~mask)
    np.testing.assert_array_equal(tiled(hidden, no_data=7).mask(WHOLE), mask & (hidden.data != 7))


def test_a_transparent_part_of_a_mask_is_outside_in_any_window():
    mask = np.full((*SHAPE, 2), 255, np.uint8)
    mask[:30, :, 1] = 0
    assert not tiled(Masked(noise(*SHAPE), mask)).mask((slice(0, 9), slice(0, 9))).any()


def test_a_disk_array_behaves_as_an_array():
    values, stored = noise(*SHAPE, 3, dtype=np.uint16), DiskArray.temporary((*SHAPE, 3), np.uint16)
    for window in cut_into_tiles(SHAPE, 32):
        stored[window] = values[window]
    np.testing.assert_array_equal(stored[:, :], values)
    wide, inner = widened((slice(2, 9), slice(80, 88)), 5, SHAPE)
    np.testing.assert_array_equal(stored[wide][inner], values[2:9, 80:88])


@pytest.mark.parametrize("suffix", [".png", ".tif"])
def test_maps_are_written_exactly_in_tiles(tmp_path, monkeypatch, suffix):
    monkeypatch.setattr(map_files, "_TILE_PIXELS", 2000)
    monkeypatch.setattr(map_files, "_STRIP_BYTES", 800)
    path = tmp_path / f"map{suffix}"
    for values in (noise(*SHAPE), noise(*SHAPE, dtype=np.uint16) * 201):
        map_files.write_map(path, values.__getitem__, SHAPE, Geometry())
        np.testing.assert_array_equal(read_labels(path), values)
    map_files.write_map(path, noise(*SHAPE, 3).__getitem__, SHAPE, Geometry())
    with Image.open(path) as image:
        np.testing.assert_array_equal(image, noise(*SHAPE, 3))


def copied(folder, suffix=".tif", **options):
    tifffile.imwrite(source := folder / "image.tif", noise(*SHAPE), **options)
    target = folder / f"map{suffix}"
    map_files.write_map(target, noise(*SHAPE).__getitem__, SHAPE, Geometry.of(source))
    return target


def test_resolution_and_coordinates_are_kept(tmp_path):
    place = [(33550, "d", 3, (10.0, 10.0, 0.0), True), (34737, "s", 0, "WGS 84|", True)]
    options = {"resolution": (2000.5, 400), "resolutionunit": "centimeter", "extratags": place}
    with tifffile.TiffFile(copied(tmp_path, **options)) as tiff:
        page = tiff.pages[0]
        assert (page.resolution, page.resolutionunit) == ((2000.5, 400), 3)
        assert (page.tags[33550].value, page.tags[34737].value) == ((10, 10, 0), "WGS 84|")
    with Image.open(copied(tmp_path, ".png", **options)) as image:
        assert image.info["dpi"] == pytest.approx((2000.5 * 2.54, 400 * 2.54))


def test_the_pixel_sizes_of_microscopes_are_kept(tmp_path):
    options = {"imagej": True, "resolution": (4, 4), "metadata": {"unit": "um"}}
    with tifffile.TiffFile(copied(tmp_path, **options)) as tiff:
        assert (tiff.pages[0].resolution, tiff.imagej_metadata["unit"]) == ((4, 4), "um")
    sizes = {"PhysicalSizeX": 0.5, "PhysicalSizeY": 0.25}
    with tifffile.TiffFile(copied(tmp_path, ome=True, metadata=sizes)) as tiff:
        assert tiff.pages[0].resolution == pytest.approx((20_000, 40_000))
