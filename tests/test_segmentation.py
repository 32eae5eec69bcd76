"""Texture maps, from Python and from the command."""

import csv
import tracemalloc

import cv2
import numpy as np
import pytest
import skimage.data
import tifffile
from click.testing import CliRunner
from readers import read_labels, tiled
from reference import segmentation as reference
from scipy.optimize import linear_sum_assignment
from sklearn.metrics import confusion_matrix

from textons import ImageError, Masked, OutputError, ParameterError, TextureClassifier
from textons.cli import main
from textons.segmentation import model_seeds, planes, result, sample, segment
from textons.segmentation.scribbles import Scribbles

SIDE = 256
ROWS, COLUMNS = np.mgrid[:SIDE, :SIDE]
TRUTH = np.where(
    np.hypot(ROWS - 150, COLUMNS - 130) < 64, 3, 1 + (120 + 12 * np.sin(ROWS / 20) < COLUMNS)
)
LINES = (((20, 30), (40, 220)), ((220, 30), (230, 220)), ((100, 140), (160, 160)))


def mosaic(truth):
    """Noise with a grain across, down and in neither direction, all of one mean and contrast."""
    rng, image = np.random.default_rng(0), np.zeros(truth.shape)
    for label, (across, down) in enumerate([(3, 0.6), (0.6, 3), (1, 1)], 1):
        texture = cv2.GaussianBlur(rng.normal(size=truth.shape), (0, 0), across, sigmaY=down)
        image[truth == label] = (texture / texture.std())[truth == label]
    return np.clip(128 + 25 * image, 1, 255).astype(np.uint8)


IMAGE = mosaic(TRUTH)


def painted(background, colours, line=cv2.LINE_8, thickness=3):
    canvas = np.full((SIDE, SIDE, *np.shape(background)), background, np.uint8)
    for ends, colour in zip(LINES, colours, strict=False):
        cv2.line(canvas, *ends, colour, thickness, line)
    return canvas


def accuracy(labels, truth):
    table = confusion_matrix(truth.ravel(), labels.ravel())
    return table[linear_sum_assignment(table, maximize=True)].sum() / truth.size


@pytest.fixture(scope="module")
def found():
    return segment(IMAGE, regions=3)


def test_regions_are_found_whole_and_numbered_by_size(found):
    assert accuracy(found.labels, TRUTH) > 0.97
    assert found.labels.dtype == np.uint8
    assert list(found.areas.values()) == np.bincount(found.labels.ravel())[1:].tolist()
    assert found.fractions[3] == pytest.approx(np.mean(TRUTH == 3), abs=0.02)
    for label in found.names:
        assert cv2.connectedComponents(np.uint8(found.labels == label))[0] == 2


def test_confidence_is_low_where_labels_are_wrong():
    drawn = segment(IMAGE, scribbles=painted(0, (1, 2, 3)))
    right = drawn.labels == TRUTH
    assert drawn.confidence[right].mean() > 0.9 > 0.75 > drawn.confidence[~right].mean()


def test_the_map_ignores_threads_and_the_units_of_brightness(found):
    np.testing.assert_array_equal(segment(IMAGE, regions=3, n_jobs=1).labels, found.labels)
    assert accuracy(segment(IMAGE * 3.0 - 70, regions=3).labels, found.labels) > 0.99


def test_small_grains_get_a_narrow_window(found):
    field = cv2.GaussianBlur(np.random.default_rng(1).normal(size=(SIDE, SIDE)), (0, 0), 10)
    truth = 1 + (field > 0)
    grains = segment(mosaic(truth), regions=2)
    assert grains.window < found.window
    assert accuracy(grains.labels, truth) > 0.88


def test_hue_alone_parts_regions():
    truth = 1 + (TRUTH == 3)
    tints = np.array([[0, 0, 0], [0.1, -0.051, 0], [-0.1, 0.051, 0]])
    image = mosaic(TRUTH * 0 + 3)[..., None] / 255 + tints[truth]
    assert accuracy(segment(image, regions=2).labels, truth) > 0.97


