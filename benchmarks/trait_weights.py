"""Measure fusion under several weights: python benchmarks/trait_weights.py MANIFEST METHOD...

MANIFEST lists cropped palms of two traits and two sessions. Half of the people are fitted on. The
others enrol one image of each hand, and probe with those of the second session.
"""

import sys

import numpy as np

from textons.biometrics import Matcher
from textons.biometrics.evaluation import acquired, first_visit, half_of_the_people
from textons.biometrics.experiments import Experiments
from textons.biometrics.performance import performance
from textons.biometrics.samples import as_samples

RATE = 0.001


def measure(samples, method):
    fitting = half_of_the_people(samples, 0)
    matcher = Matcher(method, trait_weights="leave-one-out", n_jobs=1).fit(samples[fitting])
    tested, templates, _ = acquired(samples[~fitting], matcher)
    enrolled = np.isin(np.arange(len(tested)), np.unique(tested.numbers().hands, True)[1])
    experiments = Experiments(matcher, tested, templates, RATE)
    print(f"{method}: leave-one-out gives {matcher.traits_[0]} {matcher.weights_[0]:.2f}")
    for weight in (0.5, 0.8, 1.0):
        matcher.weights_ = np.array([weight, 1 - weight])
        trials = dict(experiments.fusion(enrolled, ~first_visit(tested)[0]))["fused"]
        found = performance("fused", trials, resamples=1)
        rates = found.eer, found.false_match_rate, found.false_non_match_rate
        print(f"| {method} | {weight} | {' | '.join(f'{100 * rate:.3f}' for rate in rates)} |")


if __name__ == "__main__":
    print("| Method | First trait's weight | EER % | FMR % | FNMR % |")
    for name in sys.argv[2:]:
        measure(as_samples(sys.argv[1]), name)
