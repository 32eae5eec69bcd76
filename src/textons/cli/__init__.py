"""The `textons` command. Each subcommand imports what it needs only when it runs."""

import atexit
import gc
import io
import logging
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

import click

from textons._core.errors import ParameterError, TextonsError
from textons.cli.streams import escaping_streams

# Each is defined in the module of the same name.
_NAMES = (
    "demo",
    "train",
    "predict",
    "evaluate",
    "features",
    "inspect",
    "segment",
    "biometric",
    "methods",
)


class _StandardError(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        from tqdm import tqdm

        # Above any progress bar, not through it.
        tqdm.write(record.getMessage(), sys.stderr)


_standard_error = _StandardError()


@contextmanager
def _plain_messages() -> Iterator[None]:
    """Show warnings, and what the library logs, as lines on standard error."""
    log = logging.getLogger("textons")
    log.setLevel(logging.INFO)
    log.addHandler(_standard_error)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda text, *_, **__: click.echo(f"Warning: {text}", err=True)
            yield
    finally:
        log.removeHandler(_standard_error)


class _Commands(click.Group):
    """Loads commands on demand, and shows the errors that are meant for users as plain lines."""

    def list_commands(self, context: click.Context) -> list[str]:
        return list(_NAMES)

    def get_command(self, context: click.Context, name: str) -> click.Command | None:
        return getattr(import_module(f"textons.cli.{name}"), name) if name in _NAMES else None

    def invoke(self, context: click.Context) -> Any:
        if isinstance(sys.stdout, io.TextIOWrapper):
            # Names and labels come out as they are, whatever the locale.
            sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")
        with escaping_streams(), _plain_messages():
            try:
                return super().invoke(context)
            except ParameterError as error:
                raise click.UsageError(str(error)) from None
            except TextonsError as error:
                raise click.ClickException(str(error)) from None
            except BrokenPipeError:
                raise
            except OSError as error:
                # Such as a full disk behind standard output, or no room for another process.
                raise click.ClickException(str(error)) from None
            except MemoryError:
                raise click.ClickException("out of memory; try fewer --jobs") from None


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="textons")
def main() -> None:
    """Recognise textures from a few labelled images per class. Start with `textons demo`."""
    # The libraries' objects live to the end. Searching them for garbage, as they load and again
    # at exit, would take a quarter of a short command's time.
    gc.set_threshold(5000, 10, 100)
    atexit.register(gc.freeze)