def test_flat_phases_are_told_apart():
    assert accuracy(segment(np.uint8(TRUTH * 60), regions=3).labels, TRUTH) > 0.96


def test_what_is_masked_takes_no_part():
    inside = ROWS + COLUMNS > 120
    first = segment(Masked(IMAGE, inside), regions=3)
    for other in (
        segment(IMAGE * inside, regions=3, no_data=0),
        segment(Masked(np.where(inside, IMAGE, IMAGE.T), inside), regions=3),
    ):
        np.testing.assert_array_equal(other.labels, first.labels)
    np.testing.assert_array_equal(first.labels > 0, inside)
    assert not first.confidence[~inside].any()
    assert sum(first.areas.values()) == inside.sum()
    assert accuracy(first.labels[inside], TRUTH[inside]) > 0.96


def test_scribbled_values_become_the_labels():
    marks = painted(0, (7, 200, 31), thickness=1).astype(np.uint16) * 3
    drawn = segment(IMAGE, scribbles=marks)
    assert np.mean(drawn.labels == np.array([0, 21, 600, 93])[TRUTH]) > 0.97
    np.testing.assert_array_equal(drawn.labels[marks > 0], marks[marks > 0])


@pytest.mark.parametrize("line", [cv2.LINE_8, cv2.LINE_AA])
@pytest.mark.parametrize(
    ("background", "first", "name"),
    [
        ((0, 0, 0), (0, 0, 255), "#0000ff"),
        ((255, 255, 255), (0, 0, 0), "#000000"),
        ((0, 0, 0, 0), (0, 0, 0, 255), "#000000"),
    ],
)
def test_strokes_from_paint_programs(background, first, name, line):
    canvas = painted(background, (first, (0, 200, 0, 255), (255, 0, 0, 255)), line)
    strokes = Scribbles(canvas, (SIDE, SIDE))
    assert (strokes.names, strokes.values) == ([name, "#00c800", "#ff0000"], [1, 2, 3])
    seeds = strokes.read((slice(0, SIDE), slice(0, SIDE)))
    np.testing.assert_array_equal(seeds[seeds > 0], TRUTH[seeds > 0])


def test_a_white_canvas_of_16_bits_is_no_class():
    strokes = painted(255, (0, 100, 200)).astype(np.uint16) * 257
    assert Scribbles(strokes, TRUTH.shape).names == ["0", "25700", "51400"]


def test_a_canvas_of_any_colour_is_no_class_unless_some_pixels_are_unmarked():
    strokes = painted((173, 216, 230), [(255, 0, 0), (0, 255, 0)], thickness=15)
    assert Scribbles(strokes, TRUTH.shape).names == ["#00ff00", "#ff0000"]
    strokes[:5] = 0
    assert Scribbles(strokes, TRUTH.shape).names == ["#00ff00", "#add8e6", "#ff0000"]


def test_a_model_skips_the_windows_whose_mask_is_too_ragged_for_it():
    halves = [mosaic(np.full((64, 64), label)) for label in (1, 3)]
    model = TextureClassifier("lbp").fit(halves, ["grain", "plain"])
    truth, mask = 1 + (COLUMNS > 128), (ROWS > 90) | (ROWS % 3 > 0)
    found = segment(Masked(mosaic(2 * truth - 1), mask), model=model, window=64)
    assert np.mean((found.labels == truth)[mask]) > 0.9


def test_a_large_image_is_classified_closely_only_where_windows_disagree(monkeypatch):
    model = TextureClassifier("lbp").fit([mosaic(np.full((64, 64), n)) for n in (1, 3)], [1, 2])
    truth = 1 + (np.mgrid[:400, :430][1] > 200)
    reader, calls, describe = tiled(mosaic(2 * truth - 1)), [], model.features
    monkeypatch.setattr(model, "features", lambda image: calls.append(1) or describe(image))
    every = model_seeds.ModelSeeds(reader, model, 64).read(np.s_[:, :])
    count = len(calls)
    monkeypatch.setattr(model_seeds, "_MANY_WINDOWS", 10)
    fewer = model_seeds.ModelSeeds(reader, model, 64).read(np.s_[:, :])
    assert len(calls) - count < count / 2
    assert np.mean(fewer == every) > 0.98 and np.array_equal(fewer[fewer > 0], truth[fewer > 0])


