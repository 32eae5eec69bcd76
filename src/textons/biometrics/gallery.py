"""Enrolling, verifying and identifying people."""

import difflib
import warnings
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, TypeAlias

from textons._core.errors import DataError, ModelFileError, ParameterError
from textons._core.parallel import run_with
from textons._core.terminal import escaped
from textons._core.types import PathLike
from textons._io.images.picture import check_images
from textons._io.messages import listing
from textons._io.outputs.writing import check_writable, scratch_file
from textons._store.gallery_file import GalleryFile, Record
from textons.biometrics.double_enrolment import require_new_hands, turned_records
from textons.biometrics.enrolled import Decision, Enrolled
from textons.biometrics.matcher import USUAL_RATE, Matcher, load_matcher
from textons.biometrics.samples import UNNAMED, Data, Names, as_samples, names_for

_ByTrait: TypeAlias = dict[str, list[bytes]]


@dataclass(frozen=True)
class Identification:
    """The best-scoring subjects in order, and the first who matches: None for "no match"."""

    subject: str | None
    candidates: list[Decision]


class Gallery:
    """People's templates in one file, which also holds the matcher that made them.

    A new gallery needs `matcher`, as a `Matcher` or its path, and is written by the first `enrol`.
    An existing one refuses any matcher but its own.
    """

    def __init__(self, path: PathLike, matcher: Matcher | PathLike | None = None) -> None:
        self._file = GalleryFile(path)
        self._loaded: tuple[int, Enrolled] | None = None
        if matcher is None:
            if not self._file.exists():
                raise ModelFileError(
                    f"{path}: no such gallery; to start one, fit a matcher, then enrol someone "
                    "and name that matcher (--matcher)"
                )
            self._matcher_file = self._file.matcher()
            self.matcher = self._read_matcher(self._matcher_file)
            return
        given = matcher if isinstance(matcher, Matcher) else load_matcher(matcher)
        self._matcher_file = _file_of(given)
        # A copy, so that refitting the caller's matcher cannot mix two kinds of template.
        self.matcher = self._read_matcher(self._matcher_file)
        self.matcher.set_params(n_jobs=given.n_jobs, progress=given.progress)
        if self._file.exists():
            self._require_own(self._file.matcher())

    def subjects(self) -> dict[str, dict[str, int]]:
        """For each enrolled subject, the number of templates of each trait."""
        found: dict[str, dict[str, int]] = {}
        for subject, trait, count in self._file.counts() if self._file.exists() else ():
            found.setdefault(subject, {})[trait] = count
        return found

    def enrol(self, data: Data, trait: str | None = None, allow_matches: bool = False) -> int:
        """Add all the images or, if any is refused, none. Returns the number of new templates.

        `data` is a folder of subjects, a manifest, a `Dataset` or `Samples`. `trait` replaces the
        traits that it names. A hand that matches another person's is refused, unless
        `allow_matches`.
        """
        samples = as_samples(data)
        check_writable(self._file.path)
        traits = names_for(len(samples), trait or samples.traits, "trait").tolist()
        self.matcher.require_safe(traits)
        templates = self.matcher.templates(samples.images, traits)
        records = list(map(Record, samples.subjects.tolist(), traits, templates))
        with run_with(self.matcher.n_jobs, self.matcher.progress):
            turned = [] if allow_matches else turned_records(self.matcher, samples.images, records)
        checked = None if allow_matches else self._require_new(records, turned)
        self._warn_of_other_hands(records)

        def check(stored: bytes) -> None:
            self._require_own(stored)
            if not allow_matches and self._file.revision() != checked:
                self._require_new(records, turned)

        added = self._file.add(records, self._matcher_file, check)
        self._warn_of_spellings(set(samples.subjects.tolist()))
        return added

    def remove(self, subject: str) -> int:
        """Erase a subject from the file. Returns the number of templates erased."""
        self._loaded = None
        if not (count := self._file.erase(_spelt(subject))):
            raise self._not_enrolled(subject)
        return count

    def verify(
        self, subject: str, images: Any, traits: Names = None, false_match_rate: float | None = None
    ) -> Decision:
        """Decide whether the images, one attempt by one person, show `subject`.

        `traits` is one trait for all the images, or one for each. The rate is by default 0.1%, and
        one that the matcher cannot support is an error. So is an image unlike those of the fit.
        """
        if not (records := self._file.records(_spelt(subject))):
            raise self._not_enrolled(subject)
        attempt, rate = self._attempt(images, traits, false_match_rate)
        if not (decisions := self._search(self._enrolled(records), attempt, rate, 1)):
            own = ", ".join(sorted({repr(record.trait) for record in records}))
            raise DataError(f"{subject} has not enrolled any trait of these images, only {own}")
        return decisions[0]

    def identify(
        self, images: Any, traits: Names = None, top: int = 5, false_match_rate: float | None = None
    ) -> Identification:
        """Search everyone for the person in the images. The arguments are as for `verify`.

        The rate is that at which a stranger matches anyone at all. The templates stay in memory
        between searches, until the file changes.
        """
        if top < 1:
            raise ParameterError(f"top must be at least 1, not {top}")
        revision = self._file.revision()
        if self._loaded is None or self._loaded[0] != revision:
            self._loaded = revision, self._enrolled(self._file.records())
        enrolled = self._loaded[1]
        attempt, rate = self._attempt(images, traits, false_match_rate)
        found = self._search(enrolled, attempt, rate, top)
        if len(enrolled.subjects) and not found:
            named = " or ".join(map(repr, attempt))
            warnings.warn(f"nobody has enrolled the trait {named}", stacklevel=2)
        self._warn_of_several_people(enrolled, attempt, rate)
        return Identification(next((one.subject for one in found if one.match), None), found)

    def _require_new(self, records: list[Record], turned: list[Record]) -> int | None:
        """Check that no hand is another person's, and return the revision that was checked."""
        revision, known = None, []
        if self._file.exists():
            self._require_own(self._file.matcher())
            revision, known = self._file.revision(), self._file.records()
        with run_with(self.matcher.n_jobs, self.matcher.progress):
            require_new_hands(self.matcher, self._of_this_matcher(known), records, turned)
        return revision

    def _attempt(self, images: Any, names: Names, rate: float | None) -> tuple[_ByTrait, float]:
        """The images' templates, and the false match rate to use."""
        sources = check_images(images)
        traits = names_for(len(sources), names, "trait").tolist()
        if UNNAMED in traits and any(traits):
            raise DataError("name the trait of every image, or of none")
        self.matcher.require_safe(traits)
        templates = self.matcher.templates(sources, traits)
        rate = self.matcher.checked_rate(rate, traits)
        if any(comparer.likeness_ is None for comparer in self.matcher.comparers_):
            warnings.warn(
                "the matcher is from an earlier release, and some damage to the images can let "
                "strangers through it; fit a new one and enrol everyone again",
                stacklevel=3,
            )
        attempt: _ByTrait = {}
        for trait, template in zip(traits, templates, strict=True):
            attempt.setdefault(trait, []).append(template)
        return attempt, rate

    def _search(
        self, enrolled: Enrolled, attempt: _ByTrait, rate: float, top: int
    ) -> list[Decision]:
        probes = {trait: self.matcher.comparer(trait).stack(own) for trait, own in attempt.items()}
        with run_with(self.matcher.n_jobs):
            return enrolled.search(probes, rate, top)

    def _warn_of_several_people(self, enrolled: Enrolled, attempt: _ByTrait, rate: float) -> None:
        """A batch of photos, given by mistake as one attempt, would get one meaningless answer."""
        alone = [{trait: [template]} for trait, own in attempt.items() for template in own]
        matched: set[str] = set()
        for one in alone if len(alone) > 1 else ():
            best = self._search(enrolled, one, rate / len(alone), 1)
            matched.update(decision.subject for decision in best if decision.match)
            if len(matched) > 1:
                warnings.warn(
                    f"the images are taken as one attempt by one person, but some match "
                    f"{escaped(' and some '.join(sorted(matched)))}; "
                    "identify each person on their own",
                    stacklevel=3,
                )
                return

    def _warn_of_other_hands(self, added: list[Record]) -> None:
        """A stranger's image under an enrolled name would let that stranger in."""
        known, rate = self.subjects(), max(USUAL_RATE, self.matcher.smallest_rate())
        # One person's images come together, so only the latest person is kept.
        enrolled = lru_cache(1)(lambda subject: self._enrolled(self._file.records(subject)))
        unlike = set()
        for subject, trait, template in added:
            if trait in known.get(subject, ()):
                found = self._search(enrolled(subject), {trait: [template]}, rate, 1)
                if not any(one.match for one in found):
                    unlike.add(subject)
        if unlike:
            warnings.warn(
                "some new images do not match the hand that is enrolled under their name. If they "
                f"show someone else, remove and enrol again:{listing(sorted(unlike))}",
                stacklevel=3,
            )

    def _warn_of_spellings(self, added: set[str]) -> None:
        spellings = {name.casefold(): name for name in added}
        for other in self.subjects().keys() - added:
            if name := spellings.get(other.casefold()):
                warnings.warn(
                    escaped(f"{name} and {other} are enrolled as two people"), stacklevel=3
                )

    def _not_enrolled(self, subject: str) -> DataError:
        names = {name.casefold(): name for name in self.subjects()}
        close = difflib.get_close_matches(str(subject).casefold(), names, 1, 0.8)
        hint = f"; did you mean {names[close[0]]}?" if close else ""
        return DataError(f"{subject} is not enrolled in {self._file.path}{hint}")

    def _of_this_matcher(self, records: list[Record]) -> list[Record]:
        for trait, size in {(record.trait, len(record.template)) for record in records}:
            if size != self.matcher.comparer(trait).size:
                raise ModelFileError(f"{self._file.path}: holds another matcher's templates")
        return records

    def _enrolled(self, records: list[Record]) -> Enrolled:
        columns = zip(*self._of_this_matcher(records), strict=True)
        subjects, traits, templates = columns if records else ((), (), ())
        return Enrolled(self.matcher, subjects, traits, templates)

    def _require_own(self, stored: bytes) -> None:
        # Saving both again sets aside how an earlier release wrote the same matcher.
        if stored != self._matcher_file and (
            _file_of(self._read_matcher(stored)) != _file_of(self.matcher)
        ):
            raise DataError(
                f"{self._file.path} was started with another matcher, whose templates cannot be "
                "compared with this one's; name no matcher, or start a new gallery"
            )

    def _read_matcher(self, content: bytes) -> Matcher:
        with scratch_file(content) as path:
            try:
                return load_matcher(path)
            except ModelFileError as error:
                cause = str(error).removeprefix(f"{path}: ")
                raise ModelFileError(f"{self._file.path}, its matcher: {cause}") from None


def _spelt(subject: str) -> str:
    return str(names_for(1, subject, "subject").item())


def _file_of(matcher: Matcher) -> bytes:
    with scratch_file() as path:
        matcher.save(path)
        return path.read_bytes()
