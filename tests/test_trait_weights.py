import json

import numpy as np
import pytest
from click.testing import CliRunner
from made_up_hands import palm, palms, write_manifest

from textons import DataError, ParameterError
from textons.biometrics import Gallery, Matcher, load_matcher
from textons.biometrics.enrolled import fuse, fused_threshold
from textons.cli import main

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

TRAITS = ["left", "right"]


def with_useless_right_hands(people):
    """Every image of a right hand shows another hand."""
    data = palms(people)
    for row in np.flatnonzero(data.traits == "right"):
        data.images[row] = palm(1000 + row, "right", 0)
    return data


@pytest.mark.parametrize(("method", "closed"), [("compcode", False), ("lbp", True)])
def test_leave_one_out_sees_through_a_useless_trait(method, closed):
    # An image that met its own template would make that trait look perfect.
    matcher = Matcher(
        {"left": method, "right": "lbp"}, closed_set=closed, trait_weights="leave-one-out"
    )
    data = with_useless_right_hands(range(12))
    for row in np.flatnonzero(data.traits == "left"):
        data.images[row] = palm(row // 8, "left", row, noise=2.5)
    weights = matcher.fit(data).weights_
    assert weights[0] > 0.5 and weights * 20 == pytest.approx(np.round(weights * 20))


def test_leave_one_out_gives_faultless_traits_equal_weights():
    matcher = Matcher(trait_weights="leave-one-out").fit(palms(range(5), shots=range(2)))
    assert matcher.weights_.tolist() == [0.5, 0.5]


def test_leave_one_out_takes_people_who_lack_a_trait_or_a_second_image():
    data, matcher = palms(range(8)), Matcher("compcode", trait_weights="leave-one-out")
    assert matcher.fit(data[np.r_[4:13, 16:64]]).weights_.tolist() == [0.5, 0.5]
    with pytest.raises(DataError, match="two images of every trait"):
        matcher.fit(palms(range(8), shots=[0]))


@pytest.mark.parametrize("chosen", TRAITS)
def test_weights_of_one_and_zero_reproduce_a_single_trait(chosen, tmp_path):
    weights = {trait: 3 * (trait == chosen) for trait in TRAITS}
    Matcher("compcode", trait_weights=weights).fit(palms(range(8))).save(tmp_path / "matcher")
    gallery = Gallery(tmp_path / "gallery", load_matcher(tmp_path / "matcher"))
    gallery.enrol(palms([100], shots=range(2)))
    images = {trait: palm(100, trait, 5) for trait in TRAITS}
    both = gallery.verify("p100", list(images.values()), TRAITS, 0.05)
    alone = {trait: gallery.verify("p100", [images[trait]], trait, 0.05) for trait in TRAITS}
    expected = alone[chosen].score, alone[chosen].threshold
    assert (both.score, both.threshold) == pytest.approx(expected)
    assert all(each.match for each in alone.values())


@pytest.mark.parametrize("weight", [0.5, 0.8, 0.95])
@pytest.mark.parametrize("shared", [0, 0.5])
@pytest.mark.parametrize("tails", ["uniform", "normal", "exponential"])
def test_the_fused_threshold_keeps_the_rate(weight, shared, tails):
    draws = getattr(np.random.default_rng(0), tails)(size=(3, 200_000))
    scores = draws[:2] + shared * draws[2]
    scores = (scores - scores.mean()) / scores.std()
    matcher = Matcher()
    matcher.traits_, matcher.weights_ = TRAITS, np.array([weight, 1 - weight])
    matcher.correlations_ = np.corrcoef(scores)
    threshold = fused_threshold(matcher, TRAITS, np.quantile(scores, [0.99], axis=1).T, 0.01)
    assert np.mean(fuse(matcher, TRAITS, scores) > threshold) < 0.011


@pytest.mark.parametrize(
    "weights",
    [
        {"left": 1},
        {"left": 1, "rigt": 1},
        {"left": 0, "right": 0},
        {"left": -1, "right": 2},
        "best",
    ],
)
def test_bad_weights_are_refused(weights):
    with pytest.raises(ParameterError, match="weight"):
        Matcher("compcode", trait_weights=weights).fit(palms(range(4)))


def test_the_command_takes_weights(tmp_path):
    manifest = str(write_manifest(tmp_path, palms(range(8))))

    def run(weights):
        options = ["--method", "compcode", "--fuse", "--json", "--trait-weights", weights]
        return CliRunner().invoke(main, ["biometric", "evaluate", manifest, *options])

    for weights, left in (("left=4, right=1", 0.8), ("leave-one-out", 0.5)):
        assert json.loads(run(weights).stdout)["trait_weights"]["left"] == left
    for bad in ("0.8", "left=much,right=1", "left=1,left=2"):
        assert "each trait once" in run(bad).stderr
