"""The `textons` command. Each subcommand imports what it needs only when it runs."""

import io
import sys
import warnings
from importlib import import_module
from typing import Any

import click

from textons._core.errors import ParameterError, TextonsError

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


class _Commands(click.Group):
    """Shows the errors and warnings that are meant for users as plain lines."""

    def list_commands(self, context: click.Context) -> list[str]:
        return list(_NAMES)

    def get_command(self, context: click.Context, name: str) -> click.Command | None:
        return getattr(import_module(f"textons.cli.{name}"), name) if name in _NAMES else None

    def invoke(self, context: click.Context) -> Any:
        if isinstance(sys.stdout, io.TextIOWrapper):
            # Names and labels come out as they are, whatever the locale.
            sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")
        with warnings.catch_warnings():
            warnings.showwarning = lambda text, *_, **__: click.echo(f"Warning: {text}", err=True)
            try:
                return super().invoke(context)
            except ParameterError as error:
                raise click.UsageError(str(error)) from None
            except TextonsError as error:
                raise click.ClickException(str(error)) from None
            except MemoryError:
                raise click.ClickException("out of memory; try fewer --jobs") from None


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="textons")
def main() -> None:
    """Recognise textures from a few labelled images per class. Start with `textons demo`."""
