"""Rerun the published protocol: n random training images a class, and the rest for testing.

python benchmarks/published.py run DATA -m vz-mr8 -m lbp --sizes 5,10,20,40 -o results.json
python benchmarks/published.py rerun DATA results.json -o again.json
python benchmarks/published.py time DATA -m vz-mr8 -m lbp -o results.json
python benchmarks/published.py render results.json
"""

import json
import time
from collections import defaultdict
from pathlib import Path

import click
import numpy as np

from textons._core.errors import TextonsError
from textons._core.parallel import run_with
from textons._io.datasets.dataset import load_dataset
from textons._io.images.picture import open_picture
from textons._io.outputs.kinds import OutputKind
from textons._io.outputs.writing import atomic_write, check_writable
from textons.classifiers.base import encode_labels, group_rows
from textons.evaluation.task import evaluate
from textons.methods.presets import METHODS
from textons.methods.recipe import classifier_name, make_recipe

PAGE = Path(__file__).parents[1] / "docs" / "comparison.md"


def read_records(path):
    try:
        records = json.loads(path.read_text(encoding="utf-8")) if path.exists() else []
    except ValueError as error:
        raise click.ClickException(f"{path} is not a results file: {error}") from None
    if not isinstance(records, list) or not all(isinstance(r, dict) and "at" in r for r in records):
        raise click.ClickException(f"{path} is not a results file")
    return records


RESULTS = OutputKind("a results file", lambda path: isinstance(read_records(path), list))


def append_records(path, records):
    stamped = [record | {"at": time.time()} for record in records]
    text = "[\n" + ",\n".join(map(json.dumps, read_records(path) + stamped)) + "\n]\n"
    with atomic_write(path, RESULTS) as temporary:
        temporary.write_text(text, encoding="utf-8")


def results_file(_context, _option, path):
    check_writable(path)
    read_records(path)
    return path


def parse_settings(_context, _option, pairs):
    if not all("=" in pair for pair in pairs):
        raise click.BadParameter("write KEY=VALUE")
    return dict(sorted(pair.split("=", 1) for pair in pairs))


def parse_sizes(text):
    return [int(size) for size in text.split(",")]


output_option = click.option(
    "-o",
    "--output",
    type=Path,
    required=True,
    callback=results_file,
    help="A JSON file to add the results to.",
)


def measuring(command):
    """The arguments that `run` and `time` share."""
    for decorator in (
        click.argument("data", type=click.Path(exists=True, path_type=Path)),
        click.option("-m", "--method", "methods", multiple=True, help="Default: all but deep."),
        click.option("--set", "settings", multiple=True, callback=parse_settings, help="KEY=VALUE"),
        click.option("--name", help="What to call the data. Default: its folder's name."),
        output_option,
    ):
        command = decorator(command)
    return command


def chosen(methods):
    return methods or [name for name in METHODS if name != "deep"]


@click.group(help=__doc__.partition("\n")[0])
def main():
    pass


@main.command()
@measuring
@click.option("--sizes", type=parse_sizes, default="5,10,20", help="Training images a class.")
@click.option("--splits", default=10, show_default=True)
@click.option("--classifier", help="Default: each method's own.")
@click.option("--jobs", default=-1, help="Threads. Default: every core.")
def run(data, methods, settings, name, output, sizes, splits, classifier, jobs):
    """Measure accuracy. Each method's results are saved as it finishes."""
    with run_with(jobs):
        for method in chosen(methods):
            identity = {"data": name or data.resolve().name, "method": method, "settings": settings}
            append_records(output, accuracies(data, identity, classifier, sizes, splits))


@main.command()
@click.argument("data", type=click.Path(exists=True, path_type=Path))
@click.argument("earlier", type=click.Path(exists=True, path_type=Path))
@output_option
def rerun(data, earlier, output):
    """Repeat the runs of an EARLIER results file, except those that the output already holds."""
    done, runs = planned(read_records(output)), defaultdict(list)
    for (*row, size), splits in planned(read_records(earlier)).items():
        if (*row, size) not in done:
            runs[*row, splits].append(size)
    for (name, method, settings, classifier, splits), sizes in runs.items():
        identity = {"data": name, "method": method, "settings": dict(settings)}
        own = classifier == classifier_name(METHODS[method].classifier)
        append_records(
            output, accuracies(data, identity, None if own else classifier, sorted(sizes), splits)
        )


def planned(records):
    """The number of splits of each data set, method, settings, classifier and size."""
    return {
        (r["data"], r["method"], tuple(r["settings"].items()), r["classifier"], r["size"]): len(
            r["splits"]
        )
        for r in records
        if "size" in r
    }


def accuracies(data, identity, classifier, sizes, splits):
    results = evaluate(
        load_dataset(data),
        identity["method"],
        classifier=classifier,
        settings=identity["settings"],
        train_per_class=sizes,
        repeats=splits,
        # The published protocols draw from all images, whatever they share.
        allow_overlaps=True,
    ).results
    found = "  ".join(f"{r.train_per_class}: {100 * r.accuracy:.1f}" for r in results)
    click.echo("  ".join([*map(str, identity.values()), results[0].classifier, found]))
    return [
        identity
        | {
            "classifier": result.classifier,
            "size": result.train_per_class,
            "splits": [round(accuracy, 5) for accuracy in result.split_accuracies],
        }
        for result in results
    ]


@main.command("time")
@measuring
@click.option("--images", "count", type=click.IntRange(1), default=10, show_default=True)
def time_per_image(data, methods, settings, name, output, count):
    """Measure the median time from file to features on one thread, after one image a class."""
    dataset = load_dataset(data)
    images, codes = dataset.images, encode_labels(dataset.labels, len(dataset))[1]
    first = [rows[0] for rows in group_rows(codes)]
    timed = [images[i] for i in np.linspace(0, len(images) - 1, count).astype(int)]
    for method in chosen(methods):
        with run_with(jobs=1):
            extractor = make_recipe(method, settings=settings).extractor
            extractor.fit([images[i] for i in first], codes[first])
            seconds = []
            for image in [timed[0], *timed]:
                start = time.perf_counter()
                extractor.extract(open_picture(image))
                seconds.append(time.perf_counter() - start)
        record = {"data": name or data.resolve().name, "method": method, "settings": settings}
        append_records(output, [record | {"seconds": np.median(seconds[1:])}])
        click.echo(f"{record['data']}  {method}  {1e3 * np.median(seconds[1:]):.1f} ms")


@main.command()
@click.argument("files", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--page", type=Path, default=PAGE, help="Default: docs/comparison.md.")
def render(files, page):
    """Replace the tables and plots of a page, or start one. The latest of equal runs counts."""
    from published_page import write_page

    write_page(page, [record for path in files for record in read_records(path)])


if __name__ == "__main__":
    try:
        main()
    except TextonsError as error:
        raise SystemExit(f"Error: {error}") from None
