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
    from textons._io.datasets.dataset import find_images
    from textons._io.messages import raise_refusals
    from textons.biometrics import save_crops

    found = find_images(images)
    refused = save_crops(images[0] if len(images) == 1 else found, output, region)
    if written := len(found) - len(refused):
        click.echo(f"Wrote {written} crop{'s' * (written != 1)} and manifest.csv to {output}")
    raise_refusals([*refused, *[None] * written])
