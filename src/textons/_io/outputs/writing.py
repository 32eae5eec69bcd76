"""Writing files so that neither a failure nor a wrong name damages what was there."""

import os
import re
import shutil
import stat
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from textons._core.errors import OutputError, TextonsError
from textons._core.terminal import escaped
from textons._core.types import PathLike
from textons._io.outputs.kinds import OutputKind
from textons._io.outputs.partial_files import clear_abandoned, partial_folder

TEMPORARY_FILE = "a temporary file (TMPDIR can name another folder)"

_NEGATIVE_NUMBER = re.compile(r"-[0-9]+(\.[0-9]+)?")
_NEEDS_QUOTES = re.compile(r'[",\r\n]')
_STANDARD_OUTPUT = 1
_DESCRIPTOR_FOLDERS = (Path("/dev"), Path("/dev/fd"), Path("/proc/self/fd"))


def check_writable(path: PathLike) -> None:
    """Raise `OutputError` unless a file can be written at `path`."""
    target = Path(path)
    with writing(path):
        if target.is_dir() or os.fspath(path).endswith(("/", os.sep)):
            raise OutputError(f"cannot write {path}: it is a folder; give a file name")
        if target.exists() and not os.access(target, os.W_OK):
            raise OutputError(f"cannot write {path}: the file is read-only")
        if is_stream(target):
            return
        folder = Path(os.path.realpath(target)).parent
        if not folder.is_dir():
            raise OutputError(f"cannot write {path}: the folder {folder} does not exist")
        _try_writing(folder)


def check_replaceable(path: PathLike, kind: OutputKind) -> None:
    """Raise `OutputError` now if `atomic_write(path, kind)` could not succeed later."""
    check_writable(path)
    protect_other_kinds(path, kind)


def protect_other_kinds(path: PathLike, kind: OutputKind) -> None:
    """Raise `OutputError` if `path` is a file that holds anything but an output of this kind."""
    target = Path(path)
    with writing(path):
        if is_stream(target) or not target.exists() or not target.stat().st_size:
            return
    # It may be any file at all, and each reader has errors of its own for what is not its format.
    with suppress(Exception):
        if kind.matches(target):
            return
    raise OutputError(
        f"cannot write {path}: it exists, and is not {kind.name} that textons wrote; "
        "choose another name, or delete it first"
    )


def prepare_folder(folder: Path, inputs: Iterable[PathLike]) -> None:
    """Make a folder for many outputs. It must be writable, and hold no input to be replaced."""
    with writing(folder):
        parents = {Path(source).parent for source in inputs}
        if folder.is_dir() and any(path.is_dir() and path.samefile(folder) for path in parents):
            raise OutputError(f"cannot write to {folder}: it holds some of the inputs")
        folder.mkdir(parents=True, exist_ok=True)
        _try_writing(folder)


@contextmanager
def atomic_write(path: PathLike, kind: OutputKind, *, private: bool = False) -> Iterator[Path]:
    """Yield a temporary file, with the suffix of `path`, that replaces it unless there is an error.

    Only a file of the same `kind` is replaced, and its permissions are kept. `private` lets only
    the owner read the file instead. A symbolic link is followed, and a device or pipe is given the
    finished bytes. Raises `OutputError`.
    """
    check_replaceable(path, kind)
    target = Path(path)
    with writing(path):
        writer = _copied_into(target) if is_stream(target) else _renamed_over(target, private)
        with writer as temporary:
            yield temporary


@contextmanager
def scratch_file(content: bytes = b"") -> Iterator[Path]:
    """Yield a file with this content in the system's temporary folder. Raises `OutputError`."""
    with ExitStack() as cleanup:
        with writing(TEMPORARY_FILE):
            path = Path(cleanup.enter_context(tempfile.TemporaryDirectory()), "scratch")
            path.write_bytes(content)
        yield path


def spreadsheet_text(value: str) -> str:
    """Escape `value` so that a spreadsheet shows it as text and never runs it as a formula."""
    # A value that looks quoted already is quoted again, so that `plain_text` can tell the two.
    bare = value.lstrip("'")
    is_formula = bare.startswith(("\t", "\r")) or bare.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{value}" if is_formula and not _NEGATIVE_NUMBER.fullmatch(bare) else value


def plain_text(cell: str) -> str:
    """Undo `spreadsheet_text`."""
    return cell[1:] if cell.startswith("'") and spreadsheet_text(cell[1:]) == cell else cell


def csv_cell(value: str) -> str:
    """Apply `spreadsheet_text`, and add quotes where CSV needs them."""
    text = spreadsheet_text(value)
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def _try_writing(folder: Path) -> None:
    """Try to write in a folder. Its permissions do not show a read-only mount or a quota."""
    with partial_folder(folder):
        pass


@contextmanager
def writing(path: PathLike) -> Iterator[None]:
    """Turn an `OSError` raised inside into an `OutputError` that names `path`."""
    try:
        yield
    except TextonsError:
        raise
    except OSError as error:
        raise OutputError(f"cannot write {path}: {error.strerror or error}") from error


def is_stream(target: Path) -> bool:
    """Whether a path is a device or pipe, which can be written but not replaced."""
    # /dev/stdout leads to a regular file when the shell redirects it, and must still stay put.
    is_descriptor = target.is_symlink() and target.absolute().parent in _DESCRIPTOR_FOLDERS
    return is_descriptor or (target.exists() and not target.is_file())


@contextmanager
def _renamed_over(target: Path, private: bool) -> Iterator[Path]:
    destination = Path(os.path.realpath(target))
    clear_abandoned(destination.parent)
    previous = destination.stat() if destination.exists() and not private else None
    with partial_folder(destination.parent) as folder:
        temporary = folder / f"output{target.suffix}"
        temporary.touch(0o600 if private or previous else 0o666, exist_ok=False)
        wanted = previous or temporary.stat()
        yield temporary
        with temporary.open("rb+") as written:
            os.fsync(written.fileno())
        # Some libraries replace the file they are given with one of other permissions.
        _give_permissions(temporary, wanted)
        temporary.replace(destination)


def _give_permissions(path: Path, wanted: os.stat_result) -> None:
    """Change only the group or mode that differs, since some file systems refuse every change."""
    found = path.stat()
    if found.st_gid != wanted.st_gid:
        with suppress(OSError):
            shutil.chown(path, group=wanted.st_gid)
    if found.st_mode != wanted.st_mode:
        path.chmod(stat.S_IMODE(wanted.st_mode))


@contextmanager
def _copied_into(stream: Path) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        temporary = Path(folder, f"output{stream.suffix}")
        temporary.touch()
        yield temporary
        with temporary.open("rb") as written, _open_stream(stream) as destination:
            if destination.isatty():
                text = written.read().decode(errors="surrogateescape")
                destination.write(escaped(text).encode(errors="surrogateescape"))
            else:
                shutil.copyfileobj(written, destination)


def _open_stream(stream: Path) -> BinaryIO:
    # Reopened, redirected standard output has a second position, and later prints overwrite it.
    if os.path.samestat(stream.stat(), os.fstat(_STANDARD_OUTPUT)):
        sys.stdout.flush()
        return os.fdopen(os.dup(_STANDARD_OUTPUT), "wb")
    return stream.open("ab")
