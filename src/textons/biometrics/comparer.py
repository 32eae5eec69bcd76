"""One method on one region: from images to templates, and from templates to scores."""

from collections.abc import Sequence
from typing import Literal, TypeAlias

import numpy as np

from textons._core.blocks import as_row
from textons._core.errors import ModelFileError
from textons._core.stage import Stage, fitted
from textons._core.types import Float32, Float64, Int64
from textons._io.images.picture import ImageSource
from textons.biometrics.crops import RegionName, cut_region
from textons.biometrics.cues import Bytes, Cue, LineCue
from textons.biometrics.guard import CodeGuard, Guard
from textons.biometrics.likeness import Likeness, without_flat_parts
from textons.biometrics.thresholds import ImpostorScores

#: For each cue and then the guard, a row of bytes for each image.
Templates: TypeAlias = Sequence[Bytes]
#: By the first cue alone; with the guard on the template that the first cue prefers; or in full.
Effort: TypeAlias = Literal["rough", "closest", "full"]


class Comparer(Stage, tag="comparer"):
    """Adds the scores of its cues with weights, under a guard. `crossfit.fit_comparer` fits it.

    The first cue is the quick one, by which a gallery is shortlisted.
    """

    method: str
    region: RegionName
    #: Whether it was fitted on crops that this release no longer makes.
    retired_crop: bool = False

    #: Every setting of the method, as `--set` takes them.
    settings_: dict[str, str] = fitted()
    cues_: list[Cue] = fitted()
    weights_: Float64 = fitted("cues")
    impostors_: ImpostorScores = fitted()
    #: None if texture alone is compared, so that shared damage can pass for identity.
    guard_: Guard | None = fitted()
    likeness_: Likeness | None = fitted()

    @property
    def size(self) -> int:
        """The bytes in a template."""
        return sum(self._sizes())

    def template(self, image: ImageSource, checked: bool = True) -> bytes:
        """What is kept of an image. Raises `ImageError`, if `checked` also when unlike the fit."""
        if self.retired_crop:
            raise ModelFileError(
                "the matcher was fitted on hand crops of an earlier release, which show other "
                "skin than today's. Fit a new one with `textons biometric fit --region hand`, "
                "and enrol everyone in a new gallery"
            )
        picture = cut_region(image, self.region)
        if self.likeness_ is not None or (checked and self._guards_only_decisions):
            picture = without_flat_parts(picture)
        if self.likeness_ is not None and checked:
            self.likeness_.require(picture)
        parts = (cue.pack(as_row(cue.extractor_.extract(picture))[None]) for cue in self.cues_)
        detail = b"" if self.guard_ is None else self.guard_.pack(picture)
        return b"".join(part.tobytes() for part in parts) + detail

    def stack(self, templates: Sequence[bytes]) -> Templates:
        """Templates as arrays, in which each cue's bytes lie together."""
        rows = np.frombuffer(b"".join(templates), np.uint8).reshape(len(templates), self.size)
        return [part.copy() for part in np.split(rows, np.cumsum(self._sizes())[:-1], axis=1)]

    def scores(
        self, probes: Templates, references: Templates, sets: Int64, effort: Effort = "full"
    ) -> Float64:
        """Standardised `(probes, sets)` scores.

        A row of `sets` lists one hand's references, padded with −1. A guard that does not lead
        lowers a score to the threshold of the smallest rate at which the detail would match.
        """
        sizes, guard = np.count_nonzero(sets >= 0, axis=1), self.guard_
        if guard is None or effort == "rough":
            return self._by_cues(probes, references, sets, 1 if effort == "rough" else None)
        if effort == "full":
            detail = best_of_sets(guard.pairwise(probes[-1], references[-1]), sets)
        else:
            quick = self.cues_[0].pairwise(probes[0], references[0])
            places = np.where(sets >= 0, quick[:, sets], -np.inf).argmax(axis=2)
            chosen = zip(probes[-1][:, None], sets[np.arange(len(sets)), places], strict=True)
            detail = np.vstack([guard.pairwise(one, references[-1][rows]) for one, rows in chosen])
        if guard.leads:
            return self.impostors_.standardise(detail - guard.margin_, sizes)
        ceilings = self.impostors_.thresholds(sizes, guard.rarity(detail, sizes))
        return np.asarray(np.minimum(self._by_cues(probes, references, sets), ceilings))

    def pair_scores(self, probes: Templates, references: Templates) -> Float64:
        """Standardised `(probes, references)` scores."""
        sets = np.arange(len(references[0]))[:, None]
        if self._guards_only_decisions:
            return self._by_cues(probes, references, sets)
        return self.scores(probes, references, sets)

    def check_state(self) -> None:
        if len(self.weights_) != len(self.cues_):
            raise ValueError("the weights do not match the cues")
        if self._guards_only_decisions and not isinstance(self.cues_[-1], LineCue):
            raise ValueError("the guard has no Competitive Code to read")

    @property
    def _guards_only_decisions(self) -> bool:
        """A guard that came after the fit leaves the plain scores as they were."""
        return isinstance(self.guard_, CodeGuard)

    def _by_cues(
        self, probes: Templates, references: Templates, sets: Int64, count: int | None = None
    ) -> Float64:
        raw = weighed_scores(self.cues_[:count], self.weights_, probes, references, sets)
        return self.impostors_.standardise(raw, np.count_nonzero(sets >= 0, axis=1))

    def _sizes(self) -> list[int]:
        return [part.size for part in (*self.cues_, self.guard_) if part is not None and part.size]


def weighed_scores(
    cues: Sequence[Cue], weights: Float64, probes: Templates, references: Templates, sets: Int64
) -> Float32:
    """The `(probes, sets)` scores before they are standardised."""
    if not cues[0].by_pairs:
        return cues[0].against_sets(probes[0], references[0], sets)
    pairs = np.zeros((len(probes[0]), len(references[0])), np.float32)
    for cue, weight, left, right in zip(cues, weights, probes, references, strict=False):
        if weight:
            pairs += np.float32(weight) * cue.pairwise(left, right)
    return best_of_sets(pairs, sets)


def best_of_sets(pairs: Float32, sets: Int64) -> Float32:
    """From `(probes, references)` scores, the best in each set."""
    best = pairs[:, sets[:, 0]]
    for members in sets.T[1:]:
        np.maximum(best, pairs[:, members], out=best, where=members >= 0)
    return best
