"""Measure the false match promise: python benchmarks/false_matches.py DATA SET PART...

DATA holds tongji-palms, hand-palms and hand-backs. The matcher is fitted on the first half of the
SET's people, on whom it was also designed, and tested on the second. `--tuning` swaps the halves.
A refusal counts as a rejection.
"""

import argparse
import tempfile
import time
from functools import cache
from pathlib import Path

import damage
import numpy as np

import textons
from textons._core.parallel import run_with
from textons._run.runner import map_items
from textons.biometrics import Gallery, Matcher, Samples, cut_region, equal_error
from textons.biometrics.enrolled import Enrolled
from textons.biometrics.evaluation import first_visit
from textons.biometrics.samples import as_samples
from textons.classifiers.base import group_rows

RATE = 0.001
#: The folder, the region, and the share of each side that a window at a random place keeps.
SETS = {
    "tongji": ("tongji-palms", "whole", 1),
    "tongji-unaligned": ("tongji-palms", "whole", 0.75),
    "hand-palms": ("hand-palms", "hand", 1),
    "hand-backs": ("hand-backs", "hand", 1),
    "hand-backs-unaligned": ("hand-backs", "hand", 0.75),
}


@cache
def halves(name):
    """The crops of the people to fit on, and of those to test on."""
    folder, region, share = SETS[name]
    samples = as_samples(Path(options.data, folder, "manifest.csv"))
    rng = np.random.default_rng(0)

    def crop(image):
        pixels = damage.as_bytes(255 * cut_region(image, region).pixels)
        side = round(share * len(pixels))
        top, left = rng.integers(0, len(pixels) - side + 1, 2)
        return pixels[top : top + side, left : left + side]

    found = list(map_items(crop, samples.images, "Cropping"))
    print(f"{name}: no crop in {sum(not isinstance(x, np.ndarray) for x in found)} of {len(found)}")
    samples.images = found
    samples = samples[np.array([isinstance(one, np.ndarray) for one in found])]
    people = samples.numbers().people
    first = (people <= people.max() // 2) != options.tuning
    return samples[first], samples[~first]


@cache
def matcher():
    if options.matcher and Path(options.matcher).exists():
        return textons.load(options.matcher)
    fitted = Matcher(options.method).fit(halves(options.set)[0])
    if options.matcher:
        fitted.save(options.matcher)
    return fitted


def templates(images, checked=True):
    found = matcher().acquire(images, [""] * len(images), checked)
    return [one if isinstance(one, bytes) else None for one in found]


def margins(references, owners, probes):
    """`(probes, owners)` scores less thresholds; −∞ where either side was refused."""
    table = np.full((len(probes), max(owners) + 1), -np.inf)
    known = [(f"{owner:05}", one) for owner, one in zip(owners, references, strict=True) if one]
    if known and (rows := [row for row, one in enumerate(probes) if one]):
        names, kept = zip(*known, strict=True)
        gallery = Enrolled(matcher(), names, [""] * len(names), kept)
        scores = gallery.trait_scores("", matcher().comparer("").stack([probes[r] for r in rows]))
        limits = [gallery.threshold(one, [""], RATE)[0] for one in range(len(gallery.subjects))]
        table[np.ix_(rows, gallery.subjects.astype(int))] = scores - limits
    return table


def sides(samples):
    """Up to three first images of each hand, and the last of each hand that has more."""
    who, enrolled = samples.numbers(), first_visit(samples)[0]
    hands = group_rows(who.hands)
    references = np.concatenate([rows[enrolled[rows]][:3] for rows in hands])
    probes = np.array([rows[-1] for rows in hands if not enrolled[rows[-1]]])
    return samples[references], who.hands[references], samples[probes], who.hands[probes]


def strangers_of(references, owners, probes):
    return probes.subjects[:, None] != references.subjects[np.unique(owners, return_index=True)[1]]


def share(accepted):
    return f"{100 * np.mean(accepted):.2f}"


def damaged(kinds):
    references, owners, probes, _ = sides(halves(options.set)[1])
    probes = probes[np.unique(np.linspace(0, len(probes) - 1, options.probes).astype(int))]
    strangers, firsts = strangers_of(references, owners, probes), np.diff(owners, prepend=-1) > 0
    clean, clean_probes = templates(references.images), templates(probes.images)
    print(f"{np.count_nonzero(strangers)} pairs of strangers; % accepted with damage to")
    print("| Damage | Refused % | One enrolled | All enrolled | One and probe | All and probe |")
    for name, kind in kinds.items():
        every = templates(damage.spoil(references.images, kind))
        probing = templates(damage.spoil(probes.images, kind, 1))
        one = [a if first else b for a, b, first in zip(every, clean, firsts, strict=True)]
        cases = (one, clean_probes), (every, clean_probes), (one, probing), (every, probing)
        rates = [share(margins(known, owners, asked)[strangers] > 0) for known, asked in cases]
        refused = 100 * every.count(None) / len(every)
        print(f"| {name} | {refused:.0f} | {' | '.join(rates)} |", flush=True)


def seen():
    damaged({"None": lambda x, rng: x} | damage.SEEN)


def smudged():
    damaged(damage.SMUDGES)


def unseen():
    damaged(damage.UNSEEN)


def users():
    """True users, with the first image or the first three enrolled, and up to three probes."""
    samples = halves(options.set)[1]
    refused = templates(samples.images).count(None)
    print(f"{refused} of {len(samples)} clean images refused")
    (references, owners, _, _), hands = sides(samples), samples.numbers().hands
    later = ~first_visit(samples)[0]
    probes = np.concatenate([rows[later[rows]][::-4][:3] for rows in group_rows(hands)])
    known = templates(references.images)
    print(f"| {len(probes)} probes | Refused % | Accepted %, one enrolled | Three enrolled |")
    for name, kind in ({"Clean": lambda x, rng: x} | damage.MILD | damage.POSES).items():
        asked, accepted = templates(damage.spoil(samples[probes].images, kind)), []
        for probe, hand in zip(asked, hands[probes], strict=True):
            own = [known[row] for row in np.flatnonzero(owners == hand)]
            both = margins([own[0], *own], [0] + [1] * len(own), [probe])
            accepted.append(both[0] > 0)
        one, three = map(share, np.transpose(accepted))
        print(f"| {name} | {share([x is None for x in asked])} | {one} | {three} |", flush=True)


def other_device():
    """Strangers from the other set of palms, as enrolled people and as probes."""
    other = "hand-palms" if options.set == "tongji" else "tongji"
    references, owners, probes, _ = sides(halves(other)[1])
    for checked in (True, False):
        known, asked = templates(references.images, checked), templates(probes.images, checked)
        table = margins(known, owners, asked)[strangers_of(references, owners, probes)]
        print(
            f"{other}, {'with' if checked else 'without'} the check of images: "
            f"{share([x is None for x in known])}% refused, {share(table > 0)}% of {len(table)} "
            "strangers accepted"
        )


def pairs():
    """The EER of every later image against every earlier one, none refused."""
    samples = halves(options.set)[1]
    who, enrolled = samples.numbers(), first_visit(samples)[0]
    scores = matcher().scores(samples[enrolled].images, samples[~enrolled].images)
    same = who.hands[~enrolled, None] == who.hands[enrolled]
    rate = equal_error(scores[same], scores[~same]).rate
    print(f"EER {rate:.3%} over {np.count_nonzero(same)} true pairs and {(~same).sum()} others")


def searches():
    """Through a gallery: turned probes, one hand under two names, and the time of an attempt."""
    samples = halves(options.set)[1]
    references, owners, probes, truths = sides(samples)
    with tempfile.TemporaryDirectory() as folder:
        gallery = Gallery(Path(folder, "gallery"), matcher())
        gallery.enrol(Samples(references.images, owners, ""))

        def found(image):
            return gallery.identify([image]).subject

        for name, kind in ({"Clean": lambda x, rng: x} | damage.POSES).items():
            answers = list(map_items(found, damage.spoil(probes.images, kind), "Searching"))
            right = [answer == str(truth) for answer, truth in zip(answers, truths, strict=True)]
            print(f"{name}: {share(right)}% identified among {len(set(owners))} hands")
        began = time.process_time()
        list(map_items(found, probes.images, "Searching"))
        print(f"{1e3 * (time.process_time() - began) / len(probes):.1f} ms of CPU a search")
        caught = 0
        for image in probes.images:
            try:
                gallery.enrol(Samples([image], "second name"))
                gallery.remove("second name")
            except textons.TextonsError:
                caught += 1
        print(f"{caught} of {len(probes)} hands refused under a second name")


if __name__ == "__main__":
    every = seen, smudged, unseen, users, other_device, pairs, searches
    parts = {part.__name__: part for part in every}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("set", choices=SETS)
    parser.add_argument("parts", nargs="+", choices=parts)
    parser.add_argument("--method", default="default")
    parser.add_argument("--matcher", help="a file to read the matcher from, or else to keep it in")
    parser.add_argument("--probes", type=int, default=50, help="how many strangers try each hand")
    parser.add_argument("--tuning", action="store_true")
    options = parser.parse_args()
    with run_with(jobs=1):
        for part in options.parts:
            parts[part]()
