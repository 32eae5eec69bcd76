"""`textons evaluate`."""

import dataclasses
import json
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from textons.cli.options import data_options, method_options, run_options

if TYPE_CHECKING:
    from textons.tasks.evaluation_results import Evaluation


def _parse_sizes(_: click.Context, __: click.Parameter, text: str | None) -> list[int] | None:
    return None if text is None else [click.IntRange(1)(size) for size in text.split(",")]


@click.command()
@click.argument("data")
@click.option(
    "--method",
    "methods",
    metavar="NAME",
    multiple=True,
    default=["auto"],
    show_default=True,
    help="What to use. Repeat it to compare methods on the same splits.",
)
@method_options
@click.option("--folds", type=click.IntRange(2), metavar="K", help="Cross-validate.  [default: 5]")
@click.option(
    "--train-per-class",
    metavar="N,N...",
    callback=_parse_sizes,
    help="Draw so many training images from each class, and test on the rest.",
)
@click.option(
    "--repeats",
    type=click.IntRange(1),
    metavar="N",
    default=10,
    show_default=True,
    help="Draws at each of those sizes.",
)
@click.option("--test", metavar="DATA", help="Train on all of DATA, and test on this.")
@data_options
@click.option("--json", "as_json", is_flag=True, help="Print every figure as JSON.")
@run_options
def evaluate(
    data: str,
    methods: tuple[str, ...],
    classifier: str | None,
    settings: dict[str, str],
    seed: int,
    folds: int | None,
    train_per_class: list[int] | None,
    repeats: int,
    test: str | None,
    as_json: bool,
    **data_keywords: Any,
) -> None:
    """Measure accuracy on images that were not trained on.

    DATA is a folder with one subfolder per class, or a CSV manifest with path and label columns.
    If several images show one specimen or person, say so with --group-by or --group-pattern.
    """
    from textons import load_dataset
    from textons.tasks import evaluation

    context = click.get_current_context()
    if not train_per_class and context.get_parameter_source("repeats") != ParameterSource.DEFAULT:
        raise click.UsageError("--repeats goes with --train-per-class")
    training = load_dataset(data, **data_keywords)
    testing = None if test is None else load_dataset(test, **data_keywords)
    found = evaluation.evaluate(
        training,
        methods,
        classifier=classifier,
        settings=settings,
        folds=folds,
        train_per_class=train_per_class,
        repeats=repeats,
        test=testing,
        seed=seed,
    )
    if as_json:
        click.echo(json.dumps(dataclasses.asdict(found)))
    else:
        _print(found)


def _print(found: "Evaluation") -> None:
    click.echo(found.summary)
    for result in found.results:
        click.echo(f"{result.method} {result.train_per_class or ''} {result.accuracy:.1%}")
