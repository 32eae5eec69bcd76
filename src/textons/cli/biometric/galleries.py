"""The commands that keep and search a gallery."""

import dataclasses
import json
from pathlib import Path
from typing import TYPE_CHECKING

import click

from textons.cli.biometric.options import rate_option, subfolders_option, trait_option, traits_of
from textons.cli.options import json_option, run_options
from textons.cli.tables import echo_table

if TYPE_CHECKING:
    from textons._io.datasets.dataset import Dataset
    from textons.biometrics import Decision
    from textons.biometrics.samples import Subfolders


@click.command()
@click.argument("gallery")
@click.argument("data", nargs=-1, required=True)
@click.option(
    "--matcher", metavar="MATCHER", help="Needed to start a gallery, which then holds it."
)
@click.option("--subject", metavar="NAME", help="Enrol one person, from any images or folders.")
@trait_option
@subfolders_option
@click.option("--allow-matches", is_flag=True, help="Enrol a hand that matches another person's.")
@run_options
def enrol(
    gallery: str,
    data: tuple[str, ...],
    matcher: str | None,
    subject: str | None,
    trait: str | None,
    subfolders: "Subfolders | None",
    allow_matches: bool,
) -> None:
    """Add people to a gallery: all of DATA, or nothing.

    DATA is a folder with one subfolder per subject, or a CSV manifest with path and subject
    columns and optionally trait. With --subject, it is that person's images.
    """
    from textons.biometrics import Gallery, Samples, load_subjects
    from textons.biometrics.samples import as_samples

    opened = Gallery(gallery, matcher)
    if subject is not None:
        if subfolders is not None:
            raise click.UsageError("give --subject or --subfolders, not both")
        own = _one_person(data)
        samples = Samples(own.images, subject, own.columns.get("trait"))
    elif len(data) > 1 or _holds_only_images(Path(data[0])):
        raise click.UsageError(
            "DATA is one manifest or one folder of subjects; "
            "to enrol one person from their images, add --subject NAME"
        )
    else:
        samples = as_samples(load_subjects(data[0], subfolders))
    added, people = opened.enrol(samples, trait, allow_matches), set(samples.subjects)
    whom = f"{len(people)} people" if len(people) > 1 else min(people)
    repeated = f"; {len(samples) - added} were there already" if added < len(samples) else ""
    click.echo(f"Enrolled {added} image{'s' * (added != 1)} of {whom}{repeated}")


@click.command("list")
@click.argument("gallery")
@json_option
def list_subjects(gallery: str, as_json: bool) -> None:
    """Show who is enrolled."""
    from textons.biometrics import Gallery

    subjects = Gallery(gallery).subjects()
    if as_json:
        click.echo(json.dumps(subjects))
    else:
        rows = [[name, t or "-", str(n)] for name, own in subjects.items() for t, n in own.items()]
        echo_table([["Subject", "Trait", "Templates"], *rows])


@click.command()
@click.argument("gallery")
@click.argument("subject")
def remove(gallery: str, subject: str) -> None:
    """Erase a person's name and templates from the file."""
    from textons.biometrics import Gallery

    click.echo(f"Erased {Gallery(gallery).remove(subject)} templates of {subject}")


@click.command()
@click.argument("gallery")
@click.argument("images", nargs=-1, required=True)
@trait_option
@click.option("--top", metavar="N", type=click.IntRange(1), default=5, help="Candidates to rank.")
@rate_option
@json_option
@run_options
def identify(
    gallery: str,
    images: tuple[str, ...],
    trait: str | None,
    top: int,
    false_match_rate: float | None,
    as_json: bool,
) -> None:
    """Search a gallery for one person: ranked candidates, or "no match".

    IMAGES, any mix of files, folders and manifests, are one attempt by one person. The rate is
    that at which a stranger matches anyone in the gallery.
    """
    from textons.biometrics import Gallery

    attempt = _one_person(images)
    found = Gallery(gallery).identify(
        attempt.images, traits_of(attempt, trait), top, false_match_rate
    )
    if as_json:
        click.echo(json.dumps(dataclasses.asdict(found)))
    elif found.subject is None:
        click.echo("no match")
    else:
        rows = [
            [
                c.subject,
                str(rank),
                f"{c.score:.2f}",
                f"{c.threshold:.2f}",
                "yes" if c.match else "no",
            ]
            for rank, c in enumerate(found.candidates, 1)
        ]
        echo_table([["Subject", "Rank", "Score", "Threshold", "Match"], *rows])
        click.echo(f"Whole search: {_rate_text(found.candidates[0])}")


@click.command()
@click.argument("gallery")
@click.argument("subject")
@click.argument("images", nargs=-1, required=True)
@trait_option
@rate_option
@json_option
@run_options
def verify(
    gallery: str,
    subject: str,
    images: tuple[str, ...],
    trait: str | None,
    false_match_rate: float | None,
    as_json: bool,
) -> None:
    """Decide whether images show SUBJECT: "match" or "no match".

    IMAGES, any mix of files, folders and manifests, are one attempt by one person. The exit
    status is 0 for either decision, so a script must read the output.
    """
    from textons.biometrics import Gallery

    attempt = _one_person(images)
    decision = Gallery(gallery).verify(
        subject, attempt.images, traits_of(attempt, trait), false_match_rate
    )
    if as_json:
        click.echo(json.dumps(dataclasses.asdict(decision)))
    else:
        click.echo(
            f"{'match' if decision.match else 'no match'}: score {decision.score:.2f}, "
            f"threshold {decision.threshold:.2f}, {_rate_text(decision)}"
        )


def _one_person(sources: tuple[str, ...]) -> "Dataset":
    from textons._io.datasets.dataset import find_images

    found = find_images(sources)
    if len(people := set(found.columns.get("subject", ())) - {""}) > 1:
        raise click.UsageError(
            f"the images must be of one person, but the subject column names {len(people)}"
        )
    return found


def _holds_only_images(path: Path) -> bool:
    """Whether it is an image, or a folder with images and none deeper down."""
    from textons._io.datasets.folders import list_images
    from textons._io.images.formats import IMAGE_SUFFIXES

    if path.is_dir():
        return {len(image.parts) for image in list_images(path)} == {1}
    return path.suffix.lower() in IMAGE_SUFFIXES


def _rate_text(decision: "Decision") -> str:
    remark = " (extrapolated beyond the calibration)" if decision.extrapolated else ""
    return f"false match rate {decision.false_match_rate:.3g}{remark}"