def test_colours_may_be_painted_on_a_grey_image():
    strokes = painted((0, 0, 0), ((0, 0, 255), (0, 255, 0), (255, 0, 0)))
    canvas = np.where(strokes.any(axis=2, keepdims=True), strokes, IMAGE[..., None])
    assert Scribbles(canvas, (SIDE, SIDE)).names == ["#0000ff", "#00ff00", "#ff0000"]


@pytest.mark.parametrize("method", ["auto", "lbp"])
def test_a_trained_model_names_the_regions(training, method):
    model = TextureClassifier(method).fit(*training)
    truth = np.where(COLUMNS + ROWS / 4 > 160, 1, 3)[:192]
    brick, gravel = (photo()[-192:, :SIDE] for photo in (skimage.data.brick, skimage.data.gravel))
    known = segment(np.where(truth == 1, brick, gravel), model=model, window=64)
    assert known.names == {1: "brick", 2: "grass", 3: "gravel"}
    assert np.mean(known.labels == truth) > 0.93
    assert segment(brick[:100, :100], model=model).fractions == {1: 1, 2: 0, 3: 0}


def test_tiles_leave_no_seams_and_save_memory(tmp_path, monkeypatch):
    monkeypatch.setattr(sample, "_MOST_TILES", 5)
    truth = np.tile(TRUTH, (5, 5))[:1101, :1203]
    image = mosaic(truth)
    image[:450, :470] = 0
    tifffile.imwrite(path := tmp_path / "large.tif", image, tile=(128, 128), compression="zlib")
    maps, peaks = [], []
    for source, memory in ((image, 1000), (path, 45)):
        tracemalloc.start()
        maps.append(segment(source, regions=3, no_data=0, memory=memory, window=32, n_jobs=1))
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    whole, parts = maps
    assert np.mean(whole.labels != parts.labels) < 1e-5
    np.testing.assert_allclose(whole.confidence, parts.confidence, atol=0.01)
    assert accuracy(parts.labels[image > 0], truth[image > 0]) > 0.95
    assert peaks[1] < 45e6 < peaks[0]


def test_a_rare_scribbled_class_is_in_the_sample_of_a_large_image(monkeypatch):
    monkeypatch.setattr(sample, "_MOST_TILES", 2)
    truth = np.ones((300, 1100), int)
    truth[60:180, 820:960] = 2
    marks = np.zeros_like(truth)
    marks[30, :], marks[120, 850:930] = 1, 2
    assert np.mean(segment(mosaic(truth), scribbles=marks).labels == truth) > 0.99


@pytest.mark.parametrize("shape", [(12, 12), (1, 300), (33, 47), (301, 9)])
def test_any_small_shape_gets_a_map(shape, recwarn):
    labels = segment(np.random.default_rng(0).random(shape), regions=2).labels
    assert labels.shape == shape and set(np.unique(labels)) <= {1, 2}
    assert not [warning for warning in recwarn if warning.category is RuntimeWarning]


