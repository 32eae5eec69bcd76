"""`textons predict`."""

import csv
from pathlib import Path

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
@click.option(
    "--heat-maps",
    metavar="DIR",
    type=click.Path(file_okay=False, path_type=Path),
    help="Also draw where in each image the evidence for its label lies.",
)
@masks_option
@run_options
def predict(
    model: str,
    images: tuple[str, ...],
    output: str | None,
    flag_unfamiliar: bool,
    heat_maps: Path | None,
    masks: str | None,
) -> None:
    """Label images, as CSV: path, label, confidence, error.

    IMAGES is any mix of files, folders and manifests. An image that cannot be read gets an error
    in its row, the rest go on, and the exit status is 1.
    """
    from textons import ImageError, load
    from textons.io.datasets import find_images
    from textons.io.outputs import prepare_folder, spreadsheet_text
    from textons.tasks.evidence import write_heat_map

    classifier = load(model)
    found = find_images(images, masks=masks)
    check_output(output, [model, *images, *found.paths, *found.masks])
    columns = ["path", "label", "confidence", "error"] + ["unfamiliar"] * flag_unfamiliar
    if heat_maps is not None:
        prepare_folder(heat_maps, filter(None, [*found.paths, *found.masks]))
        columns.append("heat_map")
    errors = []
    with text_output(output) as file:
        table = csv.DictWriter(file, columns, extrasaction="ignore", lineterminator="\n")
        table.writeheader()
        rows = zip(found.paths, found.images, classifier.predictions(found.images), strict=True)
        for number, (path, image, result) in enumerate(rows, 1):
            if isinstance(result, ImageError):
                errors.append(result)
                cells = {"error": spreadsheet_text(str(result))}
            else:
                cells = {
                    "label": spreadsheet_text(str(result.label)),
                    "confidence": f"{result.confidence:.4f}",
                    "unfamiliar": str(result.unfamiliar).lower(),
                }
                if heat_maps is not None:
                    # Images in different folders can share a name.
                    drawing = heat_maps / f"{number:04}-{Path(path).stem[:50]}.png"
                    write_heat_map(drawing, classifier, image, result.label)
                    cells["heat_map"] = spreadsheet_text(str(drawing))
            table.writerow({"path": spreadsheet_text(path), **cells})
    if errors:
        raise click.ClickException(
            f"{len(errors)} of {len(found)} images failed, first {errors[0]}"
        )
