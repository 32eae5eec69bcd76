"""Small stand-ins for the files that the manual's examples name."""

import shutil
from itertools import product

import cv2
import numpy as np
from conftest import MATERIALS, crops, write_folders
from made_up_hands import palm

import textons

CLASSES = dict(zip(MATERIALS, ("oak", "elm", "ash"), strict=True))


def write_stand_ins(root):
    write_textures(root)
    write_slides(root)
    write_hands(root)


def write(path, pixels):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(cv2.imencode(path.suffix, pixels)[1].tobytes())


def write_table(path, header, rows):
    path.write_text("\n".join([header, *(",".join(map(str, row)) for row in rows)]) + "\n")


def write_textures(root):
    # A learning curve up to ten images a class needs an eleventh to test on.
    for folder, count, half in (("photos", 11, 0), ("train", 3, 0), ("test", 3, 1)):
        images, labels = crops(count, half=half)
        write_folders(root / folder, images, [CLASSES[label] for label in labels])
    disc = cv2.circle(np.zeros((64, 64), np.uint8), (32, 32), 28, 255, cv2.FILLED)
    photos = sorted(path.relative_to(root / "photos") for path in root.glob("photos/*/*"))
    for photo in photos:
        write(root / "masks" / photo, disc)
    rows = [(f"photos/{photo}", photo.parent, f"tree-{photo.stem}") for photo in photos]
    write_table(root / "manifest.csv", "path,label,specimen", rows)

    names = "new.png", "other.tif", "cell.png", "new/1.png", "new/2.png", "new/3.png"
    for name, image in zip(names, crops(2, half=1, seed=1)[0], strict=True):
        write(root / name, image)
    write(root / "cell-mask.png", disc)

    images, labels = crops(1, side=40)
    write_folders(root / "strips", [np.tile(image, 20) for image in images], labels)

    data = textons.load_dataset(root / "train")
    textons.TextureClassifier().fit(data).save(root / "photos.textons")
    shutil.copy(root / "photos.textons", root / "tissues.textons")


def write_slides(root):
    """Three textures side by side, with their label image and a stroke in each."""
    slide = np.hstack(crops(1, side=96)[0])
    labels = np.repeat(np.uint8([[1, 2, 3]]), 96, axis=1).repeat(96, axis=0)
    strokes = np.zeros_like(labels)
    for left in (24, 120, 216):
        strokes[44:52, left : left + 48] = labels[0, left]
    write(root / "slide.tif", slide)
    write(root / "strokes.png", strokes)
    write(root / "slides/1.tif", slide)
    write(root / "labels/1.png", labels)


def write_hands(root):
    def write_people(name, people, traits, shots):
        rows = []
        for (subject, person), trait, shot in product(people.items(), traits, range(shots)):
            path = f"{name}/{subject}/{trait}-{shot}.png"
            write(root / path, palm(person, trait, shot))
            rows.append((path, subject, trait, 2 * shot // shots))
        write_table(root / f"{name}.csv", "path,subject,trait,session", rows)

    def numbered(count):
        return {f"person-{person}": person for person in range(count)}

    both, ada = ("left", "right"), 100
    # Forty people are the fewest that support a false match rate of 0.1%.
    write_people("volunteers", numbered(40), both, 2)
    write_people("staff", {"ada": ada, "bob": 101}, both, 2)
    write_people("hands", numbered(4), (*both, "palm"), 4)
    for name, trait, shot in (("photo", "left", 2), ("a", "left", 3), ("b", "right", 3)):
        write(root / f"{name}.jpg", palm(ada, trait, shot))
