"""A biometric evaluation as a table and as a page."""

from collections.abc import Iterable

import numpy as np

from textons._core.types import PathLike
from textons.biometrics import Evaluation
from textons.report.charts import Axis, Series, line_chart
from textons.report.page import facts, note, section, table, write_page


def describe_protocol(evaluation: Evaluation) -> list[tuple[str, str]]:
    """What the figures rest on, as names and values."""
    people = f"{evaluation.fitted_people} people"
    if evaluation.protocol == "closed set":
        people = f"the enrolled images of the {people} who are tested"
    else:
        people += f", tested on {evaluation.tested_people} others"
    visits = "later visits" if evaluation.across_visits else "the same visit"
    lines = [("Protocol", evaluation.protocol), ("Fitted on", people), ("Probes from", visits)]
    refused = f"{evaluation.failure_to_acquire_rate:.2%} ({len(evaluation.refusals)} refused)"
    lines.append(("Failures to acquire", refused))
    if evaluation.requested_false_match_rate is not None:
        lines.append(("FMR asked for", f"{100 * evaluation.requested_false_match_rate:.3g}%"))
    if weights := evaluation.trait_weights:
        lines.append(("Weights", ", ".join(f"{name} {w:.2f}" for name, w in weights.items())))
    return lines


def results_table(evaluation: Evaluation) -> list[list[str]]:
    """A header and a row for each result."""

    def share(value: float | None, interval: tuple[float, float] | None = None) -> str:
        span = f" ({100 * interval[0]:.2f}-{100 * interval[1]:.2f})" if interval else ""
        return "-" if value is None else f"{100 * value:.2f}{span}"

    header = ["Test", "Classes", "Probes", "Rank 1 %", "EER %", "EER threshold", "FMR %", "FNMR %"]
    return [header] + [
        [
            result.name,
            str(result.classes),
            str(result.probes),
            share(result.rank1, result.rank1_interval),
            share(result.eer, result.eer_interval),
            f"{result.eer_threshold:.2f}",
            share(result.false_match_rate),
            share(result.false_non_match_rate),
        ]
        for result in evaluation.results
    ]


def write_biometric_report(
    path: PathLike, evaluation: Evaluation, options: Iterable[tuple[str, object]] = ()
) -> None:
    """Write the figures with their CMC and DET curves. The page shows no images and no names."""
    header, *rows = results_table(evaluation)
    ranks = [Series(r.name, np.arange(len(r.cmc)) + 1, r.cmc) for r in evaluation.results]
    errors = [Series(r.name, *np.transpose(r.det)) for r in evaluation.results]
    write_page(
        path,
        f"Biometric evaluation: {evaluation.protocol}",
        section(
            "Results",
            *map(note, evaluation.notes),
            table(header, rows),
            note(
                "Brackets hold 95% intervals from resampling people. Thresholds are in deviations "
                "above the mean score of strangers. The false match rate (FMR) and false non-match "
                "rate (FNMR) are measured at the matcher's own threshold for the rate asked for."
            ),
        ),
        section(
            "Identification (CMC)",
            line_chart(ranks, Axis("Rank"), Axis("Probes found by this rank", percent=True)),
        ),
        section(
            "Verification (DET)",
            line_chart(
                errors,
                Axis("False match rate", log=True, percent=True),
                Axis("False non-match rate", log=True, percent=True),
            ),
            note("A rate of zero is drawn on the edge."),
        ),
        section("Protocol", facts([*describe_protocol(evaluation), *options])),
    )
