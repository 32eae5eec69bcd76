"""Folders that are already divided into `train/` and `test/`."""

import logging
import re
from pathlib import Path

from textons._io.datasets.folders import list_subfolders

_TRAINING = ("train", "training")
# The first of these that shares a class with the training folder, or else has any, is tested on.
_HELD_OUT = ("test", "testing", "val", "valid", "validation")


def find_split(root: Path, skip: Path | None = None) -> tuple[Path, Path | None]:
    """Choose the folder to train on and any to test on, and log the choice.

    If the subfolders of `root` are classes, that is `root` and None. `skip` is not looked at.
    """
    names = list_subfolders(root, skip=skip)
    training, held_out = (
        [name for word in words for name in names if _is_called(name, word)]
        for words in (_TRAINING, _HELD_OUT)
    )
    if not training or not held_out:
        return root, None
    classes = {name: set(list_subfolders(root / name, skip=skip)) for name in training + held_out}
    train = training[0]
    shares_classes = any(classes[train] & classes[name] for name in held_out)
    only_parts = all(name.lower() in _TRAINING + _HELD_OUT for name in names)
    if not classes[train] or not (shares_classes or only_parts):
        return root, None
    held_out.sort(key=lambda name: classes[train].isdisjoint(classes[name]))
    test = next((name for name in held_out if classes[name]), None)
    notes = [f"{root / test} is kept for testing"] if test else []
    if unused := [name for name in names if name not in (train, test)]:
        notes.append(f"left out: {', '.join(unused)}")
    logging.getLogger(__name__).info("Using the images of %s; %s", root / train, "; ".join(notes))
    return root / train, root / test if test else None


def _is_called(name: str, word: str) -> bool:
    """Whether a name has this word, as `seg_train`, `Train set` and `trainset` have "train"."""
    return bool(re.search(rf"(?<![a-z]){word}(set|data)?(?![a-z])", name.lower()))
