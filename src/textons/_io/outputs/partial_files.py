"""Hidden folders in which outputs are written, and clearing those that killed writers left.

A writer holds a lock in its folder, which the system releases however the process ends. The lock
is SQLite's, which is the same on every platform, and between threads as between processes.
"""

import os
import re
import secrets
import shutil
import sqlite3
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

# Release 0.2.0 wrote files, with the output's suffix, under such names.
_NAME = re.compile(r"\.partial-[0-9a-f]{16}(\.[^.]*)?")
_LOCK = "lock"
# How long something that has no lock to test must have lain untouched.
_ABANDONED_SECONDS = 24 * 3600
# Listing a large folder for each of the many files saved into it would take quadratic time.
_ENTRIES_PER_SAVE = 1000
_saves_until_listing: Counter[Path] = Counter()


@contextmanager
def partial_folder(parent: Path) -> Iterator[Path]:
    """Yield a new, hidden folder in `parent`, and remove it with all that is left in it.

    It is a folder because some libraries write a file of their own beside the one they are given.
    """
    folder = parent / f".partial-{secrets.token_hex(8)}"
    folder.mkdir()
    try:
        with _locked(folder) as is_held:
            if not is_held:
                # Some network file systems have no locks. An idle one would invite a clearing.
                (folder / _LOCK).unlink(missing_ok=True)
            yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def clear_abandoned(parent: Path) -> None:
    """Remove what killed writers left in a folder, as far as this user may."""
    if _saves_until_listing[parent] > 0:
        _saves_until_listing[parent] -= 1
        return
    names = []
    with suppress(OSError):
        names = os.listdir(parent)  # noqa: PTH208 (ten times faster)
    if len(names) >= _ENTRIES_PER_SAVE:
        _saves_until_listing[parent] = len(names) // _ENTRIES_PER_SAVE
    for path in map(parent.joinpath, filter(_NAME.fullmatch, names)):
        with suppress(OSError):
            if not path.is_symlink() and _is_abandoned(path):
                (shutil.rmtree if path.is_dir() else os.unlink)(path)


def _is_abandoned(path: Path) -> bool:
    contents = list(path.iterdir()) if path.is_dir() else []
    # A writer takes its lock before it makes any other file.
    if path / _LOCK in contents and len(contents) > 1:
        with _locked(path) as is_held:
            return is_held
    touched = max(each.stat().st_mtime for each in (path, *contents))
    return time.time() - touched > _ABANDONED_SECONDS


@contextmanager
def _locked(folder: Path) -> Iterator[bool]:
    """Hold a folder's lock if that is possible at once, and yield whether it was."""
    with ExitStack() as held:
        is_held = False
        with suppress(sqlite3.Error):
            database = held.enter_context(closing(sqlite3.connect(folder / _LOCK, timeout=0)))
            database.execute("PRAGMA journal_mode = OFF")
            database.execute("BEGIN EXCLUSIVE")
            is_held = True
        yield is_held
