"""The container of a gallery: a matcher and people's templates in one SQLite file."""

import hashlib
import os
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path, PurePath
from typing import NamedTuple
from urllib.parse import quote

from textons._core.errors import ModelFileError, OutputError
from textons._core.types import PathLike

SCHEMA_VERSION = 1

_APPLICATION_ID = int.from_bytes(b"TxGa")
_WAIT_SECONDS = 120
_SCHEMA = (
    f"PRAGMA application_id = {_APPLICATION_ID}",
    f"PRAGMA user_version = {SCHEMA_VERSION}",
    "CREATE TABLE gallery (revision INTEGER NOT NULL)",
    "CREATE TABLE matcher (file BLOB NOT NULL)",
    """CREATE TABLE templates (
        id INTEGER PRIMARY KEY, subject TEXT NOT NULL, trait TEXT NOT NULL,
        sha256 BLOB NOT NULL, template BLOB NOT NULL, UNIQUE (subject, trait, sha256))""",
    "INSERT INTO gallery VALUES (0)",
)


def is_gallery(path: PathLike) -> bool:
    """Whether a file's header is a gallery's, of any version."""
    with suppress(OSError):
        if Path(path).is_file():
            with Path(path).open("rb") as file:
                head = file.read(72)
            return head.startswith(b"SQLite") and int.from_bytes(head[68:]) == _APPLICATION_ID
    return False


def sqlite_uri(path: PurePath) -> str:
    """An absolute path as SQLite takes it, which refuses a server's name where `as_uri` puts it."""
    text = quote(os.fsencode(path.as_posix()), safe="/:")
    return f"file://{text}" if text.startswith("/") else f"file:///{text}"


class Record(NamedTuple):
    """One enrolled image."""

    subject: str
    trait: str
    template: bytes


