"""The page of an evaluation."""

from collections import defaultdict

import numpy as np

from textons._core.types import PathLike
from textons.models.settings import settings_line
from textons.report.charts import Axis, Series, bar_chart, line_chart
from textons.report.confusion import confusion_matrix
from textons.report.mistakes import mistake_cards
from textons.report.page import Html, facts, folded, note, percent, section, table, tag, write_page
from textons.tasks.evaluation_results import Evaluation, Result

_SHORT_TABLE = 12
_MOST_LISTED = 100


def write_evaluation_report(
    path: PathLike, evaluation: Evaluation, command: str | None = None
) -> None:
    """Write one HTML file. It shows mistakes best if `evaluate` was asked for `lookalikes`."""
    curves = defaultdict(list)
    for result in evaluation.results:
        curves[result.method].append(result)
    finals = sorted((curve[-1] for curve in curves.values()), key=lambda result: -result.accuracy)
    write_page(
        path,
        "Evaluation",
        tag("p", evaluation.summary),
        _comparison(evaluation, finals),
        _learning_curve(curves) if len(evaluation.results) > len(curves) else None,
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
    return section(
        f"Accuracy from {size} training image{'s' * (size != 1)} a class" if size else "Accuracy",
        bar_chart([(r.method, r.accuracy, r.accuracy_interval) for r in finals]),
        _accuracies(finals),
        note(
            "Balanced accuracy counts every class equally; guessing scores "
            f"{1 / len(evaluation.classes):.1%}. Ranges are 95% confidence intervals. {grouping}"
        ),
    )


def _accuracies(results: list[Result], with_sizes: bool = False) -> Html:
    rows = [
        [
            tag("span", result.method, tag("small", result.classifier)),
            *[result.train_per_class] * with_sizes,
            percent(result.accuracy, result.accuracy_interval),
            percent(result.balanced_accuracy, result.balanced_accuracy_interval),
        ]
        for result in results
    ]
    return table(["Method", *["Trained on"] * with_sizes, "Accuracy", "Balanced accuracy"], rows)


def _learning_curve(curves: dict[str, list[Result]]) -> Html:
    sizes = [result.train_per_class or 0 for result in next(iter(curves.values()))]
    series = [
        Series(
            method,
            sizes,
            [result.accuracy for result in curve],
            *np.transpose([result.accuracy_interval for result in curve]),
        )
        for method, curve in curves.items()
    ]
    across = Axis("Training images a class", log=True, ticks=sizes)
    results = [result for curve in curves.values() for result in curve]
    return section(
        "Learning curve",
        line_chart(series, across, Axis("Accuracy", percent=True)),
        folded("Figures at each size", _accuracies(results, with_sizes=True)),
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
        for each in sorted(result.per_class, key=lambda each: each.recall or 0)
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
