"""The commands that fit, apply and measure a matcher."""

import dataclasses
import json
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import click

from textons._core.errors import TextonsError
from textons.cli.biometric.options import (
    matcher_options,
    rate_option,
    subfolders_option,
    trait_option,
    traits_of,
)
from textons.cli.options import json_option, run_options
from textons.cli.output import check_output
from textons.cli.tables import echo_table

if TYPE_CHECKING:
    from textons.biometrics.samples import Subfolders


@click.command()
@click.argument("data")
@click.option("--output", "-o", metavar="MATCHER", required=True, help="The file to write.")
@subfolders_option
@matcher_options
@click.option(
    "--trust-texture",
    is_flag=True,
    help="Where a hand's images do not overlap, decide by texture, which shared damage can fool.",
)
@run_options
def fit(data: str, output: str, subfolders: "Subfolders | None", **parameters: Any) -> None:
    """Learn a matcher and calibrate its thresholds.

    DATA is a folder with one subfolder per subject, or a CSV manifest with path and subject
    columns and optionally trait and session. Use people other than those you will enrol.
    """
    from textons._store.storage import output_kind
    from textons.biometrics import Matcher, load_subjects

    dataset = load_subjects(data, subfolders)
    check_output(output, output_kind(Matcher), [data, *dataset.paths, *dataset.masks])
    matcher = Matcher(**parameters).fit(dataset)
    matcher.save(output)
    click.echo(f"Saved {output}: {len(set(dataset.labels))} people, {len(dataset)} images")
    for trait in matcher.traits_:
        comparer = matcher.comparer(trait)
        click.echo(
            f"  {trait or 'any trait'}: {comparer.method}, {comparer.region} region, "
            f"templates of {comparer.size} bytes, "
            f"false match rates from {comparer.impostors_.smallest_rate:g}"
        )
    # Said now, and not first at a search. The matcher still gives scores.
    try:
        matcher.require_safe(matcher.traits_)
        matcher.checked_rate(None, matcher.traits_)
    except TextonsError as error:
        warnings.warn(f"identify and verify will refuse to decide: {error}", stacklevel=1)


@click.command()
@click.argument("matcher")
@click.argument("references")
@click.argument("probes")
@click.option("--output", "-o", metavar="FILE.npz", required=True, help="The file to write.")
@trait_option
@run_options
def scores(matcher: str, references: str, probes: str, output: str, trait: str | None) -> None:
    """Score every probe against every reference.

    REFERENCES and PROBES are each an image, a folder or a manifest. The file holds scores
    (probes x references, higher is more alike), probes and references.
    """
    if Path(output).suffix.lower() in (".csv", ".tsv", ".txt", ".json"):
        raise click.UsageError(f"cannot write {output}: the scores are saved as an .npz file")

    import numpy as np

    from textons._io.datasets.dataset import find_images
    from textons._io.outputs.kinds import SCORES
    from textons._io.outputs.writing import atomic_write
    from textons.biometrics import load_matcher

    fitted, known, asked = load_matcher(matcher), find_images(references), find_images(probes)
    check_output(output, SCORES, [matcher, references, probes, *known.paths, *asked.paths])
    table = fitted.scores(
        known.images, asked.images, traits_of(known, trait), traits_of(asked, trait)
    )
    with atomic_write(output, SCORES) as temporary, temporary.open("wb") as file:
        np.savez(file, scores=table, probes=asked.paths, references=known.paths)
    click.echo(f"Wrote {output}: {len(asked)} probes x {len(known)} references", err=True)


@click.command()
@click.argument("data")
@subfolders_option
@matcher_options
@click.option("--traits", metavar="A,B", help="Use only these traits.")
@click.option(
    "--identity",
    type=click.Choice(["subject+trait", "subject"]),
    default="subject+trait",
    show_default=True,
    help="Whether each hand is a class, or each person.",
)
@click.option("--fuse", is_flag=True, help="Also measure each trait alone, and all of them fused.")
@click.option("--closed-set", is_flag=True, help="Learn from the enrolled images themselves.")
@rate_option
@click.option("--report", metavar="FILE.html", help="Also write a page with CMC and DET curves.")
@json_option
@run_options
def evaluate(
    data: str,
    subfolders: "Subfolders | None",
    traits: str | None,
    identity: Literal["subject", "subject+trait"],
    fuse: bool,
    false_match_rate: float | None,
    report: str | None,
    as_json: bool,
    **parameters: Any,
) -> None:
    """Measure rank 1 and error rates across visits.

    A matcher is fitted on half of the people in DATA. The others are enrolled from their first
    session and probed with the rest.
    """
    from textons import biometrics
    from textons._io.messages import listing
    from textons._io.outputs.kinds import REPORT
    from textons.report.biometrics import describe_protocol, results_table, write_biometric_report

    dataset = biometrics.load_subjects(data, subfolders)
    check_output(report, REPORT, [data, *dataset.paths, *dataset.masks])
    found = biometrics.evaluate(
        dataset,
        biometrics.Matcher(**parameters),
        traits=[name.strip() for name in traits.split(",")] if traits else None,
        identity=identity,
        fuse=fuse,
        false_match_rate=false_match_rate,
    )
    if as_json:
        click.echo(json.dumps(dataclasses.asdict(found)))
    else:
        click.echo("\n".join(f"{name}: {value}" for name, value in describe_protocol(found)))
        echo_table(results_table(found))
        if found.refusals:
            click.echo(f"Refused:{listing(found.refusals)}", err=True)
    if report is not None:
        shown = {"data": data, "subfolders": subfolders, **parameters}
        del shown["closed_set"]
        options = [(k.capitalize().replace("_", " "), v) for k, v in shown.items() if v]
        write_biometric_report(report, found, options)
        click.echo(f"Wrote {report}", err=True)
