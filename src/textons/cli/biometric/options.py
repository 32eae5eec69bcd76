"""Options and arguments that the biometric commands share."""

from collections.abc import Iterable
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import click

from textons.cli.options import Command, seed_option, settings_option

if TYPE_CHECKING:
    from textons._io.datasets.dataset import Dataset


def _by_trait(
    _: click.Context, option: click.Parameter, values: tuple[str, ...]
) -> str | dict[str, str]:
    """NAME is for every trait, and TRAIT=NAME for one."""
    pairs = [(trait or "*", name) for trait, _, name in (v.rpartition("=") for v in values)]
    if len(chosen := dict(pairs)) < len(pairs):
        raise click.BadParameter("give one value for all traits, and at most one for each")
    if option.name == "region" and set(chosen.values()) - {"whole", "centre", "hand"}:
        raise click.BadParameter("choose from: whole, centre, hand")
    return chosen["*"] if list(chosen) == ["*"] else chosen


def _weights(_: click.Context, __: click.Parameter, value: str) -> str | dict[str, float]:
    if value in ("auto", "leave-one-out"):
        return value
    pairs = [part.rpartition("=") for part in value.split(",")]
    with suppress(ValueError):
        weights = {trait.strip(): float(weight) for trait, _, weight in pairs}
        if len(weights) == len(pairs) and all(weights):
            return weights
    raise click.BadParameter("give auto, leave-one-out, or each trait once: palm=0.8,back=0.2")


def matcher_options(command: Command) -> Command:
    """Add the parameters of `Matcher`."""
    method = click.option(
        "--method",
        metavar="[TRAIT=]NAME",
        multiple=True,
        default=["default"],
        callback=_by_trait,
        help="default, compcode or a texture method. May repeat, for different traits.",
    )
    region = click.option(
        "--region",
        metavar="[TRAIT=]NAME",
        multiple=True,
        default=["whole"],
        callback=_by_trait,
        help="whole, centre (half of each side) or hand (found in a photo).  [default: whole]",
    )
    classifier = click.option(
        "--classifier",
        type=click.Choice(["nearest", "subspace"]),
        help="The rule for texture methods.",
    )
    weights = click.option(
        "--trait-weights",
        metavar="RULE|TRAIT=W,...",
        default="auto",
        callback=_weights,
        help="How traits are fused: auto, leave-one-out, or a weight for each.  [default: auto]",
    )
    return method(region(classifier(weights(settings_option(seed_option(command))))))


class _Rate(click.FloatRange):
    """A share, or a percentage with its sign."""

    name = "rate"

    def convert(
        self, value: Any, option: click.Parameter | None, context: click.Context | None
    ) -> Any:
        if isinstance(value, str) and value.endswith("%"):
            with suppress(ValueError):
                value = float(value[:-1]) / 100
        return super().convert(value, option, context)


def _one_trait(_: click.Context, __: click.Parameter, names: tuple[str, ...]) -> str | None:
    if len(set(names)) > 1:
        raise click.BadParameter(
            "it names the trait of all the images; for several traits, give a manifest with the "
            "columns path and trait"
        )
    return names[0] if names else None


trait_option = click.option(
    "--trait",
    metavar="NAME",
    multiple=True,
    callback=_one_trait,
    help="The trait of all the images.",
)
subfolders_option = click.option(
    "--subfolders",
    type=click.Choice(["trait", "session", "trait/session", "session/trait"]),
    metavar="trait|session",
    help="What the folders inside a subject's name, as in ada/left/1.png. Two levels are "
    "trait/session or session/trait.",
)
rate_option = click.option(
    "--false-match-rate",
    metavar="R",
    type=_Rate(0, 1, min_open=True, max_open=True),
    help="The chance that a stranger matches.  [default: 0.1%]",
)


def traits_of(images: "Dataset", trait: str | None) -> str | Iterable[str] | None:
    """The trait that was typed, or else those in the manifests."""
    return trait or images.columns.get("trait")
