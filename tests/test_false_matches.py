"""Damage that two images share must not pass for a shared hand."""

import cv2
import numpy as np
import pytest
from click.testing import CliRunner
from made_up_hands import palm, palms, skin
from reference import detail as plain

from textons import DataError, ImageError
from textons._kernels.detail import block_words, part_agreements, strips
from textons.biometrics import Gallery, Matcher, Samples, load_matcher
from textons.biometrics.detail import ALIGNED, UNALIGNED
from textons.cli import main

RATE = 0.03
PEOPLE = range(100, 112)


def as_bytes(pixels):
    return np.clip(pixels, 0, 255).astype(np.uint8)


def noise(seed, levels):
    return np.random.default_rng(seed).normal(0, levels, (64, 64))


def turned(image, degrees, scale=1.0):
    return cv2.warpAffine(image, cv2.getRotationMatrix2D((32, 32), degrees, scale), (64, 64))


DAMAGE = {
    "blur": lambda x: cv2.GaussianBlur(x, (0, 0), 2),
    "noise": lambda x: as_bytes(x + noise(int(x.sum()), 20)),
    "the same noise": lambda x: as_bytes(x + noise(0, 12)),
    "the same smudges": lambda x: as_bytes(x + 18 * skin(0, 64)),
    "dust that moves": lambda x: np.where(
        np.roll(skin(0, 64), x[0, :2] % 4, (0, 1)) > 1.9, x // 8, x
    ),
    "border": lambda x: np.pad(x[5:-5, 5:-5], 5),
    "stamp": lambda x: cv2.putText(x.copy(), "12:30", (2, 60), 0, 0.4, 255),
    "stripes": lambda x: as_bytes(x + 20 * np.sin(np.arange(64) * 1.2)[:, None]),
    "moving shadows": lambda x: (
        x // (1 + ((np.indices(x.shape).sum(0) + x[0, 0]) % 15 < 6).astype(np.uint8))
    ),
    "quarter turn": np.rot90,
}


@pytest.fixture(scope="module")
def matcher():
    return Matcher().fit(palms(range(8), shots=range(2)))


@pytest.fixture(scope="module", params=["default", "compcode", "lbp"])
def any_matcher(request, matcher):
    if request.param == "default":
        return matcher
    return Matcher(request.param).fit(palms(range(8), shots=range(2)))


@pytest.fixture
def gallery(matcher, tmp_path):
    gallery = Gallery(tmp_path / "gallery", matcher)
    gallery.enrol(palms(PEOPLE[:3], ["left"], [0]))
    return gallery


@pytest.mark.parametrize("span", [ALIGNED, UNALIGNED])
def test_the_kernel_agrees_with_plain_loops(span):
    rng = np.random.default_rng(span)
    probe, turns = rng.random((4, 64, 64)) < 0.5, rng.random((2, 4, 64, 64)) < 0.5
    turns[1] = np.roll(probe, (3, -2), (1, 2)) ^ (rng.random(probe.shape) < 0.3)
    places, valid = rng.random((57, 57)) < 0.9, rng.random((2, 8, 8)) < 0.9
    valid[:, :2, :2] = False
    moves = rng.integers(-4, 5, (3, 64, 2)) * np.array([1, 0, 1])[:, None, None]

    def words(bits, step):
        return block_words(np.packbits(bits, -1, "little").view(np.uint64)[..., 0], step)

    blocks = np.array([[words(turn, 8) for turn in turns]])
    laid = strips(words(probe, 1), places, span)
    (found,), (turn,), (shifts,) = part_agreements(
        *laid, blocks, valid[None], moves @ [span, 1], span
    )
    expected = plain.part_agreements(probe, places, turns, valid, moves, span)
    np.testing.assert_allclose(found, expected, rtol=1e-5)
    assert np.isnan(found[0, 0]) and np.nanmedian(found[0]) > 4
    assert turn == 1 and np.median(shifts) == (span // 2 - 3) * span + span // 2 + 2


@pytest.mark.parametrize("kind", DAMAGE)
def test_shared_damage_does_not_raise_the_scores_of_strangers(any_matcher, kind):
    sides = [[DAMAGE[kind](palm(p, trait, 0)) for p in PEOPLE] for trait in ("left", "right")]
    threshold = any_matcher.comparer("").impostors_.threshold(1, RATE)
    assert np.mean(any_matcher.scores(*sides) > threshold) <= RATE


@pytest.mark.parametrize(
    ("grain", "levels", "clear"), [(0.5, 25, 1), (0.8, 20, 1), (1.2, 20, 1), (0.8, 10, 0.5)]
)
def test_dirty_glass_does_not_pass_for_a_shared_hand(matcher, grain, levels, clear):
    dirt = cv2.GaussianBlur(noise(1, 1), (0, 0), grain)
    dirt = dirt * levels / dirt.std() + 128 * (1 - clear)
    sides = [
        [as_bytes(clear * palm(p, trait, 0) + np.roll(dirt, shift, (0, 1))) for p in PEOPLE]
        for trait, shift in (("left", 0), ("right", 2))
    ]
    comparer = matcher.comparer("")
    threshold = comparer.impostors_.threshold(1, RATE)
    assert np.mean(matcher.scores(*sides) > threshold) <= RATE
    # The fine detail alone is taken in.
    parts = (comparer.stack([comparer.template(x, False) for x in side])[-1] for side in sides)
    assert np.mean(comparer.guard_.pairwise(*parts, fine_only=True) > comparer.guard_.level_) > 0.5


def test_a_turned_scaled_or_slightly_spoilt_hand_is_still_found(gallery):
    image = palm(101, "left", 1)
    poses = [turned(image, -15), turned(image, 15), turned(image, 0, 0.9), turned(image, 0, 1.1)]
    spoilt = [cv2.GaussianBlur(image, (0, 0), 1), as_bytes(image + noise(0, 2))]
    for probe in [*poses, *spoilt, palm(101, "left", 0)]:
        assert gallery.identify([probe], "left", 1, RATE).subject == "p101"


def test_a_hand_that_a_rest_holds_still_is_not_taken_for_dust(matcher):
    first, second = (
        [as_bytes(128 + 20 * (skin(p, 64) + 0.3 * skin([p, shot], 64))) for p in PEOPLE]
        for shot in (1, 2)
    )
    threshold = matcher.comparer("").impostors_.threshold(1, RATE)
    assert matcher.scores(first, second).diagonal().min() > threshold


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda x: cv2.GaussianBlur(x, (0, 0), 3), "more blurred"),
        (lambda x: as_bytes(128 + noise(0, 30)), "noisier"),
        (lambda x: x // 5, "darker"),
        (lambda x: np.pad(x[16:-16, 16:-16], 16), "flat black or white"),
    ],
)
def test_an_image_unlike_the_fit_is_refused_with_the_cause(gallery, damage, cause):
    image = damage(palm(100, "left", 1))
    with pytest.raises(ImageError, match=cause):
        gallery.verify("p100", [image], "left", RATE)
    with pytest.raises(ImageError, match=cause):
        gallery.enrol(Samples([palm(7, "left", 0), image], "new", "left"))
    assert "new" not in gallery.subjects()


