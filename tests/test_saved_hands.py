"""Matchers and galleries that a release saved keep their scores. Never regenerate them."""

import copy
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from made_up_hands import palm
from numpy.testing import assert_allclose

import textons
from textons._store.gallery_file import Record
from textons.biometrics.enrolled import Enrolled
from textons.biometrics.recipes import make_cue

SAVED = Path(__file__).parent / "saved" / "format-1"
EXPECTED = json.loads((SAVED / "expected.json").read_text())
HANDS = json.loads((SAVED / "expected-hands.json").read_text())
FROZEN = SAVED / "0.2.0"
PALMS = sorted(FROZEN.glob("images/palm-*"))
FROZEN_HANDS = json.loads((FROZEN / "hands.json").read_text())


def test_a_saved_matcher_alone_scores_as_it_did():
    matcher = textons.biometrics.load_matcher(SAVED / "hands.matcher")
    images = sorted((SAVED / "images").glob("*.png"))
    assert_allclose(matcher.scores(images, images), HANDS["scores"], atol=0.1, rtol=0.005)
    assert matcher.smallest_rate() == HANDS["smallest_rate"]


def test_a_saved_gallery_keeps_its_scores_and_thresholds_but_no_longer_matches_a_stranger(tmp_path):
    gallery = textons.biometrics.Gallery(shutil.copy(SAVED / "hands.db", tmp_path))
    assert gallery.subjects() == HANDS["subjects"]
    image = SAVED / "images" / "hand.png"
    assert unguarded(gallery, image, None) == {
        subject: pytest.approx(score, abs=0.1) for subject, score in EXPECTED["gallery"].items()
    }
    for case in HANDS["verifications"]:
        found = gallery.verify(case["subject"], [image], None, case["rate"])
        assert found.match == (
            case["subject"] == max(EXPECTED["gallery"], key=EXPECTED["gallery"].get)
        )
        assert found.threshold == pytest.approx(case["threshold"], abs=1e-3)


def unguarded(gallery, image, trait):
    """Each subject's score by the cues alone, as the release gave it."""
    matcher = copy.deepcopy(gallery.matcher)
    (comparer,) = matcher.comparers_
    comparer.guard_ = None
    enrolled = Enrolled(matcher, *zip(*gallery._file.records(), strict=True))
    scores = enrolled.trait_scores(trait or "", comparer.stack([comparer.template(image)]))
    return dict(zip(enrolled.subjects.tolist(), scores[0], strict=True))


def frozen_gallery(method, folder):
    matcher = textons.biometrics.load_matcher(FROZEN / f"{method}.matcher")
    return textons.biometrics.Gallery(shutil.copy(FROZEN / f"{method}.db", folder), matcher)


@pytest.mark.parametrize("method", FROZEN_HANDS)
def test_a_frozen_matcher_and_gallery_give_their_stored_scores(method, tmp_path):
    stored, gallery = FROZEN_HANDS[method], frozen_gallery(method, tmp_path)
    assert_allclose(gallery.matcher.scores(PALMS, PALMS), stored["scores"], atol=0.1, rtol=0.005)
    assert gallery.subjects() == stored["subjects"]
    for image, search in zip(PALMS, stored["searches"], strict=True):
        expected = {subject: score for subject, _, score, _ in search}
        assert unguarded(gallery, image, "left") == pytest.approx(expected, abs=0.1)
    fresh = make_cue(method, None, {})[1]
    assert gallery.matcher.comparer("left").settings_ == fresh


@pytest.mark.parametrize("method", ["default", "compcode"])
def test_frozen_codes_still_decide_and_are_guarded(method, tmp_path):
    gallery = frozen_gallery(method, tmp_path)
    for image, search in zip(PALMS, FROZEN_HANDS[method]["searches"], strict=True):
        found = gallery.identify([image], "left", false_match_rate=0.2).candidates
        assert {one.subject: one.match for one in found} == {row[0]: row[1] for row in search}
        assert_allclose([one.threshold for one in found], [row[3] for row in search], atol=0.1)

    def framed(person):
        return np.pad(palm(person, "left", 0)[8:-8, 8:-8], 8)

    # As the release enrolled it.
    (template,) = gallery.matcher.templates([framed(200)], ["left"], checked=False)
    gallery._file.add([Record("framed", "left", template)], b"", lambda stored: None)
    for person in range(201, 205):
        decision = gallery.verify("framed", [framed(person)], "left", 0.1)
        assert not decision.match
        assert unguarded(gallery, framed(person), "left")["framed"] > decision.threshold


def test_a_frozen_texture_gallery_refuses_to_decide_but_still_erases(tmp_path):
    gallery = frozen_gallery("lbp", tmp_path)
    with pytest.raises(textons.DataError, match="Fit a new one"):
        gallery.identify(PALMS[:1], "left", false_match_rate=0.2)
    assert gallery.remove("p100") == 4
