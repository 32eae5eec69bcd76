"""`textons demo`."""

from pathlib import Path

import click

from textons.cli.quoting import command_line
from textons.cli.streams import echo_bold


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
    from textons._io.datasets.demo_images import write_demo_images

    write_demo_images(out)
    click.echo(f"Wrote rotated and rescaled crops to {out / 'train'} and {out / 'test'}.")
    train, test, model, report = (
        str(out / name) for name in ("train", "test", "demo.textons", "report.html")
    )
    samples = [str(path) for path in sorted((out / "test").glob("*/*-01.png"))]
    compared = ["--method", "auto", "--method", "vz-mr8", "--method", "glcm"]
    steps = (
        ["train", train, "-o", model],
        ["predict", model, *samples],
        ["evaluate", train, "--test", test, *compared, "--report", report],
    )
    for step in steps:
        echo_bold(f"\n$ {command_line(step)}")
        if status := context.find_root().command.main(step, "textons", standalone_mode=False):
            context.exit(status)
    click.echo(f"\nOpen {Path(report).absolute().as_uri()} to see the results.")
