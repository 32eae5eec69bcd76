"""`textons evaluate`."""

import dataclasses
import json
import os
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from textons.cli.options import data_options, extraction_options, json_option, method_options
from textons.cli.output import check_output
from textons.cli.quoting import command_line
from textons.cli.tables import echo_table

if TYPE_CHECKING:
    from textons.evaluation.results import Evaluation, Interval, Result

_MOST_CLASSES_SHOWN = 12
_NOT_REPEATED = ("data", "report", "predictions", "as_json", "jobs", "scheduler", "quiet", "help")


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
@click.option(
    "--allow-overlaps",
    is_flag=True,
    help="Let near-copies and overlapping crops lie on both sides of a split.",
)
@data_options
@click.option("--report", metavar="FILE.html", help="Also write a page with charts and mistakes.")
@click.option(
    "--predictions",
    metavar="FILE.csv",
    help="Also write each image's held-out prediction, to find wrong labels.",
)
@json_option
@extraction_options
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
    allow_overlaps: bool,
    report: str | None,
    predictions: str | None,
    as_json: bool,
    **data_keywords: Any,
) -> None:
    """Measure accuracy on images that were not trained on.

    DATA is a folder with one subfolder per class, or a CSV manifest with path and label columns.
    If several images show one specimen or person, say so with --group-by or --group-pattern.
    """
    from textons import load_dataset, write_predictions
    from textons._io.outputs.kinds import HELD_OUT_PREDICTIONS, REPORT
    from textons.evaluation import task as evaluation
    from textons.report.evaluation import write_evaluation_report

    context = click.get_current_context()
    if not train_per_class and context.get_parameter_source("repeats") != ParameterSource.DEFAULT:
        raise click.UsageError("--repeats goes with --train-per-class")
    if report and predictions and os.path.realpath(report) == os.path.realpath(predictions):
        raise click.UsageError("--report and --predictions need different files")
    training = load_dataset(data, **data_keywords)
    testing = None if test is None else load_dataset(test, **data_keywords)
    files = [file for part in (training, testing) if part for file in (*part.paths, *part.masks)]
    check_output(report, REPORT, [data, test, *files])
    check_output(predictions, HELD_OUT_PREDICTIONS, [data, test, *files])
    found = evaluation.evaluate(
        training,
        methods,
        classifier=classifier,
        settings=settings,
        folds=folds,
        train_per_class=train_per_class,
        repeats=repeats,
        test=testing,
        allow_overlaps=allow_overlaps,
        seed=seed,
        lookalikes=report is not None,
    )
    if as_json:
        click.echo(json.dumps(_fields(found)))
    else:
        _print(found)
    if predictions is not None:
        write_predictions(predictions, found)
        click.echo(f"Wrote {predictions}: the predictions of {found.ranking[0].method}", err=True)
    if report is not None:
        write_evaluation_report(report, found, _as_typed(context))
        click.echo(f"Wrote {report}", err=True)


def _fields(found: "Evaluation") -> dict[str, Any]:
    """All but the predictions, which are long and have a file of their own."""
    fields = dataclasses.asdict(found)
    for result in fields["results"]:
        del result["predictions"]
    return {"leading_figure": found.leading_figure} | fields


def _print(found: "Evaluation") -> None:
    from textons.evaluation.results import weakest_first

    click.echo(found.summary)
    sized = found.protocol == "learning curve"
    uneven = found.leading_figure == "balanced_accuracy"

    def columns(result: "Result") -> dict[str, object]:
        plain, balanced = (_percent(*result.rate(f)) for f in ("accuracy", "balanced_accuracy"))
        cells: dict[str, object] = {"method": result.method, "classifier": result.classifier}
        if sized:
            cells["trained on"] = result.train_per_class
        if uneven:
            weakest = result.weakest_class
            cells["balanced accuracy (95% CI)"] = balanced
            cells["weakest class"] = f"{weakest.label} {weakest.recall:.1%}"
        else:
            cells |= {"accuracy (95% CI)": plain, "balanced": balanced}
        if result.auroc is not None:
            cells["AUROC"] = f"{result.auroc:.3f}"
        return cells | {"accuracy": plain} if uneven else cells

    table = list(map(columns, found.results))
    echo_table([list(table[0]), *(list(cells.values()) for cells in table)])
    if len(found.results) == 1:
        weakest = weakest_first(found.results[0].per_class)
        rows = [
            [
                each.label,
                each.images,
                _percent(each.recall, each.recall_interval),
                _percent(each.precision, each.precision_interval),
            ]
            for each in weakest[:_MOST_CLASSES_SHOWN]
        ]
        name = "class" if len(rows) == len(weakest) else "weakest classes"
        echo_table([[name, "images", "recall", "precision"], *rows])


def _percent(value: float | None, interval: "Interval | None") -> str:
    if value is None or interval is None:
        return "-"
    return f"{value:6.1%} ({100 * interval[0]:.1f}-{100 * interval[1]:.1f})"


def _as_typed(context: click.Context) -> str:
    """The command that gives these figures again."""
    words = ["evaluate", context.params["data"]]
    for option in context.command.params:
        name = str(option.name)
        if name in _NOT_REPEATED or context.get_parameter_source(name) == ParameterSource.DEFAULT:
            continue
        match context.params[name]:
            case True:
                words.append(option.opts[0])
                continue
            case dict(settings):
                values = [f"{key}={value}" for key, value in settings.items()]
            case tuple(repeated):
                values = list(repeated)
            case list(sizes):
                values = [",".join(map(str, sizes))]
            case value:
                values = [str(value)]
        words += [word for value in values for word in (option.opts[0], value)]
    return command_line(words)
