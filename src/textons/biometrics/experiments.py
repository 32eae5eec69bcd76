"""Enrolled images and probes, scored as a gallery would score them."""

from collections.abc import Iterator, Sequence
from typing import Literal

import numpy as np

from textons._core.errors import DataError
from textons._core.types import Bools, Float64, Int64
from textons.biometrics.enrolled import Enrolled, fuse, fused_threshold
from textons.biometrics.matcher import Matcher
from textons.biometrics.performance import Trials
from textons.biometrics.samples import Samples
from textons.classifiers.base import group_rows

Identity = Literal["subject", "subject+trait"]


class Experiments:
    """Named trials on one set of templates. `rate` is the false match rate asked for, if any."""

    def __init__(
        self, matcher: Matcher, samples: Samples, templates: Sequence[bytes], rate: float | None
    ) -> None:
        self._matcher, self._samples, self.rate = matcher, samples, rate
        self._who = samples.numbers()
        self._templates = templates
        self._traits: list[str] = np.unique(samples.traits).tolist()

    def identities(
        self, enrolled: Bools, probing: Bools, identity: Identity
    ) -> Iterator[tuple[str, Trials]]:
        """Each probe against every class that is matched alike, whatever its trait.

        That is done with all of a class's enrolled images, and with each of them alone.
        """
        classes = self._who.people if identity == "subject" else self._who.hands
        for comparer in self._matcher.comparers_:
            traits = [name for name in self._traits if self._matcher.comparer(name) is comparer]
            own = np.isin(self._samples.traits, traits)
            references, probes = np.flatnonzero(enrolled & own), np.flatnonzero(probing & own)
            if not len(probes):
                continue
            name = "each person" if identity == "subject" else "each hand"
            if len(self._matcher.comparers_) > 1:
                name += f" ({', '.join(traits)})"
            yield name, self._trials(traits[0], references, probes, classes)
            members = group_rows(classes[references])
            if max(map(len, members)) > 1:
                each = [
                    self._trials(traits[0], references[list(rows)], probes, classes)
                    for rows in zip(*members, strict=False)
                ]
                scores, truths = (
                    np.vstack([t.scores for t in each]),
                    np.tile(each[0].truths, len(each)),
                )
                alone = Trials(scores, truths, each[0].people, each[0].thresholds)
                yield f"{name}, one enrolled image", alone

    def fusion(self, enrolled: Bools, probing: Bools) -> Iterator[tuple[str, Trials]]:
        """Each trait against the same trait, and then all of them fused.

        An attempt is a person's nth probe of every trait that has so many.
        """
        who, tables, limits = self._who, [], []
        turns = np.zeros(len(probing), np.int64)
        for rows in group_rows(who.hands):
            turns[rows] = probing[rows].cumsum()
        attempts = np.unique(
            (who.people * (turns.max() + 1) + turns)[probing], return_inverse=True
        )[1]
        truths = np.zeros(attempts.max() + 1, np.int64)
        truths[attempts] = who.people[probing]
        for number, trait in enumerate(self._traits):
            own = who.traits == number
            if not (probing & own).any():
                raise DataError(f"no {trait} images are left to probe with, so it cannot be fused")
            sides = np.flatnonzero(enrolled & own), np.flatnonzero(probing & own)
            yield trait, (trials := self._trials(trait, *sides, who.people))
            tables.append(np.full((len(truths), len(trials.people)), np.nan))
            tables[-1][attempts[own[probing]]] = trials.scores
            limits.append(trials.thresholds)
        scores, thresholds = np.array(tables), None
        if self.rate is not None:
            each = np.where(np.isfinite(scores), np.array(limits)[:, None], np.nan)
            thresholds = fused_threshold(self._matcher, self._traits, each, self.rate)
        yield (
            "fused",
            Trials(fuse(self._matcher, self._traits, scores), truths, trials.people, thresholds),
        )

    def _trials(self, trait: str, references: Int64, probes: Int64, classes: Int64) -> Trials:
        count, present = classes.max() + 1, np.unique(classes[references])
        names = [f"{number:09}" for number in classes[references]]
        gallery = Enrolled(self._matcher, names, [trait] * len(names), self._of(references))
        scores = np.full((len(probes), count), np.nan)
        stacked = self._matcher.comparer(trait).stack(self._of(probes))
        scores[:, present] = gallery.trait_scores(trait, stacked)
        people = np.zeros(count, np.int64)
        people[classes] = self._who.people
        thresholds: Float64 | None = None
        if self.rate is not None:
            thresholds = np.zeros(count)
            for index, number in enumerate(present):
                thresholds[number] = gallery.threshold(index, [trait], self.rate)[0]
        return Trials(scores, classes[probes], people, thresholds)

    def _of(self, rows: Int64) -> Sequence[bytes]:
        return [self._templates[row] for row in rows]
