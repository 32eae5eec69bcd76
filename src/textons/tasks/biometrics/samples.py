"""Images with the person, trait and visit of each."""

import os
import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from textons._core.errors import DataError
from textons._core.types import Int64, PathLike
from textons.io.datasets import Dataset, load_dataset
from textons.io.picture import ImageSource, check_images

#: The trait of an image for which none was named.
UNNAMED = ""

Names: TypeAlias = str | Iterable[object] | None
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


def as_samples(data: Data) -> Samples:
    """Read a folder of subjects or a manifest with a `subject` column."""
    if isinstance(data, str | os.PathLike):
        data = load_dataset(data, label="subject")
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


def _natural(name: str) -> tuple[list[int | str], str]:
    """A key that puts visit 2 before visit 10."""
    parts = re.split("([0-9]+)", name)
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], name
