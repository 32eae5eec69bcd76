"""Training and test sets that never share a unit: a group, joined with its images' copies."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from textons._core.errors import DataError
from textons._core.types import Int64
from textons.classifiers.base import group_rows, groups_per_class
from textons.classifiers.folds import stratified_folds

_USUAL_FOLDS = 5
# Groups that span classes can be drawn in an order that leaves a class short.
_ATTEMPTS = 50


@dataclass(frozen=True, eq=False)
class Split:
    """Sorted image numbers. `size` and `repeat` place it on a learning curve."""

    train: Int64
    test: Int64
    size: int | None = None
    repeat: int = 0


@dataclass(frozen=True, eq=False)
class Splitter:
    """Splits images by their class and unit numbers. Errors call a unit a `unit_name`."""

    classes: Sequence[str]
    codes: Int64
    units: Int64
    unit_name: str = "distinct image"

    def folds(self, count: int | None, seed: int) -> list[Split]:
        """Stratified folds: by default five, or as many as the smallest class allows."""
        available = self._require_units(count or 2, f"{count or 2} folds need")
        count = count or min(available, _USUAL_FOLDS)
        folds = stratified_folds(self.codes, self.units, count, seed)
        if len(np.unique(folds)) < count:
            raise DataError(
                f"no {count} folds were found that keep each {self.unit_name} whole and every "
                "class in training; add more, or give a separate test set"
            )
        return [
            Split(np.flatnonzero(folds != fold), np.flatnonzero(folds == fold))
            for fold in range(count)
        ]

    def draws(self, sizes: Sequence[int], repeats: int, seed: int) -> list[Split]:
        """For each size, `repeats` random draws of that many training images from each class.

        The rest are tested, except those that share a unit with a training image.
        """
        self._require_units(2, "training and testing need")
        members = group_rows(self.units)
        return [
            # Each size starts from the same order, so that a larger draw extends a smaller one.
            Split(*self._draw(members, size, np.random.default_rng([seed, repeat])), size, repeat)
            for size in sizes
            for repeat in range(repeats)
        ]

    def _draw(
        self, members: list[Int64], size: int, rng: np.random.Generator
    ) -> tuple[Int64, Int64]:
        totals = np.bincount(self.codes)
        for _ in range(_ATTEMPTS):
            needed, untouched = np.full(len(totals), size), totals
            train = []
            ranks = rng.permutation(len(self.codes))
            for unit in rng.permutation(len(members)):
                images = members[unit]
                counts = np.bincount(self.codes[images], minlength=len(totals))
                if not needed @ counts or (counts == untouched).any():
                    continue
                untouched = untouched - counts
                for image in images[np.argsort(ranks[images])]:
                    if needed[self.codes[image]]:
                        needed[self.codes[image]] -= 1
                        train.append(image)
                if not needed.any():
                    return np.sort(train), np.flatnonzero(~np.isin(self.units, self.units[train]))
        short = int(needed.argmax())
        raise DataError(
            f"the class {self.classes[short]!r}, with {totals[short]} images, cannot give {size} "
            f"to train on and keep another {self.unit_name} to test; add images or train on fewer"
        )

    def _require_units(self, needed: int, purpose: str) -> int:
        """The fewest units that any class has."""
        counts = groups_per_class(self.codes, self.units)
        name, fewest = self.classes[int(counts.argmin())], int(counts.min())
        if fewest < needed:
            other = f"use at most {fewest} folds" if fewest > 1 else "give a separate test set"
            raise DataError(
                f"the class {name!r} has only {fewest} {self.unit_name}"
                f"{'s' * (fewest > 1)}, and {purpose} {needed}; add more, or {other}"
            )
        return fewest
