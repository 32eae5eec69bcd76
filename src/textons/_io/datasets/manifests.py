"""CSV manifests, as spreadsheets save them."""

import codecs
import csv
import io
import os
import re
import unicodedata
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from textons._core.errors import DataError
from textons._io.datasets.folders import reading_files
from textons._io.outputs.writing import plain_text

MAX_MANIFEST_BYTES = 64 * 2**20
MANIFEST_SUFFIXES = frozenset({".csv", ".tsv"})

_DELIMITERS = ",;\t|"
_MAX_TITLE_LINES = 100
_FILE_COLUMNS = ("path", "mask")
_WINDOWS_DRIVE = re.compile(r"[A-Za-z]:/")
_SAVE_AS_UTF8 = 'save it as "CSV UTF-8"'


@dataclass(frozen=True)
class Manifest:
    """Text columns by lower-case name, and the line of the file on which each row ends."""

    path: Path
    columns: dict[str, list[str]]
    lines: list[int]

    def filled(self, name: str) -> list[str]:
        """A column that must have a value in every row."""
        values = find_column(self.columns, name, str(self.path))
        empty = [line for line, value in zip(self.lines, values, strict=True) if not value]
        if empty:
            others = f" (and in {len(empty) - 1} more)" if len(empty) > 1 else ""
            raise DataError(
                f"{self.path}, line {empty[0]}: {name!r} is empty in this row{others}; "
                "fill it in or delete the row"
            )
        return values

    def locate(self, cell: str) -> str:
        """The file that a cell names."""
        if os.name != "nt" and _WINDOWS_DRIVE.match(cell):
            raise DataError(
                f"{self.path}: {cell} is on a Windows drive; give paths relative to the manifest"
            )
        return str(self.path.parent / cell)


def column_key(name: str) -> str:
    """The form in which column names are compared."""
    return unicodedata.normalize("NFC", name).strip().lower()


def find_column(columns: dict[str, list[str]], name: str, owner: str) -> list[str]:
    """The column called `name`, or a `DataError` that lists the columns of `owner`."""
    if column_key(name) not in columns:
        raise DataError(f"{owner} has no column {name!r}; its columns are: {', '.join(columns)}")
    return columns[column_key(name)]


def read_manifest(path: Path) -> Manifest:
    """Read a table with a `path` column. Every cell stays text. Raises `DataError`."""
    text = io.StringIO(_read_text(path), newline=None)
    title_lines, delimiter = _find_header(list(islice(text, _MAX_TITLE_LINES + 1)), path)
    text.seek(0)
    reader = csv.reader(
        islice(text, title_lines, None), delimiter=delimiter, skipinitialspace=True, strict=True
    )
    rows: list[list[str]] = []
    lines: list[int] = []
    line = title_lines
    try:
        names = [column_key(plain_text(cell)) for cell in next(reader)]
        line += reader.line_num
        for row in reader:
            line = title_lines + reader.line_num
            cells = [plain_text(cell.strip()) for cell in row]
            if any(cells[len(names) :]):
                raise DataError(
                    f"{path}, line {line}: more cells than the header's {len(names)}; "
                    f"put a value that holds {delimiter!r} in double quotes"
                )
            cells += [""] * (len(names) - len(cells))
            if any(cells) and not _repeats_header(cells, names):
                rows.append(cells)
                lines.append(line)
    except csv.Error as error:
        raise DataError(
            f"{path}, line {line + 1}: {error}; check the double quotes from this line on"
        ) from None
    if not rows:
        raise DataError(f"{path} has a header but lists no images")
    return Manifest(path, _columns(names, rows, path), lines)


def _read_text(path: Path) -> str:
    with reading_files(), path.open("rb") as file:
        content = file.read(MAX_MANIFEST_BYTES + 1)
    if len(content) > MAX_MANIFEST_BYTES:
        raise DataError(f"{path} is over the {MAX_MANIFEST_BYTES // 2**20} MiB limit on manifests")
    # PowerShell, and a spreadsheet's "Unicode text", write UTF-16 after its mark.
    is_utf16 = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        text = content.decode("utf-16" if is_utf16 else "utf-8-sig")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise DataError(f"{path}, line {line}: not UTF-8 text; {_SAVE_AS_UTF8}") from None
    if "\0" in text:
        raise DataError(f"{path} holds NUL bytes, so it is not UTF-8 text; {_SAVE_AS_UTF8}")
    return text


def _find_header(lines: list[str], path: Path) -> tuple[int, str]:
    """The number of lines above the first with a `path` cell, and that line's delimiter."""
    for index, line in enumerate(lines):
        start = line[: csv.field_size_limit()]
        for delimiter in _DELIMITERS:
            cells = next(csv.reader([start], delimiter=delimiter, skipinitialspace=True), [])
            if "path" in map(column_key, cells):
                return index, delimiter
    first = next((line.strip() for line in lines if line.strip()), None)
    found = f"it starts with {first[:80]!r}" if first else "it is empty"
    raise DataError(f"{path} needs a header row with a 'path' column, as in 'path,label'; {found}")


def _repeats_header(cells: list[str], names: list[str]) -> bool:
    """Whether a row is the header again, as where two manifests were joined."""
    return all(
        column_key(cell.lstrip("\ufeff")) == name for cell, name in zip(cells, names, strict=False)
    )


def _columns(names: list[str], rows: list[list[str]], path: Path) -> dict[str, list[str]]:
    columns: dict[str, list[str]] = {}
    for index, name in enumerate(names):
        if name in columns:
            raise DataError(f"{path} has two columns named {name!r}; rename one")
        if name in _FILE_COLUMNS:
            columns[name] = [row[index].replace("\\", "/") for row in rows]
        elif name:
            # An accent has two spellings that look the same, and must not make two classes.
            columns[name] = [unicodedata.normalize("NFC", row[index]) for row in rows]
    return columns
