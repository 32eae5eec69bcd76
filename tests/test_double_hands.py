"""One hand must not pass for two people, in a fit or in a gallery."""

import cv2
import numpy as np
import pytest
from made_up_hands import palm, palms

from textons import DataError
from textons.biometrics import Gallery, Matcher, Samples


@pytest.fixture(scope="module")
def matcher():
    return Matcher().fit(palms(range(8), shots=range(2)))


@pytest.fixture
def gallery(matcher, tmp_path):
    gallery = Gallery(tmp_path / "gallery", matcher)
    gallery.enrol(Samples([palm(100, "left", 0), palm(101, "left", 0)], ["ada", "bo"], "left"))
    return gallery


@pytest.mark.parametrize("degrees", [-35, 30, 90, 180])
def test_a_turned_palm_cannot_be_enrolled_under_a_second_name(gallery, degrees):
    turn = cv2.getRotationMatrix2D((31.5, 31.5), degrees, 1)
    image = cv2.warpAffine(palm(100, "left", 1), turn, (64, 64), borderMode=cv2.BORDER_REFLECT)
    with pytest.raises(DataError, match="ada and eve"):
        gallery.enrol(Samples([image], "eve", "left"))


def test_a_strangers_image_under_an_enrolled_name_is_pointed_out(gallery, recwarn):
    gallery.enrol(Samples([palm(100, "left", 1)], "ada", "left"))
    assert not recwarn
    with pytest.warns(UserWarning, match="do not match the hand.*\n  ada"):
        gallery.enrol(Samples([palm(102, "left", 0)], "ada", "left"))


def test_a_volunteer_under_two_names_is_named():
    shots = [(person, shot) for person in range(10) for shot in range(2)]
    images = [palm(person, "left", shot) for person, shot in [*shots, (3, 2), (3, 3)]]
    names = [*np.repeat(list("abcdefghij"), 2), "twin", "twin"]
    with pytest.raises(DataError, match=r"one name:\n  d and twin$"):
        Matcher().fit(Samples(images, names, "left"))
