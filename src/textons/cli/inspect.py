"""`textons inspect`."""

import dataclasses
import json
from pathlib import Path

import click

from textons.cli.output import check_output
from textons.cli.tables import echo_table, printable


@click.command()
@click.argument("model")
@click.option("--report", metavar="FILE.html", help="Also write a page, with any patches.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def inspect(model: str, report: str | None, as_json: bool) -> None:
    """Show a model's classes, settings and size."""
    from textons._io.outputs.kinds import REPORT
    from textons.classification.classifier import load_model
    from textons.classification.inspection import summarise_model
    from textons.report.model import write_model_report

    check_output(report, REPORT, [model])
    loaded = load_model(model)
    summary = summarise_model(loaded, model)
    if as_json:
        click.echo(json.dumps(dataclasses.asdict(summary)))
    else:
        for name, value in summary.facts:
            click.echo(click.wrap_text(printable(value), 100, f"{name:<16}", " " * 16))
        classes = zip(summary.classes, summary.class_sizes, strict=True)
        echo_table([("class", "training images"), *classes])
    if report is not None:
        write_model_report(report, Path(model).name, summary, loaded.telling_textons_)
        click.echo(f"Wrote {report}", err=True)
