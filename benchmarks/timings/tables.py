"""Markdown tables, as {row: {column: text}}, and their places in docs/speed.md."""

import re
import sys
from pathlib import Path

PAGE = Path(__file__).parents[2] / "docs" / "speed.md"


def show(title, corner, rows, place=None):
    """Print a table, with each row on standard error as it comes, and write it to its place."""
    table = {}
    for row, cells in rows:
        table[row] = cells
        print(row, *cells.values(), sep=" | ", file=sys.stderr, flush=True)
        if place:
            write(place, corner, table)
    print(f"\n## {title}\n\n{markdown(corner, table)}", flush=True)


def markdown(corner, table):
    columns = list(dict.fromkeys(column for cells in table.values() for column in cells))
    rows = [[name, *(cells.get(column, "") for column in columns)] for name, cells in table.items()]
    lines = [f"| {' | '.join(cells)} |\n" for cells in [[corner, *columns], *rows]]
    return lines[0] + "|---" * (len(columns) + 1) + "|\n" + "".join(lines[1:])


def write(name, corner, table):
    """Put these cells in the table under the page's `<!-- table: NAME -->`, and keep its others."""
    text = PAGE.read_text(encoding="utf-8")
    found = re.search(rf"<!-- table: {name} -->\n\n((?:\|.*\n)*)", text)
    lines = [[cell.strip() for cell in line.split("|")[1:-1]] for line in found[1].splitlines()]
    merged = {row[0]: dict(zip(lines[0][1:], row[1:], strict=True)) for row in lines[2:]}
    for row, cells in table.items():
        merged[row] = merged.get(row, {}) | cells
    if table.keys() == merged.keys():
        merged = {row: merged[row] for row in table}
    parts = text[: found.start(1)], markdown(corner, merged), text[found.end(1) :]
    PAGE.write_text("".join(parts), encoding="utf-8")
