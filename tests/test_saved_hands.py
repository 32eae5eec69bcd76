"""Matchers and galleries that a release saved keep their answers. Never regenerate them."""

import json
import shutil
from pathlib import Path

import pytest
from numpy.testing import assert_allclose

import textons

SAVED = Path(__file__).parent / "saved" / "format-1"
EXPECTED = json.loads((SAVED / "expected.json").read_text())
HANDS = json.loads((SAVED / "expected-hands.json").read_text())
FROZEN = SAVED / "0.2.0"
FROZEN_HANDS = json.loads((FROZEN / "hands.json").read_text())


def test_a_saved_matcher_and_gallery_score_as_they_did(tmp_path):
    matcher = textons.biometrics.load_matcher(SAVED / "hands.matcher")
    gallery = textons.biometrics.Gallery(shutil.copy(SAVED / "hands.db", tmp_path), matcher)
    found = gallery.identify([SAVED / "images" / "hand.png"], false_match_rate=0.2)
    assert {one.subject: one.score for one in found.candidates} == pytest.approx(
        EXPECTED["gallery"], abs=0.1
    )


def test_a_saved_matcher_alone_scores_as_it_did():
    matcher = textons.biometrics.load_matcher(SAVED / "hands.matcher")
    images = sorted((SAVED / "images").glob("*.png"))
    assert_allclose(matcher.scores(images, images), HANDS["scores"], atol=0.1, rtol=0.005)
    assert matcher.smallest_rate() == HANDS["smallest_rate"]


def test_a_saved_gallery_alone_decides_as_it_did(tmp_path):
    gallery = textons.biometrics.Gallery(shutil.copy(SAVED / "hands.db", tmp_path))
    assert gallery.subjects() == HANDS["subjects"]
    for case in HANDS["verifications"]:
        found = gallery.verify(case["subject"], [SAVED / "images" / "hand.png"], None, case["rate"])
        assert found.match == case["match"]
        assert found.threshold == pytest.approx(case["threshold"], abs=1e-3)


@pytest.mark.parametrize("method", FROZEN_HANDS)
def test_a_frozen_matcher_and_gallery_give_their_stored_outputs(method, tmp_path):
    stored, images = FROZEN_HANDS[method], sorted(FROZEN.glob("images/palm-*"))
    matcher = textons.biometrics.load_matcher(FROZEN / f"{method}.matcher")
    assert_allclose(matcher.scores(images, images), stored["scores"], atol=0.1, rtol=0.005)
    gallery = textons.biometrics.Gallery(shutil.copy(FROZEN / f"{method}.db", tmp_path), matcher)
    assert gallery.subjects() == stored["subjects"]
    for image, search in zip(images, stored["searches"], strict=True):
        found = gallery.identify([image], "left", false_match_rate=0.2).candidates
        assert [[one.subject, one.match] for one in found] == [row[:2] for row in search]
        assert_allclose(
            [[one.score, one.threshold] for one in found], [row[2:] for row in search], atol=0.1
        )
