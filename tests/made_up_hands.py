"""Palms and whole hands of people who do not exist."""

import cv2
import numpy as np

from textons.biometrics import Samples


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


def hand_photo(angle=0, scale=1.0, background=0.95, fingers=True, spread=1.0, person=0):
    """A textured hand with its fingers upwards before it is turned by `angle` degrees.

    Its valleys lie at row 290, and it is 150 pixels wide. `background` is a colour or a picture.
    """
    shape, seams = np.zeros((2, 600, 600), np.uint8)
    outline = [(226, 300), (374, 286), (376, 370), (355, 470), (250, 470), (222, 400)]
    cv2.fillPoly(shape, [np.array(outline)], 1)
    cv2.line(shape, (302, 450), (302, 600), 1, 106)
    cv2.polylines(shape, [np.array([(345, 440), (400, 385), (440, 320)])], False, 1, 38)
    for place, (top, length) in enumerate([(305, 105), (292, 140), (286, 150), (290, 135)]):
        left = 243 + 38 * place
        tip = round(left + (place - 1.5) * (28 * spread - 2)), top - length
        cv2.line(shape, (left, top + 10), tip if fingers else (300, 190), 1, 33 if fingers else 90)
        if fingers and place and not spread:
            cv2.line(seams, (left - 19, top), (tip[0] - 18, 180), 1, 3)
    pattern = cv2.resize(skin(2 * person, 150), (600, 600), interpolation=cv2.INTER_CUBIC)
    pattern += 0.3 * skin(2 * person + 1, 600)
    colours = ((1 + 0.04 * pattern) * (1 - 0.5 * seams))[..., None] * (0.7, 0.5, 0.4)
    warp = cv2.getRotationMatrix2D((300, 300), angle, scale)
    colours, cover = (
        cv2.warpAffine(each.astype(np.float32), warp, (600, 600))
        for each in (colours * shape[..., None], shape)
    )
    return (colours + (1 - cover[..., None]) * background).astype(np.float32)
