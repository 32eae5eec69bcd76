"""The page of a saved model."""

from collections import defaultdict

import numpy as np

from textons._core.types import PathLike
from textons._io.images.display import Bytes, encoded
from textons.classification.inspection import ModelSummary
from textons.classification.telling_textons import PATCH_SIDE, TellingTextons
from textons.report.page import Html, facts, image, note, section, table, tag, write_page


def write_model_report(
    path: PathLike, name: str, summary: ModelSummary, textons: TellingTextons | None
) -> None:
    """Write one HTML file with a model's settings, classes and most telling textons."""
    classes = list(zip(summary.classes, summary.class_sizes, strict=True))
    figures = {} if textons is None else _patches(textons)
    if figures:
        cards = [
            tag(
                "div",
                tag("h3", label, " ", tag("small", f"{size} training image{'s' * (size != 1)}")),
                tag("div", *figures[code], class_="row"),
                class_="card",
            )
            for code, (label, size) in enumerate(classes)
        ]
        body = section(
            "Each class's most telling textons",
            note(
                f"Each patch is {PATCH_SIDE} pixels of a training image around a typical instance "
                "of the texton, with its contrast raised. Below it are the share of the class's "
                "points that the texton takes, and its share in the other classes."
            ),
            tag("div", *cards, class_="cards"),
        )
    else:
        body = section(
            "Classes",
            table(["Class", "Training images"], classes),
            note(
                "This model holds no pixels. Train it with --patches to see each class's textons."
                if textons is None
                else "This method matches no grid of points to textons, so it has no patches."
            ),
        )
    write_page(path, name, section("Model", facts(summary.facts)), body)


def _patches(textons: TellingTextons) -> dict[int, list[Html]]:
    figures = defaultdict(list)
    patches = () if textons.patches_ is None else textons.patches_
    for code, name, (own, others), patch in zip(
        textons.codes_, textons.names_, textons.shares_, patches, strict=True
    ):
        picture = image(encoded(_vivid(patch), "png"), "png", name)
        caption = tag("figcaption", f"{own:.0%} vs {others:.0%}", tag("small", name))
        figures[code].append(tag("figure", picture, caption))
    return figures


def _vivid(patch: Bytes) -> Bytes:
    """More contrast in brightness alone, since a faint texture would look blank."""
    grey = patch.mean(axis=2, keepdims=True)
    detail = grey - grey.mean()
    gain = np.clip(45 / max(detail.std(), 1), 1, 8)
    level = np.clip(grey.mean(), 90, 165)
    return np.asarray(np.clip(patch - grey + level + gain * detail, 0, 255), np.uint8)
