"""Measure `--region hand`: python benchmarks/hand_crops.py MANIFEST --grounds FOLDER...

MANIFEST lists photos of whole hands on white, with subject and trait columns. Each photo is
altered, and its crop is compared with the clean photo's. The folders hold pictures for grounds.
"""

import argparse
from collections import Counter, defaultdict

import cv2
import numpy as np

from textons import ImageError, read_image
from textons._io.datasets.dataset import find_images
from textons._io.images.picture import Picture
from textons.biometrics import Matcher
from textons.biometrics.evaluation import acquired, first_visit
from textons.biometrics.experiments import Experiments
from textons.biometrics.hand import locate_hand, square
from textons.biometrics.hand_pose import Pose
from textons.biometrics.performance import performance
from textons.biometrics.samples import as_samples

SIZE = 800, 600
#: Two crops show the same skin if their corners are on average within this share of a side.
SAME_SKIN = 0.15
TAN = 0.82, 0.68, 0.52


class Photo:
    """A clean photo and its pose. Each alteration gives new pixels, and that pose in them."""

    def __init__(self, pixels, pose, grounds, rng):
        self.pixels, self.pose, self.grounds, self.rng = pixels, pose, grounds, rng
        red, green, blue = cv2.split(cv2.GaussianBlur(pixels, (0, 0), 1))
        hand = (red - np.minimum(green, blue) > 0.09) | (green < 0.45)
        outlines = cv2.findContours(np.uint8(hand), cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)[0]
        large = [each for each in outlines if cv2.contourArea(each) > 150]
        cover = cv2.drawContours(np.zeros_like(red), large, -1, 1, cv2.FILLED)
        self.cover = cv2.GaussianBlur(cv2.erode(cover, None), (0, 0), 1.2)

    def turned(self):
        change = np.exp(2j * np.pi * self.rng.random())
        return self._moved(self.pixels, change, 500 + 500j, (1000, 1000))

    def scaled(self):
        """The hand takes less or more of a frame of the same size."""
        change = self.rng.uniform(0.5, 1.3)
        return self._moved(self.pixels, change, 400 + 330j, SIZE)

    def grey(self):
        return cv2.cvtColor(self.pixels, cv2.COLOR_RGB2GRAY), self.pose

    def fingers_cut_off(self, pixels=None):
        """The frame passes through the fingers at about the joint nearest the palm."""
        width, axis = abs(self.pose.axis), self.pose.axis
        change = -1j * width / axis * np.exp(1j * self.rng.uniform(-0.15, 0.15))
        place = width * (0.95 + 1j * self.rng.uniform(0.25, 0.45))
        size = int(1.9 * width), int(1.7 * width)
        return self._moved(self.pixels if pixels is None else pixels, change, place, size)

    def scanner(self):
        """Grey on black, with the fingers cut off."""
        return self.fingers_cut_off(cv2.cvtColor(self.dark()[0], cv2.COLOR_RGB2GRAY))

    def tan(self):
        return self._on(np.float32(TAN * self.rng.normal(1, 0.03, 3) * self.rng.uniform(0.75, 1.1)))

    def dark(self):
        return self._on(np.float32(self.rng.uniform(0.03, 0.2) + self.rng.normal(0, 0.01, 3)))

    def textured(self):
        return self._on(self._texture(SIZE))

    def tan_textured(self):
        grey = cv2.cvtColor(self._texture(SIZE), cv2.COLOR_RGB2GRAY)
        return self._on((grey / grey.mean() * 0.85)[..., None] * np.float32(TAN))

    def cluttered(self):
        """Twelve scraps of other pictures lie on the ground."""
        ground = self._texture(SIZE)
        for _ in range(12):
            left, top, *size = self.rng.integers((0, 0, 60, 60), (700, 500, 300, 300))
            scrap = ground[top : top + size[1], left : left + size[0]]
            scrap[:] = self._texture(scrap.shape[1::-1])
        return self._on(ground)

    def _texture(self, size):
        texture = np.atleast_3d(read_image(self.rng.choice(self.grounds))) * np.ones(3, np.float32)
        return cv2.resize(texture, size)

    def _on(self, ground):
        """With a soft edge, a cast shadow, uneven light and sensor noise."""
        rng, cover = self.rng, self.cover[..., None]
        shadow = cv2.warpAffine(self.cover, np.c_[np.eye(2), rng.normal(0, 15, 2)], SIZE)
        light = 1 - rng.uniform(0.2, 0.5) * cv2.blur(shadow, (25, 25))
        light *= cv2.resize(np.float32(rng.uniform(0.85, 1.1, (2, 2))), SIZE)
        pixels = cover * self.pixels + (1 - cover) * light[..., None] * ground
        pixels += rng.standard_normal(SIZE[::-1], np.float32)[..., None] * (3 / 255)
        return pixels.clip(0, 1), self.pose

    def _moved(self, pixels, change, place, size):
        """Turned and scaled about the valleys, which go to `place`. Ground fills the rest."""
        warp = np.array([change, 1j * change, place - change * self.pose.valleys])
        fill = np.median(pixels[::8, ::8][self.cover[::8, ::8] == 0], axis=0).tolist()
        moved = cv2.warpAffine(pixels, np.array([warp.real, warp.imag]), size, borderValue=fill)
        return moved, Pose(place, change * self.pose.axis)


