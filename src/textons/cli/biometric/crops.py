"""`textons biometric crop`."""

from typing import Literal

import click

from textons.cli.options import run_options


@click.command()
@click.argument("images", nargs=-1, required=True)
@click.option("--output", "-o", metavar="DIR", required=True, help="A new or empty folder.")
@click.option(
    "--region", type=click.Choice(["whole", "centre", "hand"]), default="hand", show_default=True
)
@run_options
def crop(images: tuple[str, ...], output: str, region: Literal["whole", "centre", "hand"]) -> None:
    """Save the regions that a matcher would see, with a manifest.

    IMAGES is any mix of files, folders and manifests. An image that is refused is named, the rest
    go on, and the exit status is 1.
    """
    from textons.io.datasets import find_images
    from textons.io.messages import listing
    from textons.tasks.biometrics import save_crops

    found = find_images(images)
    refused = list(map(str, save_crops(found, output, region)))
    click.echo(f"Wrote {len(found) - len(refused)} crops and manifest.csv to {output}")
    if refused:
        raise click.ClickException(f"{len(refused)} images were refused:{listing(refused, 100)}")
