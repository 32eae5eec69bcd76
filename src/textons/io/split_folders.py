"""Folders that are already divided into `train/` and `test/`."""

from pathlib import Path
from typing import NamedTuple

from textons.io.folders import list_subfolders

_TRAINING = ("train", "training")
# The first of these that has classes is tested on.
_HELD_OUT = ("test", "testing", "val", "valid", "validation")


class SplitFolders(NamedTuple):
    """The folder to train on, the one to test on if any has classes, and the others' names."""

    train: Path
    test: Path | None
    unused: list[str]


def find_split(root: Path, skip: Path | None = None) -> SplitFolders | None:
    """How `root` is divided, or None if its subfolders are classes. `skip` is not looked at."""
    names = list_subfolders(root, skip=skip)
    training, held_out = (
        [name for word in words for name in names if name.lower() == word]
        for words in (_TRAINING, _HELD_OUT)
    )
    if not training or not held_out:
        return None
    classes = {name: set(list_subfolders(root / name, skip=skip)) for name in training + held_out}
    train = training[0]
    shares_classes = any(classes[train] & classes[name] for name in held_out)
    if not classes[train] or not (shares_classes or len(classes) == len(names)):
        return None
    test = next((name for name in held_out if classes[name]), None)
    unused = [name for name in names if name not in (train, test)]
    return SplitFolders(root / train, root / test if test else None, unused)
