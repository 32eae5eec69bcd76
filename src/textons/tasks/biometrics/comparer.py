"""One method on one region: from images to templates, and from templates to scores."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

from textons._core.blocks import as_row
from textons._core.errors import ModelFileError
from textons._core.stage import Stage, fitted
from textons._core.types import Float32, Float64, Int64
from textons.io.picture import ImageSource
from textons.tasks.biometrics.cues import Bytes, Cue
from textons.tasks.biometrics.regions import RegionName, cut_region
from textons.tasks.biometrics.thresholds import ImpostorScores

#: For each cue, a row of bytes for each image.
Templates: TypeAlias = Sequence[Bytes]


class Comparer(Stage, tag="comparer"):
    """Adds the scores of its cues with weights. `crossfit.fit_comparer` fits it.

    The first cue is the quick one, by which a large gallery is shortlisted.
    """

    method: str
    region: RegionName
    #: Whether it was fitted on crops that this release no longer makes.
    retired_crop: bool = False

    cues_: list[Cue] = fitted()
    weights_: Float64 = fitted("cues")
    impostors_: ImpostorScores = fitted()

    @property
    def size(self) -> int:
        """The bytes in a template."""
        return sum(cue.size for cue in self.cues_)

    def template(self, image: ImageSource) -> bytes:
        """What is kept of an image. Raises `ImageError`."""
        if self.retired_crop:
            raise ModelFileError(
                "the matcher was fitted on hand crops of an earlier release, which show other "
                "skin than today's. Fit a new one with `textons biometric fit --region hand`, "
                "and enrol everyone in a new gallery"
            )
        picture = cut_region(image, self.region)
        parts = (cue.pack(as_row(cue.extractor_.extract(picture))[None]) for cue in self.cues_)
        return b"".join(part.tobytes() for part in parts)

    def stack(self, templates: Sequence[bytes]) -> Templates:
        """Templates as arrays, in which each cue's bytes lie together."""
        rows = np.frombuffer(b"".join(templates), np.uint8).reshape(len(templates), self.size)
        ends = np.cumsum([cue.size for cue in self.cues_])
        return [part.copy() for part in np.split(rows, ends[:-1], axis=1)]

    def scores(
        self, probes: Templates, references: Templates, sets: Int64, rough: bool = False
    ) -> Float64:
        """Standardised `(probes, sets)` scores; if `rough`, by the first cue alone.

        A row of `sets` lists one hand's references, padded with −1.
        """
        cues = self.cues_[:1] if rough else self.cues_
        raw = weighed_scores(cues, self.weights_, probes, references, sets)
        return self.impostors_.standardise(raw, np.count_nonzero(sets >= 0, axis=1))

    def pair_scores(self, probes: Templates, references: Templates) -> Float64:
        """Standardised `(probes, references)` scores."""
        return self.scores(probes, references, np.arange(len(references[0]))[:, None])

    def check_state(self) -> None:
        if len(self.weights_) != len(self.cues_):
            raise ValueError("the weights do not match the cues")


def weighed_scores(
    cues: Sequence[Cue], weights: Float64, probes: Templates, references: Templates, sets: Int64
) -> Float32:
    """The `(probes, sets)` scores before they are standardised."""
    if not cues[0].by_pairs:
        return cues[0].against_sets(probes[0], references[0], sets)
    # The last column is what the padding of a set refers to.
    pairs = np.zeros((len(probes[0]), len(references[0]) + 1), np.float32)
    pairs[:, -1] = -np.inf
    for cue, weight, left, right in zip(cues, weights, probes, references, strict=False):
        if weight:
            pairs[:, :-1] += np.float32(weight) * cue.pairwise(left, right)
    best = pairs[:, sets[:, 0]]
    for members in sets.T[1:]:
        np.maximum(best, pairs[:, members], out=best)
    return best
