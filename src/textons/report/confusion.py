"""A confusion matrix that stays legible from three classes to hundreds."""

from collections.abc import Sequence

import numpy as np

from textons._core.types import Int64
from textons.report.page import Html, join, note, table, tag

_MOST_CLASSES, _MOST_PAIRS, _LONGEST_NAME = 60, 8, 16
_LETTER_WIDTH = 7
_FITTING_A_PHONE = 20


def confusion_matrix(classes: Sequence[str], confusion: Sequence[Sequence[int]]) -> Html:
    """The counts by true and given class, and for many classes a list of the commonest mix-ups."""
    counts = np.array(confusion)
    errors = counts - np.diag(counts.diagonal())
    involved = errors.sum(axis=0) + errors.sum(axis=1)
    shown = np.sort(np.argsort(-involved, kind="stable")[:_MOST_CLASSES])
    caption = "Rows are the true classes, and columns those given. Blue is right, orange wrong."
    if len(shown) > _FITTING_A_PHONE:
        caption += " On a narrow screen, scroll sideways."
    if len(shown) < len(classes):
        caption += f" These are the {len(shown)} most confused of {len(classes)} classes."
    grid = _grid([classes[i] for i in shown], counts[np.ix_(shown, shown)], counts.sum(1)[shown])
    pairs = [
        (classes[true], classes[given], errors[true, given])
        for index in np.argsort(-errors, axis=None, kind="stable")[:_MOST_PAIRS]
        for true, given in [divmod(index, len(classes))]
        if errors[true, given]
    ]
    listed = table(["True class", "Taken for", "Times"], pairs, text_columns=2)
    return join([listed if pairs and len(classes) > _MOST_PAIRS else None, note(caption), grid])


def _grid(names: list[str], counts: Int64, totals: Int64) -> Html:
    cell = int(np.clip(420 // len(names), 14, 56))
    short = [_shortened(name) for name in names]
    margin = 12 + _LETTER_WIDTH * max(map(len, short))
    side = margin + cell * len(names) + 1
    parts = []
    for index, name in enumerate(names):
        edge, middle = margin + cell * (index + 1), margin + cell * index + cell // 2 + 4
        text = tag("title", name), short[index]
        parts += [
            tag("path", d=f"M{margin} {edge}H{side}M{edge} {margin}V{side}", stroke="#e6eaee"),
            tag("text", *text, x=margin - 5, y=middle, text_anchor="end"),
            tag("text", *text, transform=f"translate({middle} {margin - 5}) rotate(-90)"),
        ]
    for true, given in np.argwhere(counts):
        count = int(counts[true, given])
        # The root keeps a single mistake visible.
        depth = 0.15 + 0.85 * (count / totals[true]) ** 0.5
        left, top = margin + cell * given, margin + cell * true
        colour = "var(--right)" if true == given else "var(--wrong)"
        size = min(13, cell * 0.7, 1.5 * cell / len(str(count)))
        figure = tag(
            "text",
            count,
            x=left + cell / 2,
            y=round(top + cell / 2 + size * 0.36, 1),
            font_size=round(size, 1),
            text_anchor="middle",
            fill="#fff" if depth > 0.7 else None,
        )
        square = tag(
            "rect", x=left, y=top, width=cell, height=cell, fill=colour, opacity=round(depth, 2)
        )
        hint = tag("title", f"{names[true]} taken for {names[given]}: {count} of {totals[true]}")
        parts.append(tag("g", hint, square, figure if size >= 7 else None))
    narrowest = side * (0.8 if len(names) > _FITTING_A_PHONE else 0.55)
    drawing = tag(
        "svg",
        *parts,
        viewBox=f"0 0 {side} {side}",
        class_="matrix",
        style=f"max-width:{side}px;min-width:{narrowest:.0f}px",
        role="img",
        aria_label="Confusion matrix",
    )
    return tag("div", drawing, class_="scroll")


def _shortened(name: str) -> str:
    """Long names often differ only at one end, so both ends stay."""
    if len(name) <= _LONGEST_NAME:
        return name
    return f"{name[: _LONGEST_NAME // 2]}…{name[1 - _LONGEST_NAME // 2 :]}"
