"""Aligned text tables."""

from collections.abc import Sequence

import click

from textons.cli.streams import echo_bold


def echo_table(rows: Sequence[Sequence[object]]) -> None:
    """Print a header and its rows in columns, after an empty line."""
    texts = [[printable(str(cell)) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*texts, strict=True)]
    click.echo()
    for number, row in enumerate(texts):
        line = "  ".join(map(str.ljust, row, widths)).rstrip()
        (click.echo if number else echo_bold)(line)


def printable(text: str) -> str:
    """Text from a file, with its control characters spelled out so that it stays on one line."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)
