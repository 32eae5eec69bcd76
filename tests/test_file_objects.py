"""Bytes and binary file objects give what the same file's path gives."""

import io
import os
import pickle
import zipfile

import numpy as np
import pytest
import tifffile
from numpy.testing import assert_array_equal
from PIL import Image
from scipy.ndimage import gaussian_filter

import textons
from textons import DataError, ImageError, Masked, read_image

RNG = np.random.default_rng(0)
HALVES = [gaussian_filter(RNG.random((96, 48)), sigma) for sigma in (0.5, 2)]
GREY = np.uint8(255 * np.hstack(HALVES))
MASK = np.indices(GREY.shape)[0] >= 10


def encoded(array, kind="png"):
    Image.fromarray(array).save(file := io.BytesIO(), kind)
    return file.getvalue()


def written(content):
    """A file object that stands at its end, as one does after an image is saved into it."""
    (file := io.BytesIO()).write(content)
    return file


def zipped(content):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("member", content)
    return zipfile.ZipFile(file).open("member")


FORMS = [bytes, bytearray, memoryview, written, zipped]


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("kind", ["png", "jpeg", "tiff", "bmp"])
def test_any_form_gives_the_pixels_of_the_path_twice(tmp_path, kind, form):
    (path := tmp_path / "image").write_bytes(encoded(GREY, kind))
    source = form(path.read_bytes())
    assert_array_equal(read_image(source), read_image(path))
    masked = Masked(source, form(encoded(MASK)))
    assert_array_equal(read_image(masked), read_image(Masked(path, MASK)))


def test_a_pipe_is_read_once_and_kept():
    reading, writing = os.pipe()
    os.write(writing, encoded(GREY[:20]))
    os.close(writing)
    with os.fdopen(reading, "rb") as pipe:
        image = Masked(pipe, MASK[:20])
    for each in (image, pickle.loads(pickle.dumps(image))):
        assert_array_equal(read_image(each), read_image(Masked(GREY[:20], MASK[:20])))


@pytest.mark.parametrize("form", FORMS)
def test_estimators_take_them(form):
    arrays, labels = [GREY[:48, :48], GREY[48:, :48], GREY[:48, 48:], GREY[48:, 48:]], [0, 0, 1, 1]
    files = [form(encoded(array)) for array in arrays]
    expected = textons.TextureClassifier("lbp").fit(arrays, labels).predict_proba(arrays)
    model = textons.TextureClassifier("lbp").fit(files, labels)
    assert_array_equal(model.predict_proba(files), expected)
    with pytest.raises(DataError, match=r"write \[image\]"):
        model.predict(files[0])


def test_a_data_frame_may_hold_them():
    pandas = pytest.importorskip("pandas")
    table = pandas.DataFrame({"path": [encoded(GREY)] * 2, "mask": [encoded(MASK), None]})
    features = textons.TextureFeatures("glcm")
    expected = features.fit_transform([Masked(GREY, MASK), GREY])
    assert_array_equal(features.transform(table), expected)


@pytest.mark.parametrize("options", [{}, {"compression": "zlib"}])
def test_segment_takes_them_and_keeps_the_resolution(tmp_path, options):
    tifffile.imwrite(file := io.BytesIO(), GREY, resolution=(50, 50), **options)
    marks = np.zeros_like(GREY)
    marks[20:90, 20], marks[20:90, 76] = 1, 2
    found = textons.segment(Masked(file, encoded(MASK)), scribbles=written(encoded(marks)))
    assert_array_equal(found.labels, textons.segment(Masked(GREY, MASK), scribbles=marks).labels)
    found.save(tmp_path / "map.tif")
    with tifffile.TiffFile(tmp_path / "map.tif") as tiff:
        assert tiff.pages[0].resolution == (50, 50)


def test_mistakes_are_explained(tmp_path):
    (path := tmp_path / "cut.png").write_bytes(encoded(GREY)[:99])
    with path.open("rb") as file, pytest.raises(ImageError, match=r"cut\.png: .*truncated"):
        read_image(file)
    with path.open(encoding="latin-1") as text:
        for wrong in (file, text):
            with pytest.raises(ImageError, match=r"cut\.png .*open for reading in binary mode"):
                read_image(wrong)
    for content, cause in ((b"", "the file is empty"), (b"a.png", "not an image")):
        with pytest.raises(ImageError, match=f"^the image: {cause}"):
            read_image(content)