ALTERATIONS = [each for name, each in vars(Photo).items() if not name.startswith("_")]


def displacement(pose, expected):
    """How far the crop's corners moved on average, as a share of its side."""
    steps = np.array([0, 1, 1j, 1 + 1j]) * 99
    (corner, right), (wanted, step) = square(pose, 100), square(expected, 100)
    return np.abs(corner - wanted + (right - step) * steps).mean() / abs(100 * step)


def measure(paths, grounds):
    causes, moves = Counter(), defaultdict(list)

    def located(pixels):
        try:
            return locate_hand(Picture(pixels))
        except ImageError as error:
            causes[str(error).partition(";")[0]] += 1
            return None

    refused = 0
    for number, path in enumerate(paths):
        pixels = cv2.resize(read_image(path), SIZE, interpolation=cv2.INTER_AREA)
        if (pose := located(pixels)) is None:
            refused += 1
            continue
        photo = Photo(pixels, pose, grounds, np.random.default_rng(number))
        for alter in ALTERATIONS:
            altered, expected = alter(photo)
            found = located(altered)
            moves[alter.__name__].append(displacement(found, expected) if found else np.nan)
    print(f"{refused} of {len(paths)} clean photos refused")
    print("| Photo | Same skin % | Refused % | Wrong % | Median move % |")
    for name, each in moves.items():
        each = np.array(each)
        shares = np.mean([each <= SAME_SKIN, np.isnan(each), each > SAME_SKIN], axis=1)
        cells = " | ".join(f"{100 * share:.1f}" for share in (*shares, np.nanmedian(each)))
        print(f"| {name.replace('_', ' ').capitalize()} | {cells} |")
    print("Refusals:", dict(causes))
    empty = [np.atleast_3d(read_image(path)) * np.ones(3, np.float32) for path in grounds[::4]]
    print(f"{sum(map(bool, map(located, empty)))} of {len(empty)} bare grounds taken for a hand")


def recognise(fitting, testing):
    """Enrol the first half of each tested hand's photos, and probe with the rest."""
    matcher = Matcher(region="hand", n_jobs=1).fit(fitting)
    tested, templates, refusals = acquired(testing, matcher)
    enrolled, experiments = first_visit(tested)[0], Experiments(matcher, tested, templates, None)
    print(f"The matcher refused {len(refusals)} of {len(testing)} photos", *refusals.values())
    for name, trials in experiments.identities(enrolled, ~enrolled, "subject+trait"):
        found = performance(name, trials)
        low, high = found.eer_interval
        print(
            f"{name}: {found.classes} hands, {found.probes} probes, rank 1 {found.rank1:.1%}, "
            f"EER {found.eer:.2%} ({low:.2%}–{high:.2%})"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("manifest")
    parser.add_argument("--grounds", nargs="+", required=True)
    parser.add_argument("--people", choices=["even", "odd"], default="odd", help="by their number")
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    samples = as_samples(arguments.manifest)
    numbers = np.array([int("".join(filter(str.isdigit, name))) for name in samples.subjects])
    chosen = numbers % 2 == (arguments.people == "odd")
    measure(list(samples[chosen].images), list(find_images(arguments.grounds).paths))
    recognise(samples[~chosen], samples[chosen])
