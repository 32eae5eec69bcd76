"""`textons predict`."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import click

from textons.cli.options import extraction_options, masks_option
from textons.cli.output import check_output, resumable, text_output


@click.command()
@click.argument("model")
@click.argument("images", nargs=-1, required=True)
@click.option("--output", "-o", metavar="FILE.csv", help="In place of standard output.")
@click.option(
    "--flag-unfamiliar/--no-flag-unfamiliar",
    default=True,
    help="Flag the images that resemble no class (the default), or assume that none does.",
)
@click.option(
    "--heat-maps",
    metavar="DIR",
    type=click.Path(file_okay=False, path_type=Path),
    help="Also draw where in each image the evidence for its label lies.",
)
@masks_option
@extraction_options
def predict(
    model: str,
    images: tuple[str, ...],
    output: str | None,
    flag_unfamiliar: bool,
    heat_maps: Path | None,
    masks: str | None,
) -> None:
    """Label images, as CSV: path, label, confidence, error, unfamiliar.

    IMAGES is any mix of files, folders and manifests. An image that cannot be read gets an error
    in its row, the rest go on, and the exit status is 1. If a run with --output is interrupted,
    the same command goes on where it stopped.
    """
    from textons import ImageError
    from textons._io.datasets.dataset import find_images
    from textons._io.outputs.kinds import PREDICTIONS
    from textons._io.outputs.writing import csv_cell, prepare_folder, protect_other_kinds
    from textons._run.journal import journaled, stamp
    from textons.classification.classifier import load_model

    if Path(model).is_dir():
        raise click.ClickException(f"{model} is a folder; give the model first, then the images")
    job = "predict", stamp(model), flag_unfamiliar
    classifier = load_model(model)
    found = find_images(images, masks=masks)
    check_output(output, PREDICTIONS, [model, *images, *found.paths, *found.masks])
    extras = ["unfamiliar"] * flag_unfamiliar
    sources, drawings = found.images, []
    if heat_maps is not None:
        from textons._io.images.image_marks import HEAT_MAP
        from textons.classification.evidence import write_heat_map

        prepare_folder(heat_maps, filter(None, [*found.paths, *found.masks]))
        extras.append("heat_map")
        # Images in different folders can share a name.
        numbered = enumerate(found.paths, 1)
        drawings = [heat_maps / f"{n:04}-{Path(path).stem[:50]}.png" for n, path in numbered]
        for drawing in drawings:
            protect_other_kinds(drawing, HEAT_MAP)

    def compute(chosen: Sequence[int]) -> Iterator[bytes | ImageError]:
        predictions = classifier.predictions(
            [sources[image] for image in chosen], flag_unfamiliar=flag_unfamiliar
        )
        for image, result in zip(chosen, predictions, strict=True):
            if isinstance(result, ImageError):
                yield result
                continue
            cells = [str(result.label), f"{result.confidence:.4f}", ""]
            cells += [str(result.unfamiliar).lower()] * flag_unfamiliar
            if drawings:
                write_heat_map(drawings[image], classifier, sources[image], result.label)
                cells.append(str(drawings[image]))
            yield ",".join(map(csv_cell, cells)).encode(errors="surrogateescape")

    errors = []
    with (
        resumable(*job) as resume,
        journaled(output, resume, found, compute, drawings) as results,
        text_output(output, PREDICTIONS) as file,
    ):
        print("path", "label", "confidence", "error", *extras, sep=",", file=file)
        for path, result in zip(found.paths, results, strict=True):
            if isinstance(result, ImageError):
                errors.append(str(result))
                cells = ",".join(["", "", csv_cell(str(result)), *[""] * len(extras)])
            else:
                cells = result.decode(errors="surrogateescape")
            file.write(f"{csv_cell(path)},{cells}\n")
    if output is not None:
        labelled = len(found) - len(errors)
        click.echo(f"Saved {output}: {labelled} image{'s' * (labelled != 1)} labelled", err=True)
    if errors:
        raise click.ClickException(
            f"{len(errors)} of {len(found)} images failed, first {errors[0]}"
        )
