import numpy as np
import pytest
from scipy.stats import norm

from textons.biometrics import equal_error
from textons.biometrics.performance import Trials, performance
from textons.biometrics.thresholds import ImpostorScores


def test_equal_error_of_small_cases():
    assert equal_error([2, 2], [2, 2, 2]) == (0.5, 2)
    assert equal_error([5, 6], [1, 2]) == (0, 5)
    assert equal_error([2, 5, 6, 7], [0, 1, 3, 4]) == (0.25, 4)
    assert equal_error([0], [1]).rate == 1


def test_equal_error_of_normal_scores():
    rng = np.random.default_rng(0)
    found = equal_error(rng.normal(3, 1, 50_000), rng.normal(0, 1, 50_000))
    assert found == pytest.approx((norm.sf(1.5), 1.5), rel=0.03)


def test_ranks_count_ties_against_the_probe_and_skip_the_unenrolled():
    scores = np.array([[3, 1, 0, np.nan], [2, 2, 0, np.nan], [5, 4, 3, np.nan], [1, 1, 1, np.nan]])
    found = performance("", Trials(scores, np.arange(4), np.arange(4), np.array(2.5)))
    assert (found.probes, found.classes, found.cmc) == (3, 3, [1 / 3, 2 / 3, 1])
    assert (found.false_match_rate, found.false_non_match_rate) == (2 / 6, 1 / 3)
    assert (found.det[0], found.det[-1]) == ((1, 0), (0, 1))


def test_intervals_resample_people_and_not_images():
    scores = np.random.default_rng(0).normal(size=(40, 40)) + 2.5 * np.eye(40)
    people = np.arange(40)
    once = performance("", Trials(scores, people, people))
    copied = performance("", Trials(np.tile(scores, (9, 1)), np.tile(people, 9), people))
    assert once.eer_interval[0] < once.eer < once.eer_interval[1]
    assert once.rank1_interval[0] < once.rank1 - 0.1
    assert copied.rank1_interval == pytest.approx(once.rank1_interval)
    assert copied.eer_interval == pytest.approx(once.eer_interval, abs=0.01)


def test_thresholds_follow_the_tail_and_are_cautious_beyond_it():
    scores = np.random.default_rng(0).normal(7, 2, (1, 2000, 100)).astype(np.float32)
    impostors = ImpostorScores().fit(scores, [], 3000)
    assert impostors.smallest_rate == 0.001
    assert impostors.standardise(np.float32(11), 1) == pytest.approx(2, abs=0.02)
    for rate in (0.1, 0.01, 0.001):
        assert impostors.threshold(1, rate) == pytest.approx(norm.isf(rate), abs=0.06)
    assert norm.isf(1e-7) < impostors.threshold(1, 1e-7) < 7


def test_a_threshold_holds_for_the_trait_whose_strangers_score_highest():
    scores = np.random.default_rng(0).normal(size=(1, 2000, 100)).astype(np.float32)
    alike = np.zeros((2000, 100), bool)
    alike[:500] = True
    scores[0][alike] += 2
    impostors = ImpostorScores().fit(scores, [alike], 3000)
    passed = impostors.standardise(scores[0][alike], 1) > impostors.threshold(1, 0.01)
    assert passed.mean() == pytest.approx(0.01, abs=0.001)
