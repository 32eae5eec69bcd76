"""The kinds of file that textons writes, and how each is told from every other file.

A file is known by its content, never by its name.
"""

import csv
import re
import zipfile
from collections.abc import Callable, Collection
from pathlib import Path
from typing import NamedTuple

_LONGEST_HEADER = 2**26
_REPORT_END = re.compile(rb"<footer>textons [^<]+</footer></main></body></html>\r?\n\Z")
_NUMBER_OR_EMPTY = re.compile(r"|-?([0-9.]+(e[-+][0-9]+)?|nan|inf)")


class OutputKind(NamedTuple):
    """A kind of file, with a `name` such as "a model". `matches` may raise for another kind."""

    name: str
    matches: Callable[[Path], bool]


def table_kind(name: str, first: str, others: Collection[str] = ()) -> OutputKind:
    """A CSV file whose header starts as `first`, and has no further column but `others`.

    One that a user has added a column to, or has saved from a spreadsheet, is the user's.
    """
    header = re.escape(first) + "(" + "|".join(f",{re.escape(each)}" for each in others) + ")*\n"
    return OutputKind(name, lambda path: bool(re.fullmatch(header, _first_lines(path)[0])))


def _first_lines(path: Path) -> list[str]:
    with path.open(encoding="utf-8", errors="replace", newline="") as file:
        return [file.readline(_LONGEST_HEADER) for _ in range(2)]


def _arrays_in(path: Path) -> set[str]:
    with zipfile.ZipFile(path) as archive:
        return {name.removesuffix(".npy") for name in archive.namelist()}


def _holds_features(path: Path) -> bool:
    if zipfile.is_zipfile(path):
        return _arrays_in(path) - {"regions"} == {"features", "names", "paths", "errors"}
    header, row = _first_lines(path)
    if not (header.startswith("path,") and header.endswith(",error\n")):
        return False
    names, cells = (next(csv.reader([line]))[1:-1] for line in (header, row))
    # A feature is named after its block and its column.
    return all("_" in name for name in names[names[0] == "region" :]) and all(
        map(_NUMBER_OR_EMPTY.fullmatch, cells)
    )


def _is_report(path: Path) -> bool:
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - 200, 0))
        return bool(_REPORT_END.search(file.read()))


PREDICTIONS = table_kind(
    "a table of predictions", "path,label,confidence", ("error", "unfamiliar", "heat_map")
)
HELD_OUT_PREDICTIONS = table_kind(
    "a table of held-out predictions", "path,label,predicted,tested,wrong,margin"
)
FEATURES = OutputKind("a table of features", _holds_features)
SCORES = OutputKind(
    "a table of match scores", lambda path: _arrays_in(path) == {"scores", "probes", "references"}
)
REPORT = OutputKind("a report", _is_report)
#: For an output that replaces nothing.
NEW_FILE = OutputKind("an empty file", lambda _: False)
