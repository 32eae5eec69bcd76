"""`textons train`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import click

from textons.cli.options import data_options, extraction_options, method_options
from textons.cli.output import check_output
from textons.cli.tables import printable

if TYPE_CHECKING:
    from textons.classification.suspect_labels import SuspectLabel

_MOST_NAMED = 20


@click.command()
@click.argument("data")
@click.option("--output", "-o", metavar="MODEL", required=True, help="The model file to write.")
@click.option("--method", metavar="NAME", default="auto", show_default=True, help="What to use.")
@click.option(
    "--patches", is_flag=True, help="Keep small patches of the images, for `inspect --report`."
)
@method_options
@data_options
@extraction_options
def train(
    data: str,
    output: str,
    method: str,
    patches: bool,
    classifier: str | None,
    settings: dict[str, str],
    seed: int,
    **data_keywords: Any,
) -> None:
    """Learn a model from labelled images.

    DATA is a folder with one subfolder per class, or a CSV manifest with path and label columns.
    """
    from textons import DataError, TextureClassifier, load_dataset
    from textons._store.storage import output_kind

    dataset = load_dataset(data, **data_keywords)
    check_output(output, output_kind(TextureClassifier), [data, *dataset.paths, *dataset.masks])
    model = TextureClassifier(method, classifier, settings or None, seed, patches=patches)
    try:
        model.fit(dataset)
    except DataError as error:
        raise DataError(f"{data}: {error}") from None
    model.save(output)
    click.echo(f"Saved {output}: {method}, {len(model.classes_)} classes, {len(dataset)} images")
    _name_suspects(model.suspect_labels_, dataset.paths)


def _name_suspects(suspects: Sequence["SuspectLabel"], paths: Sequence[str]) -> None:
    if not suspects:
        return
    lines = [
        "Check these labels. Judged by the other images, each of these looks like another class:"
    ]
    lines += [
        f"  {paths[image]}: labelled {label}, looks like {looks_like} ({confidence:.0%})"
        for image, label, looks_like, confidence in suspects[:_MOST_NAMED]
    ]
    if (more := len(suspects) - _MOST_NAMED) > 0:
        lines.append(
            f"  and {more} more; `textons evaluate --predictions FILE.csv` lists every image"
        )
    click.echo("\n".join(map(printable, lines)), err=True)