class GalleryFile:
    """Each method is one transaction on a connection of its own, so processes may share a file."""

    def __init__(self, path: PathLike) -> None:
        self.path = Path(path)

    def exists(self) -> bool:
        """Whether a first enrolment has been completed."""
        if not self.path.exists():
            return False
        with self._transaction() as database:
            return self._has_schema(database)

    def matcher(self) -> bytes:
        """The matcher's file."""
        with self._reading() as database:
            return self._matcher(database)

    def revision(self) -> int:
        """A number that changes whenever the templates do."""
        with self._reading() as database:
            return int(database.execute("SELECT total(revision) FROM gallery").fetchone()[0])

    def counts(self) -> list[tuple[str, str, int]]:
        """Each subject and trait, with its number of templates."""
        with self._reading() as database:
            query = "SELECT subject, trait, count(*) FROM templates GROUP BY 1, 2 ORDER BY 1, 2"
            return database.execute(query).fetchall()

    def records(self, subject: str | None = None) -> list[Record]:
        """Everyone's templates, or one subject's, in the order of enrolment."""
        where, values = ("", ()) if subject is None else ("WHERE subject = ?", (subject,))
        query = f"SELECT subject, trait, template, sha256 FROM templates {where} ORDER BY id"
        with self._reading() as database:
            rows = database.execute(query, values).fetchall()
        if any(not isinstance(row[2], bytes) or _digest(row[2]) != row[3] for row in rows):
            raise ModelFileError(f"{self.path}: damaged or edited; a checksum does not match")
        return [Record(*row[:3]) for row in rows]

    def add(self, records: Iterable[Record], matcher: bytes, check: Callable[[bytes], None]) -> int:
        """Store all the records or none, and return how many were not there already.

        A new gallery keeps `matcher`. In an existing one, `check` may refuse the one it holds.
        """
        try:
            if not self.path.exists():
                self.path.touch(0o600)
            with self._transaction(write=True) as database:
                if self._has_schema(database):
                    check(self._matcher(database))
                else:
                    self.path.chmod(0o600)
                    for statement in _SCHEMA:
                        database.execute(statement)
                    database.execute("INSERT INTO matcher VALUES (?)", (matcher,))
                database.execute("UPDATE gallery SET revision = revision + 1")
                return database.executemany(
                    "INSERT OR IGNORE INTO templates (subject, trait, template, sha256) "
                    "VALUES (?, ?, ?, ?)",
                    ((*record, _digest(record.template)) for record in records),
                ).rowcount
        except OutputError:
            raise
        except OSError as error:
            raise OutputError(f"cannot write {self.path}: {error.strerror}") from None

    def erase(self, subject: str) -> int:
        """Overwrite a subject's name and templates, and return how many templates there were."""
        with self._transaction(write=True) as database:
            count = database.execute("DELETE FROM templates WHERE subject = ?", (subject,)).rowcount
            database.execute("UPDATE gallery SET revision = revision + 1")
            database.execute("COMMIT")
            # Rows that once moved between pages can have left copies, which only a rebuild drops.
            # It is done even for an unknown name, to finish a removal that was interrupted.
            try:
                database.execute("VACUUM")
            except sqlite3.OperationalError as error:
                raise OutputError(
                    f"cannot rebuild {self.path}: {error}. {subject} is no longer enrolled, but "
                    "traces may be left in the file until the removal is repeated"
                ) from None
            return count

    @contextmanager
    def _reading(self) -> Iterator[sqlite3.Connection]:
        with self._transaction() as database:
            if not self._has_schema(database):
                raise ModelFileError(f"{self.path}: nobody has been enrolled in this gallery")
            yield database

    @contextmanager
    def _transaction(self, write: bool = False) -> Iterator[sqlite3.Connection]:
        if not self.path.is_file():
            problem = "not a file, so not a gallery" if self.path.exists() else "no such gallery"
            raise ModelFileError(f"{self.path}: {problem}")
        # Readers too may have to roll back what a killed writer began.
        address = f"{sqlite_uri(self.path.absolute())}?mode=rw"
        try:
            connection = sqlite3.connect(
                address, timeout=_WAIT_SECONDS, isolation_level=None, uri=True
            )
            with closing(connection) as database, database:
                for setting in (
                    "secure_delete = ON",
                    "trusted_schema = OFF",
                    "temp_store = MEMORY",
                ):
                    database.execute(f"PRAGMA {setting}")
                database.execute("BEGIN IMMEDIATE" if write else "BEGIN")
                yield database
        except sqlite3.OperationalError as error:
            if write:
                raise OutputError(f"cannot write {self.path}: {error}") from None
            raise ModelFileError(f"{self.path}: cannot be read ({error})") from None
        except sqlite3.DatabaseError as error:
            is_foreign = getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_NOTADB
            problem = "not a textons gallery, which enrolling makes" if is_foreign else "damaged"
            raise ModelFileError(f"{self.path}: {problem}") from None

    def _has_schema(self, database: sqlite3.Connection) -> bool:
        application, version, tables = (
            database.execute(query).fetchone()[0]
            for query in (
                "PRAGMA application_id",
                "PRAGMA user_version",
                "SELECT count(*) FROM sqlite_master",
            )
        )
        if (application, tables) == (0, 0):
            return False
        if application != _APPLICATION_ID:
            raise ModelFileError(f"{self.path}: a database, but not a textons gallery")
        if version > SCHEMA_VERSION:
            raise ModelFileError(
                f"{self.path}: saved in format {version} by a newer textons, "
                f"while this one reads up to {SCHEMA_VERSION}; upgrade textons"
            )
        return True

    def _matcher(self, database: sqlite3.Connection) -> bytes:
        match database.execute("SELECT file FROM matcher").fetchall():
            case [(bytes(content),)]:
                return content
        raise ModelFileError(f"{self.path}: damaged or edited; it does not hold one matcher")


def _digest(template: bytes) -> bytes:
    return hashlib.sha256(template).digest()
