import cv2
import numpy as np
import pytest
import skimage.data

from textons import Masked
from textons._copies import find_copies, search
from textons._copies.candidates import similar_rows
from textons._copies.landmarks import at_full_length

GRAVEL, GRASS = skimage.data.gravel(), skimage.data.grass()
PHOTO = GRAVEL[:160, :160]
OTHERS = [photo[top : top + 160, 300:460] for photo in (GRAVEL, GRASS) for top in (0, 160, 320)]


def jpeg(image, quality=75):
    encoded = cv2.imencode(".jpg", np.ascontiguousarray(image), [cv2.IMWRITE_JPEG_QUALITY, quality])
    return cv2.imdecode(encoded[1], cv2.IMREAD_GRAYSCALE)


def turned(image, degrees):
    rows, columns = image.shape
    turn = cv2.getRotationMatrix2D((columns / 2, rows / 2), degrees, 1)
    return cv2.warpAffine(image, turn, (columns, rows))


def noisy(image, rng, deviation=3):
    return np.clip(image + rng.normal(0, deviation, image.shape), 0, 255).astype(np.uint8)


def copies(images, codes=None):
    return find_copies(images, np.zeros(len(images), int) if codes is None else np.array(codes))


def jig(rng, count=6, part=24):
    """A fixed background, with a mark in every second shot."""
    shots = []
    for number in range(2 * count):
        scene = PHOTO.copy()
        if number % 2:
            top, left = rng.integers(40, 100, 2)
            scene[top : top + part, left : left + part] //= 2
        shots.append(noisy(scene, rng))
    return shots, [0, 1] * count


EDITS = {
    "flipped": PHOTO[::-1],
    "quarter-turned": np.rot90(PHOTO),
    "transposed": PHOTO.T,
    "recompressed": jpeg(PHOTO, 40),
    "shrunk": cv2.resize(PHOTO, (70, 70), interpolation=cv2.INTER_AREA),
    "stretched": cv2.resize(PHOTO, (300, 200)),
    "dimmed": PHOTO // 2 + 9,
    "overexposed": cv2.convertScaleAbs(PHOTO, alpha=1.5),
    "turned": turned(PHOTO, 33),
    "turned and flipped": jpeg(turned(PHOTO, 100)[::-1], 90),
    "a part": PHOTO[20:130, 35:150],
    "an enlarged part": cv2.resize(PHOTO[20:130, 35:145], (160, 160)),
    "half shared": GRAVEL[80:240, :160],
    "a quarter shared, at the side": GRAVEL[:160, 120:280],
    "a quarter shared, at the corner": GRAVEL[80:240, 80:240],
    "a flipped and recompressed crop": jpeg(GRAVEL[101:261, 7:167][:, ::-1]),
    "masked": Masked(PHOTO, cv2.circle(np.zeros_like(PHOTO), (80, 80), 60, 1, cv2.FILLED)),
}


@pytest.mark.parametrize("edit", EDITS)
def test_an_edited_copy_is_linked_and_nothing_else(edit):
    found = copies([PHOTO, *OTHERS, EDITS[edit]])
    assert (found.links, found.scenes) == ([(0, 7)], [])
    assert found.sources.tolist() == [*range(7), 0]


def test_the_same_pixels_are_one_original():
    same = [PHOTO.astype(np.uint16) * 257, np.dstack([PHOTO] * 3)]
    found = copies([PHOTO, *same, OTHERS[0], PHOTO.T])
    assert found.originals.tolist() == [0, 0, 0, 3, 4]
    assert found.sources.tolist() == [0, 0, 0, 3, 0]


@pytest.mark.parametrize(("side", "step"), [(48, 32), (64, 48), (240, 180)])
def test_a_sliding_window_is_one_source_and_tiles_are_not(side, step):
    def windows(stride):
        starts = range(0, 512 - side + 1, stride)[:4]
        return [GRAVEL[y : y + side, x : x + side] for y in starts for x in starts]

    assert set(copies(windows(step)).sources) == {0}
    assert copies(windows(side)).links == []


def test_many_variants_of_overlapping_crops_are_all_joined():
    crops = [GRAVEL[top : top + 100, left : left + 100] for top in (0, 60) for left in (0, 60)]
    variants = [np.rot90(each, k) for crop in crops for each in (crop, crop.T) for k in range(4)]
    assert set(copies(variants).sources) == {0}


@pytest.mark.parametrize("deviation", [0, 2, 20])
@pytest.mark.parametrize("period", [7.3, 16, 31.7])
@pytest.mark.parametrize("pattern", ["stripes", "dots", "checks"])
def test_pieces_of_a_regular_pattern_are_not_linked(pattern, period, deviation):
    # With some seeds, two pieces happen to be exact flips of each other.
    rng = np.random.default_rng(1)
    images = []
    for phases in rng.uniform(0, 2 * np.pi, (12, 2, 1, 1)):
        down, across = np.sin(2 * np.pi * np.indices((96, 96)) / period + phases)
        wave = {"stripes": down, "dots": (down + across) / 2, "checks": np.tanh(5 * down * across)}
        images.append(noisy(128 + 80 * wave[pattern], rng, deviation))
    assert copies(images, [0, 1] * 6).links == []


@pytest.mark.parametrize("part", [4, 24])
def test_shots_of_a_fixed_scene_are_not_linked(part):
    found = copies(*jig(np.random.default_rng(0), part=part))
    assert found.links == []
    assert set(range(0, 12, 2)) <= set(found.scenes[0])


def test_a_copy_of_one_shot_of_a_scene_is_linked_to_that_shot():
    shots, codes = jig(np.random.default_rng(0))
    found = copies([*shots, shots[2][::-1], shots[5] / 300], [*codes, 0, 1])
    assert found.links == [(2, 12), (5, 13)]


def test_flat_and_tiny_pictures_are_no_trouble():
    shapes = [(1, 1), (2, 3), (1, 5000), (3000, 4), (8, 8), (50, 50)]
    rng = np.random.default_rng(0)
    images = [*(np.full(shape, 0.3) for shape in shapes), *(rng.random(shape) for shape in shapes)]
    assert copies(images).links == []
    assert copies([images[0]]).sources.tolist() == [0]


def test_the_index_finds_close_rows_among_many():
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(40_000, 24))
    rows[-500:] = rows[:500] + 0.15 * rng.normal(size=(500, 24))
    first, second = similar_rows(at_full_length(rows), 0.95)
    assert set(second - first) == {39_500}
    assert len(first) > 0.95 * 500


def test_comparisons_grow_with_the_images_and_not_with_the_pairs(monkeypatch):
    calls = []
    monkeypatch.setattr(search, "difference", lambda *_: calls.append(1) or np.inf)
    copies(jig(np.random.default_rng(0), count=30)[0])
    assert 0 < len(calls) <= 6 * 60


def test_a_flipped_copy_of_every_shot_joins_its_own_shot():
    shots, codes = jig(np.random.default_rng(0), count=15, part=4)
    found = copies([*shots, *(shot[::-1] for shot in shots)], codes * 2)
    assert found.sources.tolist() == [*range(30)] * 2


def test_an_exact_flip_of_plain_stripes_is_linked():
    stripes = np.tile(0.5 + 0.4 * np.sin(np.arange(90) / 3), (90, 1))
    assert copies([stripes, *OTHERS, stripes.T]).links == [(0, 7)]
