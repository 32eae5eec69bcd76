"""Standard streams that escape whatever a command prints, so that no message has to."""

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from typing import Any, TextIO, cast

import click

from textons._core.terminal import escaped

# How a progress bar starts a write: by going back to the start of its line, or up to that line.
_BAR_MOVEMENT = re.compile(r"\r|(\x1b\[A)+\Z|")


class _Escaping:
    def __init__(self, stream: TextIO) -> None:
        self.unescaped = stream

    def write(self, text: str) -> int:
        movement = cast(re.Match[str], _BAR_MOVEMENT.match(text))
        self.unescaped.write(movement[0] + escaped(text[movement.end() :]))
        return len(text)

    def __getattr__(self, name: str) -> Any:
        # Given the bytes beneath, click would write to them directly.
        if name in ("buffer", "writelines"):
            raise AttributeError(name)
        return getattr(self.unescaped, name)


def _unescaped(stream: TextIO) -> TextIO:
    return getattr(stream, "unescaped", stream)


@contextmanager
def escaping_streams() -> Iterator[None]:
    """Escape all that is printed inside, and the message of an error that click will print."""
    # A stream that the shell has closed is None.
    out, err = (
        each and cast(TextIO, _Escaping(_unescaped(each))) for each in (sys.stdout, sys.stderr)
    )
    try:
        with redirect_stdout(out), redirect_stderr(err):
            yield
    except click.ClickException as error:
        error.message = escaped(error.message)  # type: ignore[misc]
        raise


def data_stream() -> TextIO:
    """Standard output for a table, whose names stay exact for a file or another program."""
    return sys.stdout if sys.stdout.isatty() else _unescaped(sys.stdout)


def echo_bold(text: str) -> None:
    """Print a heading."""
    click.secho(escaped(text), _unescaped(sys.stdout), bold=True)
