"""`textons segment`."""

import csv
from typing import Any

import click

from textons.cli.options import run_options, seed_option
from textons.cli.output import check_output, standard_output


@click.command()
@click.argument("image")
@click.option("--output", "-o", metavar="LABELS.png|.tif", required=True, help="The label image.")
@click.option("--regions", type=click.IntRange(2, 32), metavar="N", help="Find N textures.")
@click.option("--scribbles", metavar="FILE", help="Strokes, in one colour or value for each class.")
@click.option("--model", metavar="MODEL", help="Find the classes of a trained model.")
@click.option("--mask", metavar="FILE", help="Only its white pixels take part.")
@click.option("--no-data", type=float, metavar="VALUE", help="Pixels of this value take no part.")
@click.option("--overlay", metavar="FILE", help="Also write the image tinted by label.")
@click.option("--confidence", metavar="FILE", help="Also write the confidence, from 0 to 255.")
@click.option(
    "--window",
    type=click.IntRange(8, 1024),
    metavar="PIXELS",
    help="The width over which texture is pooled.  [default: chosen from the image]",
)
@click.option(
    "--memory",
    type=click.IntRange(1),
    metavar="MB",
    default=1000,
    show_default=True,
    help="For the tiles in progress.",
)
@seed_option
@run_options
def segment(
    image: str,
    output: str,
    mask: str | None,
    overlay: str | None,
    confidence: str | None,
    **options: Any,
) -> None:
    """Map the textures in one image, and print their areas as CSV: label, name, pixels, fraction.

    Say what to find with one of --regions, --scribbles and --model. Label 0 marks the pixels that
    take no part. A TIFF may be of any size, and its pixel size is kept.
    """
    if sum(options[way] is not None for way in ("regions", "scribbles", "model")) != 1:
        raise click.UsageError("give exactly one of --regions, --scribbles and --model")

    from textons import Masked, segmentation
    from textons._io.images.image_marks import TEXTURE_MAP
    from textons._io.outputs.writing import spreadsheet_text
    from textons.segmentation.result import check_map_names

    check_map_names(output, overlay, confidence)
    for path in (output, overlay, confidence):
        check_output(path, TEXTURE_MAP, [image, mask, options["scribbles"], options["model"]])
    result = segmentation.segment(image if mask is None else Masked(image, mask), **options)
    result.save(output, overlay=overlay, confidence=confidence)
    with standard_output() as file:
        table = csv.writer(file, lineterminator="\n")
        table.writerow(["label", "name", "pixels", "fraction"])
        for label, fraction in result.fractions.items():
            name = spreadsheet_text(result.names[label])
            table.writerow([label, name, result.areas[label], f"{fraction:.6f}"])