def test_one_hand_cannot_be_enrolled_under_two_names(gallery, tmp_path):
    with pytest.raises(DataError, match="ada and p101"):
        gallery.enrol(Samples([palm(50, "right", 0), palm(101, "left", 3)], "ada", "right"))
    with pytest.raises(DataError, match="ada and bob"):
        gallery.enrol(Samples([palm(50, "left", 0), palm(50, "left", 1)], ["ada", "bob"], "left"))
    assert gallery.enrol(Samples([palm(101, "left", 3)], "p101", "left")) == 1
    assert len(gallery.subjects()) == 3
    cv2.imwrite(photo := str(tmp_path / "photo.png"), palm(100, "left", 2))
    command = ["biometric", "enrol", str(tmp_path / "gallery"), photo, "--subject", "twin"]
    assert CliRunner().invoke(main, command).exit_code == 1
    assert CliRunner().invoke(main, [*command, "--allow-matches"]).exit_code == 0


def test_a_hand_that_is_enrolled_meanwhile_is_checked_too(gallery, tmp_path, monkeypatch):
    add = gallery._file.add

    def add_second(*arguments):
        Gallery(tmp_path / "gallery").enrol(Samples([palm(50, "left", 0)], "ada", "left"))
        return add(*arguments)

    monkeypatch.setattr(gallery._file, "add", add_second)
    with pytest.raises(DataError, match="ada and bob"):
        gallery.enrol(Samples([palm(50, "left", 1)], "bob", "left"))


def windows(people, shots, reach):
    """Parts of each person's skin that lie `reach` pixels apart."""
    rows = [
        (128 + 20 * skin(p, 200)[:64, shot * reach : shot * reach + 64] + noise([p, shot], 2), p)
        for p in people
        for shot in shots
    ]
    return Samples([as_bytes(image) for image, _ in rows], [person for _, person in rows])


def test_unaligned_skin_gets_the_wider_search(matcher, tmp_path):
    loose = Matcher().fit(windows(range(8), range(2), 18))
    assert (matcher.comparer("").guard_.span, loose.comparer("").guard_.span) == (
        ALIGNED,
        UNALIGNED,
    )
    gallery = Gallery(tmp_path / "gallery", loose)
    gallery.enrol(windows(PEOPLE[:4], [0], 18))
    for person, answer in ((101, "101"), (999, None)):
        assert gallery.identify(windows([person], [1], 18).images, None, 1, 0.11).subject == answer


def test_texture_alone_decides_only_if_it_is_trusted(tmp_path):
    apart = windows(range(8), range(2), 70)
    fitted = Matcher("lbp", settings={"radius": 1}).fit(apart)
    with pytest.raises(DataError, match="--trust-texture"):
        Gallery(tmp_path / "gallery", fitted).enrol(apart[:1])
    fitted.set_params(trust_texture=True).save(tmp_path / "matcher")
    gallery = Gallery(tmp_path / "gallery", tmp_path / "matcher")
    gallery.enrol(apart[:1])
    assert gallery.verify("0", apart.images[:1], None, 0.11).match
    assert load_matcher(tmp_path / "matcher").comparer("").settings_ == {
        "points": "",
        "radius": "1",
    }
