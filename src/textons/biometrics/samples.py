"""Images with the person, trait and visit of each."""

import os
import re
import unicodedata
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from textons._core.errors import DataError
from textons._core.stage import conform
from textons._core.terminal import escaped
from textons._core.types import Int64, PathLike
from textons._io.datasets.dataset import Dataset, load_dataset
from textons._io.images.picture import ImageSource, check_images

#: The trait of an image for which none was named.
UNNAMED = ""

Names: TypeAlias = str | Iterable[object] | None
Subfolders: TypeAlias = Literal["trait", "session", "trait/session", "session/trait"]
Texts: TypeAlias = NDArray[np.str_]


class Samples:
    """Images, as paths or arrays, with their subjects and optionally their traits and sessions.

    Each of the three is one name for all the images, or a name for each.
    """

    def __init__(
        self, images: Any, subjects: Names, traits: Names = None, sessions: Names = None
    ) -> None:
        self.images: Sequence[ImageSource] = check_images(images)
        self.subjects = names_for(len(self.images), subjects, "subject")
        self.traits = names_for(len(self.images), traits, "trait")
        self.sessions = names_for(len(self.images), sessions, "session")
        if not all(self.subjects):
            raise DataError("every image needs a subject")

    def __len__(self) -> int:
        return len(self.images)

    def __getitem__(self, rows: Any) -> "Samples":
        """The images at a mask or an array of indices."""
        images = [self.images[row] for row in np.arange(len(self))[rows]]
        return Samples(images, self.subjects[rows], self.traits[rows], self.sessions[rows])

    def numbers(self) -> "Numbers":
        """The names as numbers."""
        people, traits = (
            np.unique(x, return_inverse=True)[1] for x in (self.subjects, self.traits)
        )
        hands = np.unique(people * (traits.max() + 1) + traits, return_inverse=True)[1]
        order = {name: rank for rank, name in enumerate(sorted(set(self.sessions), key=_natural))}
        return Numbers(people, traits, hands, np.array([order[name] for name in self.sessions]))


@dataclass(frozen=True, eq=False)
class Numbers:
    """Each image's person, trait, hand (one person's trait) and visit, counted from 0."""

    people: Int64
    traits: Int64
    hands: Int64
    visits: Int64


Data: TypeAlias = PathLike | Dataset | Samples


def load_subjects(source: PathLike, subfolders: Subfolders | None = None) -> Dataset:
    """List the images of a folder with one subfolder per subject, or of a manifest.

    Parameters
    ----------
    source
        A folder, or a manifest with `path` and `subject` columns and optionally `trait`,
        `session` and `mask`.
    subfolders
        What the folders inside a subject's name: "trait" for `ada/left/1.png`, "session",
        "trait/session" or "session/trait".
    """
    conform("subfolders", subfolders, Subfolders | None)
    data, root = load_dataset(source, label="subject"), Path(source)
    if not root.is_dir():
        if subfolders is not None:
            raise DataError(f"{root} is a manifest, so its columns name the traits and sessions")
        return data
    paths = [path.split("/")[:-1] for path in data.columns["path"]]
    if subfolders is None:
        _warn_of_unused_structure(root, paths)
        return data
    levels = subfolders.split("/")
    for path, folders in zip(data.paths, paths, strict=True):
        if len(folders) <= len(levels):
            raise DataError(f"{path} is not in a folder such as {root}/subject/{subfolders}")
    columns = {name: [folders[at] for folders in paths] for at, name in enumerate(levels, 1)}
    return replace(data, columns=data.columns | columns)


def as_samples(data: Data) -> Samples:
    """Read a folder of subjects or a manifest with a `subject` column."""
    if isinstance(data, str | os.PathLike):
        data = load_subjects(data)
    if isinstance(data, Dataset):
        column = data.columns.get
        return Samples(
            data.images, column("subject", data.labels), column("trait"), column("session")
        )
    if not isinstance(data, Samples):
        raise DataError(f"expected a folder, a manifest or Samples, not a {type(data).__name__}")
    return data


def names_for(count: int, names: Names, what: str) -> Texts:
    """A name for each of `count` images, with accents spelt as in manifests."""
    if not isinstance(names, Iterable) or isinstance(names, str):
        names = [UNNAMED if names is None else names] * count
    texts = [unicodedata.normalize("NFC", str(name)) for name in names]
    if len(texts) != count:
        raise DataError(f"{count} images need one {what} or as many, not {len(texts)}")
    if broken := [text for text in texts if re.search("[\0\ud800-\udfff]", text)]:
        raise DataError(f"the {what} {broken[0]!a} is not valid text")
    return np.array(texts, np.str_)


def _warn_of_unused_structure(root: Path, paths: list[list[str]]) -> None:
    """Mixing a person's hands, or visits, gives a worse matcher and figures that mislead."""
    inner = sorted({tuple(folders[:2]) for folders in paths if len(folders) > 1})
    if (manifest := root / "manifest.csv").is_file():
        warnings.warn(
            f"each folder in {root} is taken as one person; to use the subjects, traits and "
            f"sessions of {manifest}, give that file instead",
            stacklevel=3,
        )
    elif mixed := [(one, other) for one, other in pairwise(inner) if one[0] == other[0]]:
        warnings.warn(
            f"{escaped(' and '.join(map('/'.join, mixed[0])))} are taken as one hand on one visit; "
            "if they are not, give --subfolders trait or session (in Python, see load_subjects)",
            stacklevel=3,
        )


def _natural(name: str) -> tuple[list[int | str], str]:
    """A key that puts visit 2 before visit 10."""
    parts = re.split("([0-9]+)", name)
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], name


def evenly_spaced(count: int, most: int) -> Int64:
    """Up to `most` distinct positions, spread evenly over `range(count)`."""
    return np.unique(np.linspace(0, count - 1, most).astype(int))
