"""Each image's result, kept beside an output until that is whole, so that a run can resume."""

import hashlib
import os
import sqlite3
import time
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple, TypeAlias

from textons._core.errors import ImageError, OutputError
from textons._core.types import PathLike
from textons._io.datasets.dataset import Dataset
from textons._io.outputs.writing import is_stream

SUFFIX = ".textons-resume"
# A killed run loses the results of at most so long.
COMMIT_SECONDS = 0.25
_LONGEST_NAME = 200

Results: TypeAlias = Iterable[bytes | ImageError]


class Resume(NamedTuple):
    """`job` holds all that results depend on besides the images. `tell` shows a message."""

    job: object
    tell: Callable[[str], None]


def stamp(path: PathLike | None) -> tuple[int, ...] | None:
    """Give numbers that change when a file is edited or replaced, or None if it is missing."""
    with suppress(OSError, ValueError):
        if path is not None:
            status = Path(path).stat()
            return status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino
    return None


@contextmanager
def journaled(
    output: PathLike | None,
    resume: Resume | None,
    images: Dataset,
    compute: Callable[[Sequence[int]], Results],
    products: Sequence[Path] = (),
) -> Iterator[Results]:
    """Yield every image's result, with `compute` giving those that no earlier run has left.

    They are kept until the body succeeds. `products` are files that `compute` writes, one for
    each image, without which its result is void. A stream has no journal.
    """
    if output is None or resume is None or is_stream(Path(output)):
        yield compute(range(len(images)))
        return
    job = _digest(version("textons"), resume.job)
    files = zip(images.paths, images.masks, strict=True)
    stamps = [[stamp(file) for file in pair if file is not None] for pair in files]

    def key(image: int) -> bytes:
        product = (str(products[image]), stamp(products[image])) if products else None
        return _digest(job, images.paths[image], images.masks[image], stamps[image], product)

    with _opened(output) as journal:
        rows = {i: row for i in range(len(images)) if (row := journal.rows.get(key(i)))}
        if rows:
            resume.tell(f"Resuming: {len(rows)} of {len(images)} images are already done.")
        elif journal.rows:
            resume.tell("Starting again: the unfinished run had another model, settings or images.")
        missing, errors = [i for i in range(len(images)) if i not in rows], {}
        try:
            for image, result in zip(missing, compute(missing) if missing else (), strict=True):
                if isinstance(result, ImageError):
                    errors[image] = result.bare()
                else:
                    # A file that only a cluster's workers see could change unnoticed.
                    rows[image] = journal.add(key(image) if all(stamps[image]) else b"", result)
            yield (errors.get(i) or journal.read(rows[i]) for i in range(len(images)))
        except BaseException:
            if rows:
                resume.tell(
                    f"Stopped with {len(rows)} of {len(images)} images done. Run the same command "
                    f"to go on, or delete {journal.path} to start again."
                )
            raise


class _Journal:
    """An SQLite table of results by key, which no other process can open meanwhile."""

    def __init__(self, path: Path) -> None:
        self.path, self._committed = path, time.monotonic()
        # It holds the results, whose own file may be private.
        path.touch(0o600)
        self._database = sqlite3.connect(path, timeout=0.1)
        try:
            self._database.execute("BEGIN EXCLUSIVE")
            self._database.execute("PRAGMA locking_mode = EXCLUSIVE")
            self._database.execute("CREATE TABLE IF NOT EXISTS results (key, value, checksum)")
            self._database.text_factory = bytes
            stored = self._database.execute("SELECT rowid, * FROM results")
            # SQLite undoes a torn write, but does not notice all damage to a closed file.
            self.rows: dict[bytes, int] = {
                key: row
                for row, key, value, checksum in stored
                if isinstance(value, bytes) and zlib.crc32(value) == checksum
            }
        except BaseException:
            self._database.close()
            raise

    def add(self, key: bytes, value: bytes) -> int:
        record = key, value, zlib.crc32(value)
        row = self._database.execute("INSERT INTO results VALUES (?, ?, ?)", record).lastrowid
        assert row is not None
        self.rows[key] = row
        if time.monotonic() - self._committed >= COMMIT_SECONDS:
            self.commit()
        return row

    def read(self, row: int) -> bytes:
        found = self._database.execute("SELECT value FROM results WHERE rowid = ?", (row,))
        return bytes(found.fetchone()[0])

    def commit(self) -> None:
        self._database.commit()
        self._committed = time.monotonic()

    def close(self) -> None:
        self._database.close()


@contextmanager
def _opened(output: PathLike) -> Iterator[_Journal]:
    """The output's journal, which is removed unless the body fails with results in it."""
    target = Path(os.path.realpath(output))
    name = target.name if len(os.fsencode(target.name)) < _LONGEST_NAME else _digest(target).hex()
    path = target.with_name(name + SUFFIX)
    with _naming(output, path):
        try:
            journal = _Journal(path)
        except sqlite3.OperationalError:
            raise
        except sqlite3.DatabaseError:
            # It is damaged beyond reading, so its images are done again.
            path.unlink()
            journal = _Journal(path)
        keep = False
        try:
            with closing(journal):
                try:
                    yield journal
                except BaseException:
                    keep = bool(journal.rows)
                    with suppress(sqlite3.Error):
                        journal.commit()
                    raise
        finally:
            if not keep:
                path.unlink(missing_ok=True)


@contextmanager
def _naming(output: PathLike, path: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorname in ("SQLITE_BUSY", "SQLITE_READONLY_DBMOVED"):
            raise OutputError(
                f"cannot write {output}: another run is writing it; wait, or choose another name"
            ) from None
        raise OutputError(f"cannot write {path}: {error}") from None


def _digest(*values: object) -> bytes:
    return hashlib.sha256(ascii(values).encode()).digest()
