"""`textons features`."""

import click

from textons.cli.options import extraction_options, masks_option, seed_option, settings_option
from textons.cli.output import check_output, resumable
from textons.cli.quoting import command_line


@click.command()
@click.argument("images", nargs=-1, required=True)
@click.option("--output", "-o", metavar="FILE.csv|FILE.npz", required=True, help="What to write.")
@click.option("--method", metavar="NAME", help="A method that learns nothing, such as lbp or glcm.")
@click.option("--model", metavar="MODEL", help="A trained model, of any method.")
@settings_option
@seed_option
@masks_option
@click.option(
    "--regions/--no-regions",
    default=None,
    help="Write a row for each value of a mask.  [default: if the masks are label images]",
)
@extraction_options
def features(
    images: tuple[str, ...],
    output: str,
    method: str | None,
    model: str | None,
    settings: dict[str, str],
    seed: int,
    masks: str | None,
    regions: bool | None,
) -> None:
    """Export a row of features for each image, or for each of its regions.

    IMAGES is any mix of files, folders and manifests. An image that cannot be read gets an error
    in its row, the rest go on, and the exit status is 1. If the run is interrupted, the same
    command goes on where it stopped.
    """
    import numpy as np

    from textons._io.datasets.dataset import find_images
    from textons._io.outputs.kinds import FEATURES
    from textons._run.journal import stamp
    from textons.classification.classifier import load_model
    from textons.classification.feature_export import export_features
    from textons.methods.presets import METHODS
    from textons.methods.recipe import make_recipe

    if (method is None) == (model is None):
        ready = [name for name in METHODS if not make_recipe(name).extractor.learns]
        raise click.UsageError(
            f"give either --method or --model. These methods need no model: {', '.join(ready)}"
        )
    if model is not None and settings:
        raise click.UsageError("--set goes with --method; a model keeps the settings it was given")
    found = find_images(images, masks=masks)
    check_output(output, FEATURES, [model, *images, *found.paths, *found.masks])
    job = "features", stamp(model), method, sorted(settings.items()), seed
    value_range = None
    if model is not None:
        trained = load_model(model)
        extractor, value_range = trained.extractor_, trained.value_range_
    else:
        extractor = make_recipe(str(method), settings=settings).extractor
        if extractor.learns:
            sets = [word for key, value in settings.items() for word in ("--set", f"{key}={value}")]
            train = ["train", "DATA", "--method", str(method), *sets, "-o", f"{method}.textons"]
            raise click.UsageError(
                f"{method} learns from labelled images. Train it first:\n  {command_line(train)}\n"
                f"Then give --model {method}.textons in place of --method."
            )
        extractor.fit(found.images, np.zeros(len(found), np.int64), seed)
    with resumable(*job) as resume:
        rows, columns, by_region, errors = export_features(
            extractor, found, output, regions=regions, resume=resume, value_range=value_range
        )
    click.echo(
        f"Saved {output}: {rows} row{'s' * (rows != 1)} of {columns} features"
        + ", one for each region of the masks" * by_region,
        err=True,
    )
    if errors:
        raise click.ClickException(f"{len(errors)} of {rows} rows failed, first {errors[0]}")
