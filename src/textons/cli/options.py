"""Options that several commands share."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import click

Command = Callable[..., Any]


def _together(*options: Callable[[Command], Command]) -> Callable[[Command], Command]:
    def apply(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return apply


def _parse_settings(
    _: click.Context, __: click.Parameter, pairs: tuple[str, ...]
) -> dict[str, str]:
    if malformed := [pair for pair in pairs if "=" not in pair]:
        raise click.BadParameter(f"{malformed[0]!r} is not KEY=VALUE")
    split = (pair.partition("=") for pair in pairs)
    return {key.strip().replace("-", "_"): value.strip() for key, _, value in split}


seed_option = click.option(
    "--seed", type=click.IntRange(0, 2**32 - 1), default=0, help="Seeds all that is random."
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print every figure as JSON.")
masks_option = click.option(
    "--masks", metavar="DIR", help="Masks, matched to images by relative path and stem."
)
settings_option = click.option(
    "--set",
    "settings",
    metavar="KEY=VALUE",
    multiple=True,
    callback=_parse_settings,
    help="A setting that `textons methods` lists. May repeat.",
)
#: `classifier`, `settings` and `seed`. Commands differ in how they take `--method`.
method_options = _together(
    click.option(
        "--classifier",
        type=click.Choice(["nearest", "subspace", "svm", "ridge"]),
        help="In place of the method's own.",
    ),
    settings_option,
    seed_option,
)
#: The keywords of `load_dataset`.
data_options = _together(
    click.option("--label", metavar="COLUMN", default="label", help="The manifest's label column."),
    masks_option,
    click.option("--group-by", metavar="COLUMN", help="The column naming specimens or people."),
    click.option("--group-pattern", metavar="REGEX", help="Finds the same in each path."),
)


def run_options(command: Command) -> Command:
    """Add `--jobs` and `--quiet`, and run the command under them."""

    @click.option("--jobs", type=click.IntRange(1), help="Cores to use.  [default: all]")
    @click.option("--quiet", "-q", is_flag=True, help="Show no progress.")
    @wraps(command)
    def run(jobs: int | None, quiet: bool, **arguments: Any) -> Any:
        from textons._core.parallel import run_with

        with run_with(jobs, progress=not quiet):
            return command(**arguments)

    return run


def extraction_options(command: Command) -> Command:
    """Add `--device` and `--scheduler` to `run_options`, and run the command under them."""

    @click.option(
        "--device",
        type=click.Choice(["auto", "cpu", "cuda"]),
        default="auto",
        show_default=True,
        help="Where features are computed.",
    )
    @click.option("--scheduler", metavar="ADDRESS", help="Compute them on this Dask cluster.")
    @wraps(command)
    def run(device: str, scheduler: str | None, **arguments: Any) -> Any:
        from joblib import parallel_config

        from textons._backends import backend
        from textons._core.parallel import run_with
        from textons._run.cluster import connected

        if scheduler is None:
            backend(device)
        workers = parallel_config("multiprocessing") if scheduler is None else connected(scheduler)
        with workers, run_with(device=device):
            return command(**arguments)

    return run_options(run)
