"""`textons demo`."""

import os
import shlex
import subprocess
from pathlib import Path

import click


@click.command()
@click.option(
    "--out",
    metavar="DIR",
    default="textons-demo",
    show_default=True,
    type=click.Path(file_okay=False, path_type=Path),
    help="Where to write the images and results.",
)
@click.pass_context
def demo(context: click.Context, out: Path) -> None:
    """Train and test on photographs of brick, grass and gravel."""
    from textons.tasks.demo_images import write_demo_images

    write_demo_images(out)
    click.echo(f"Wrote rotated and rescaled crops to {out / 'train'} and {out / 'test'}.")
    click.echo("The first run after installing also compiles the kernels.")
    train, test, model = (str(out / name) for name in ("train", "test", "demo.textons"))
    samples = [str(path) for path in sorted((out / "test").glob("*/*-01.png"))]
    steps = (
        ["train", train, "-o", model],
        ["predict", model, *samples],
        ["evaluate", train, "--test", test],
    )
    quote = subprocess.list2cmdline if os.name == "nt" else shlex.join
    for step in steps:
        click.secho(f"\n$ textons {quote(step)}", bold=True)
        if status := context.find_root().command.main(step, "textons", standalone_mode=False):
            context.exit(status)
