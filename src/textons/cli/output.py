"""Where results go."""

import os
import signal
import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

import click

from textons._core.errors import OutputError
from textons.cli.streams import data_stream

if TYPE_CHECKING:
    from textons._io.outputs.kinds import OutputKind
    from textons._run.journal import Resume


def check_output(path: str | None, kind: "OutputKind", inputs: Iterable[str | None]) -> None:
    """Before the long work, refuse an output that cannot be written or would replace a wrong file.

    An input is never replaced, even by a file of its own kind.
    """
    from textons._io.outputs.writing import check_writable, protect_other_kinds

    if path is None:
        return
    check_writable(path)
    if Path(path).is_file():
        target = Path(path).stat()
        for source in filter(None, inputs):
            if Path(source).is_file() and os.path.samestat(target, Path(source).stat()):
                raise OutputError(f"cannot write {path}: it is one of the inputs")
    protect_other_kinds(path, kind)


@contextmanager
def standard_output() -> Iterator[TextIO]:
    """Standard output, flushed at the end."""
    yield data_stream()
    # If the reader has gone, this ends the command quietly. At exit it would print an error.
    sys.stdout.flush()


@contextmanager
def text_output(path: str | None, kind: "OutputKind") -> Iterator[TextIO]:
    """Standard output, or a UTF-8 file that appears only once it is whole."""
    from textons._io.outputs.writing import atomic_write

    if path is None:
        with standard_output() as stream:
            yield stream
        return
    with (
        atomic_write(path, kind) as temporary,
        temporary.open("w", encoding="utf-8", errors="surrogateescape", newline="") as file,
    ):
        yield file


@contextmanager
def resumable(*job: object) -> Iterator["Resume"]:
    """For work that depends on `job` and the device. SIGTERM ends it as tidily as Ctrl-C."""
    from textons._core.parallel import run_options
    from textons._run.journal import Resume

    with ExitStack() as restore:
        if threading.current_thread() is threading.main_thread():
            before = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
            restore.callback(signal.signal, signal.SIGTERM, before or signal.SIG_DFL)
        on_gpu = run_options().device == "cuda"
        yield Resume((*job, on_gpu), partial(click.echo, err=True))
