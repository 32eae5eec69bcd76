"""The page of an evaluation."""

from collections import defaultdict

import numpy as np

from textons._core.setting_text import settings_line
from textons._core.types import PathLike
from textons.evaluation.results import Evaluation, Figure, Result, weakest_first
from textons.report.charts import Axis, Series, bar_chart, line_chart
from textons.report.confusion import confusion_matrix
from textons.report.mistakes import mistake_cards
from textons.report.page import Html, facts, folded, note, percent, section, table, tag, write_page

_SHORT_TABLE = 12
_MOST_LISTED = 100
_NAMES: dict[Figure, str] = {"accuracy": "Accuracy", "balanced_accuracy": "Balanced accuracy"}


def write_evaluation_report(
    path: PathLike, evaluation: Evaluation, command: str | None = None
) -> None:
    """Write one HTML file. It shows mistakes best if `evaluate` was asked for `lookalikes`."""
    curves = defaultdict(list)
    for result in evaluation.results:
        curves[result.method].append(result)
    finals = evaluation.ranking
    write_page(
        path,
        "Evaluation",
        tag("p", evaluation.summary),
        _comparison(evaluation, finals),
        _learning_curve(curves, evaluation.leading_figure)
        if len(evaluation.results) > len(curves)
        else None,
        _duplicates(evaluation),
        *(_details(result, evaluation, shown=result is finals[0]) for result in finals),
        section(
            "To repeat this run",
            command and tag("pre", command),
            facts(
                [("Seed", evaluation.seed)]
                + [(f"{r.method}, {r.classifier}", settings_line(r.settings)) for r in finals]
            ),
        ),
    )


def _comparison(evaluation: Evaluation, finals: list[Result]) -> Html:
    size = finals[0].train_per_class
    grouping = (
        "They allow for the likeness of images in one group."
        if evaluation.groups
        else "They take every image for a separate specimen: if several show the same one, "
        "these figures are too high, and the images need groups."
    )
    figure = evaluation.leading_figure
    return section(
        _NAMES[figure]
        + (f" from {size} training image{'s' * (size != 1)} a class" if size else ""),
        bar_chart([(result.method, *result.rate(figure)) for result in finals]),
        _accuracies(finals, figure),
        note(
            "The classes are uneven, so plain accuracy can hide a rare class that is missed. "
            * (figure == "balanced_accuracy"),
            "Balanced accuracy counts every class equally; guessing scores "
            f"{1 / len(evaluation.classes):.1%}. Ranges are 95% confidence intervals. {grouping}",
            " AUROC is the chance that one image of each class is scored in the right order."
            * (finals[0].auroc is not None),
        ),
    )


def _accuracies(results: list[Result], figure: Figure, with_sizes: bool = False) -> Html:
    def columns(result: Result) -> dict[str, object]:
        cells: dict[str, object] = {
            "Method": tag("span", result.method, tag("small", result.classifier))
        }
        if with_sizes:
            cells["Trained on"] = result.train_per_class
        cells[_NAMES[figure]] = percent(*result.rate(figure))
        if figure == "balanced_accuracy":
            weakest = result.weakest_class
            cells["Weakest class"] = tag(
                "span", percent(weakest.recall), tag("small", weakest.label)
            )
        if result.auroc is not None:
            cells["AUROC"] = f"{result.auroc:.3f}"
        return cells | {name: percent(*result.rate(each)) for each, name in _NAMES.items()}

    rows = list(map(columns, results))
    return table(list(rows[0]), [list(cells.values()) for cells in rows])


def _learning_curve(curves: dict[str, list[Result]], figure: Figure) -> Html:
    sizes = [result.train_per_class or 0 for result in next(iter(curves.values()))]
    series = [
        Series(
            method,
            sizes,
            [result.rate(figure).value for result in curve],
            *np.transpose([result.rate(figure).interval for result in curve]),
        )
        for method, curve in curves.items()
    ]
    across = Axis("Training images a class", log=True, ticks=sizes)
    results = [result for curve in curves.values() for result in curve]
    return section(
        "Learning curve",
        line_chart(series, across, Axis(_NAMES[figure], percent=True)),
        folded("Figures at each size", _accuracies(results, figure, with_sizes=True)),
    )


def _duplicates(evaluation: Evaluation) -> Html | None:
    parts = [
        folded(
            f"{title}: {len(lines)}",
            note(remark, f" These are the first {_MOST_LISTED}." * (len(lines) > _MOST_LISTED)),
            tag("ul", *(tag("li", line) for line in lines[:_MOST_LISTED])),
        )
        for title, remark, lines in evaluation.duplicate_notices
    ]
    return section("Duplicates", *parts) if parts else None


def _details(result: Result, evaluation: Evaluation, shown: bool) -> Html:
    classes = [
        [
            each.label,
            each.images,
            percent(each.recall, each.recall_interval),
            percent(each.precision, each.precision_interval),
        ]
        for each in weakest_first(result.per_class)
    ]
    groups = [
        [each.group, each.images, percent(each.accuracy)]
        for each in sorted(result.per_group, key=lambda each: each.accuracy)
    ]
    size = result.train_per_class
    return section(
        f"{result.method} in detail" + (f", trained on {size} a class" if size else ""),
        folded(
            "Confusion matrix", confusion_matrix(evaluation.classes, result.confusion), shown=shown
        ),
        folded(
            "Mistakes of the first split" if size and evaluation.splits > 1 else "Mistakes",
            mistake_cards(result.mistakes),
            shown=shown,
        ),
        folded(
            "Each class, weakest first",
            table(["Class", "Images", "Recall", "Precision"], classes),
            note(
                "Recall is the share of a class that was found. "
                "Precision is the share of the images given its label that deserved it."
            ),
            shown=shown and len(classes) <= _SHORT_TABLE,
        ),
        folded("Each group, weakest first", table(["Group", "Images", "Accuracy"], groups))
        if groups
        else None,
    )
