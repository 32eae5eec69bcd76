"""Finding image files in folders."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from textons._core.errors import DataError
from textons._io.images.formats import IMAGE_SUFFIXES

_SYSTEM_FOLDERS = frozenset(
    {"__macosx", "__pycache__", "@eadir", "$recycle.bin", "system volume information", "lost+found"}
)


@contextmanager
def reading_files(kind: str = "") -> Iterator[None]:
    """Turn an `OSError` raised inside into a `DataError` that names the file."""
    try:
        yield
    except OSError as error:
        raise DataError(f"cannot read {kind}{error.filename}: {error.strerror}") from None


def list_images(root: Path, *, skip: Path | None = None) -> list[Path]:
    """The images at any depth, relative to `root` and sorted, outside the folder `skip`."""
    return [path.relative_to(root) for path in _walk(root, _closed(root, skip))]


def list_subfolders(root: Path, *, skip: Path | None = None) -> list[str]:
    """The names of the folders directly in `root` that `list_images` searches."""
    closed = _closed(root, skip)
    return [path.name for path in _entries(root) if path.is_dir() and path.resolve() not in closed]


def _closed(root: Path, skip: Path | None) -> frozenset[Path]:
    # A link to a folder above the root leads back into it, by way of unrelated images.
    real = root.resolve()
    return frozenset([real, *real.parents, *([skip.resolve()] if skip else [])])


def _walk(folder: Path, closed: frozenset[Path]) -> Iterator[Path]:
    for path in _entries(folder):
        if path.is_dir():
            real = path.resolve()
            if real not in closed:
                yield from _walk(path, closed | {real})
        elif path.suffix.lower() in IMAGE_SUFFIXES:
            yield path


def _entries(folder: Path) -> list[Path]:
    with reading_files("the folder "):
        paths = sorted(folder.iterdir(), key=lambda path: path.name)
    return [
        path
        for path in paths
        if not path.name.startswith(".") and path.name.lower() not in _SYSTEM_FOLDERS
    ]
