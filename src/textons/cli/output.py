"""Where results go."""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from textons._core.errors import OutputError


def check_output(path: str | None, inputs: Iterable[str | None]) -> None:
    """Before the long work, refuse an output that cannot be written or would replace an input."""
    from textons.io.outputs import check_writable

    if path is None:
        return
    check_writable(path)
    if Path(path).is_file():
        target = Path(path).stat()
        for source in filter(None, inputs):
            if Path(source).is_file() and os.path.samestat(target, Path(source).stat()):
                raise OutputError(f"cannot write {path}: it is one of the inputs")


@contextmanager
def text_output(path: str | None) -> Iterator[TextIO]:
    """Standard output, or a UTF-8 file that appears only once it is whole."""
    from textons.io.outputs import atomic_write

    if path is None:
        yield sys.stdout
        return
    with (
        atomic_write(path) as temporary,
        temporary.open("w", encoding="utf-8", errors="surrogateescape", newline="") as file,
    ):
        yield file
