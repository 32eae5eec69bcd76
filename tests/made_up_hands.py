"""Palms and whole hands of people who do not exist."""

import cv2
import numpy as np

from textons.tasks.biometrics import Samples


def skin(seed, side):
    field = cv2.GaussianBlur(np.random.default_rng(seed).normal(size=(side, side)), (0, 0), 1.5)
    return field / field.std()


def palm(person, trait, shot, noise=0.3):
    """A 64x64 crop of one hand's pattern, a little moved and with noise of its own."""
    seed = [person, *trait.encode()]
    top, left = np.random.default_rng([*seed, shot]).integers(0, 4, 2)
    pattern = skin(seed, 68)[top : top + 64, left : left + 64] + noise * skin([*seed, shot, 1], 64)
    return np.clip(128 + 20 * pattern, 0, 255).astype(np.uint8)


def palms(people, traits=("left", "right"), shots=range(4), noise=None):
    """Two shots a session."""
    rows = [
        (palm(person, trait, shot, (noise or {}).get(trait, 0.3)), f"p{person}", trait, shot // 2)
        for person in people
        for trait in traits
        for shot in shots
    ]
    return Samples(*zip(*rows, strict=True))


def write_manifest(folder, samples):
    folder.mkdir(exist_ok=True)
    lines = ["path,subject,trait,session"]
    rows = zip(samples.images, samples.subjects, samples.traits, samples.sessions, strict=True)
    for number, (image, *names) in enumerate(rows):
        cv2.imwrite(str(folder / f"{number}.png"), image)
        lines.append(",".join([f"{number}.png", *names]))
    (folder / "manifest.csv").write_text("\n".join(lines))
    return folder / "manifest.csv"


def hand_photo(angle=0, scale=1.0, background=0.95, fingers=True):
    """A textured hand with its fingers upwards before it is turned by `angle` degrees."""
    shape = np.zeros((600, 600), np.uint8)
    cv2.ellipse(shape, (300, 370), (80, 95), 0, 0, 360, 1, cv2.FILLED)
    cv2.line(shape, (300, 420), (300, 480), 1, 100)
    for base, tip in [(245, (205, 185)), (283, (272, 145)), (320, (332, 150)), (355, (392, 195))]:
        cv2.line(shape, (base, 330), tip, 1, 28 if fingers else 90)
    pattern = cv2.resize(skin(0, 150), (600, 600), interpolation=cv2.INTER_CUBIC)
    pattern += 0.3 * skin(1, 600)
    colours = (1 + 0.04 * pattern[..., None]) * (0.7, 0.5, 0.4)
    photo = np.where(shape[..., None], colours, background).astype(np.float32)
    warp = cv2.getRotationMatrix2D((300, 300), angle, scale)
    return cv2.warpAffine(photo, warp, (600, 600), borderValue=(background,) * 3)