@pytest.mark.parametrize(
    ("image", "options", "message"),
    [
        (IMAGE * 0 + 9, {"regions": 2}, "it is flat"),
        (IMAGE * np.nan, {"regions": 2}, "every pixel is NaN"),
        (IMAGE[:6, :6], {"regions": 2}, "too few pixels"),
        (Masked(IMAGE, TRUTH[1:]), {"regions": 2}, "mask: its size, 256x255, differs"),
        (IMAGE, {"scribbles": TRUTH[1:]}, "scribbles: its size, 256x255, differs"),
        (IMAGE, {"scribbles": painted(0, [4])}, "only one class is marked"),
        (IMAGE, {"scribbles": painted(255, [])}, "nothing is marked"),
        (IMAGE, {"scribbles": IMAGE}, "save the strokes alone"),
        (IMAGE, {"scribbles": TRUTH / 2}, "whole numbers"),
        (Masked(IMAGE, TRUTH < 3), {"scribbles": painted(0, (1, 2, 3))}, "class 3 is masked"),
    ],
)
def test_unusable_images_are_explained(image, options, message):
    with pytest.raises(ImageError, match=message):
        segment(image, **options)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"regions": 1},
        {"regions": 2, "scribbles": TRUTH},
        {"regions": 2, "window": 0},
        {"model": 3},
    ],
)
def test_wrong_arguments_are_refused(options):
    with pytest.raises(ParameterError):
        segment(IMAGE, **options)


def test_a_failed_save_leaves_nothing(found, tmp_path, monkeypatch):
    def fail(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(result.Segmentation, "_overlay", fail)
    with pytest.raises(OutputError, match="No space left"):
        found.save(tmp_path / "labels.png", overlay=tmp_path / "overlay.png")
    assert not list(tmp_path.iterdir())


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tifffile.imwrite("image.tif", IMAGE, resolution=(50, 50))
    cv2.imwrite("one.png", painted(0, [1]))
    cv2.imwrite("lossy.jpg", painted(0, [90, 250]))
    return lambda line: CliRunner().invoke(main, ["segment", "image.tif", *line.split()])


def test_the_command_writes_maps_and_prints_areas(run, found):
    done = run("--regions 3 -o labels.tif --overlay overlay.png --confidence sure.png")
    assert done.exit_code == 0, done.output
    rows = list(csv.DictReader(done.stdout.splitlines()))
    assert {int(row["label"]): int(row["pixels"]) for row in rows} == found.areas
    assert sum(float(row["fraction"]) for row in rows) == pytest.approx(1, abs=1e-5)
    with tifffile.TiffFile("labels.tif") as tiff:
        np.testing.assert_array_equal(tiff.asarray(), found.labels)
        assert tiff.pages[0].resolution == (50, 50)
    np.testing.assert_allclose(read_labels("sure.png") / 255, found.confidence, atol=1e-6)
    strongest = cv2.imread("overlay.png").argmax(axis=2)
    assert accuracy(strongest, found.labels) == 1


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("-o out.png", 2, "exactly one of"),
        ("--regions 2 -o out.jpg", 2, "must end in .png or .tif"),
        ("--regions 2 -o out.png --overlay out.png", 2, "file of their own"),
        ("--regions 2 -o image.tif", 1, "one of the inputs"),
        ("--scribbles one.png -o out.png", 1, "one.png: only one class"),
        ("--scribbles lossy.jpg -o out.png", 1, "save the original as PNG"),
        ("--model absent.textons -o out.png", 1, "absent.textons"),
    ],
)
def test_the_command_fails_without_output(run, tmp_path, line, status, message):
    done = run(line)
    assert (done.exit_code, message in done.stderr) == (status, True), done.output
    assert {path.name for path in tmp_path.iterdir()} == {"image.tif", "one.png", "lossy.jpg"}


@pytest.mark.parametrize("seed", range(4))
def test_planes_match_their_plain_versions(seed):
    rng = np.random.default_rng(seed)
    values = rng.random((1, *rng.integers(5, 20, 2)), np.float32)
    inside, sigma, side = rng.random(values.shape[1:]) >= seed / 4, rng.uniform(0.3, 2), 2**seed
    pooled = reference.pooled(values[0], inside, sigma)
    np.testing.assert_allclose(planes.Pool(inside, sigma)(values)[0], pooled, atol=1e-5)
    maxima = reference.by_square(np.max, side, values[0])
    np.testing.assert_array_equal(planes.square_maxima(values[0], side), maxima)
    means = reference.by_square(lambda v, m: v[m].sum() / max(m.sum(), 1), side, values[0], inside)
    np.testing.assert_allclose(planes.square_means(values, inside, side)[0], means, atol=1e-5)
