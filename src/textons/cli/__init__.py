"""The `textons` command. Each subcommand imports what it needs only when it runs."""

import warnings
from typing import Any

import click

from textons._core.errors import ParameterError, TextonsError
from textons.cli.demo import demo
from textons.cli.methods import methods
from textons.cli.predict import predict
from textons.cli.train import train


class _Commands(click.Group):
    """Shows the errors and warnings that are meant for users as plain lines."""

    def invoke(self, context: click.Context) -> Any:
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


for _command in (demo, methods, train, predict):
    main.add_command(_command)
