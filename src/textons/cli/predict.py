"""`textons predict`."""

import csv

import click

from textons.cli.options import masks_option, run_options
from textons.cli.output import check_output, text_output


@click.command()
@click.argument("model")
@click.argument("images", nargs=-1, required=True)
@click.option("--output", "-o", metavar="FILE.csv", help="In place of standard output.")
@click.option(
    "--flag-unfamiliar",
    is_flag=True,
    help="Add a column that says whether each image resembles no class.",
)
@masks_option
@run_options
def predict(
    model: str,
    images: tuple[str, ...],
    output: str | None,
    flag_unfamiliar: bool,
    masks: str | None,
) -> None:
    """Label images, as CSV: path, label, confidence, error.

    IMAGES is any mix of files, folders and manifests. An image that cannot be read gets an error
    in its row, the rest go on, and the exit status is 1.
    """
    from textons import ImageError, load
    from textons.io.datasets import find_images
    from textons.io.outputs import spreadsheet_text

    classifier = load(model)
    found = find_images(images, masks=masks)
    check_output(output, [model, *images, *found.paths, *found.masks])
    columns = ["path", "label", "confidence", "error"] + ["unfamiliar"] * flag_unfamiliar
    errors = []
    with text_output(output) as file:
        table = csv.DictWriter(file, columns, extrasaction="ignore", lineterminator="\n")
        table.writeheader()
        for path, result in zip(found.paths, classifier.predictions(found.images), strict=True):
            if isinstance(result, ImageError):
                errors.append(result)
                cells = {"error": spreadsheet_text(str(result))}
            else:
                cells = {
                    "label": spreadsheet_text(str(result.label)),
                    "confidence": f"{result.confidence:.4f}",
                    "unfamiliar": str(result.unfamiliar).lower(),
                }
            table.writerow({"path": spreadsheet_text(path), **cells})
    if errors:
        raise click.ClickException(
            f"{len(errors)} of {len(found)} images failed, first {errors[0]}"
        )
