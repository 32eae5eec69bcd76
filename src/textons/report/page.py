"""A page that needs no other file and runs no script. Text is escaped unless it is `Html`."""

import base64
import html
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from importlib import metadata, resources

from textons._core.types import PathLike
from textons._io.outputs.kinds import REPORT
from textons._io.outputs.writing import atomic_write

_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_VOID = frozenset({"br", "img", "link", "meta"})


@dataclass(frozen=True)
class Html:
    """Markup that is already safe."""

    markup: str


def join(parts: Iterable[object]) -> Html:
    """Markup and text, one after another. None is skipped."""
    return Html(
        "".join(
            part.markup if isinstance(part, Html) else html.escape(str(part))
            for part in parts
            if part is not None
        )
    )


def tag(name: str, /, *children: object, **attributes: object) -> Html:
    """An element. `class_` gives `class`, `aria_label` gives `aria-label`, and None is omitted."""
    opening = name + "".join(
        f' {key.rstrip("_").replace("_", "-")}="{html.escape(str(value))}"'
        for key, value in attributes.items()
        if value is not None
    )
    return Html(f"<{opening}>" if name in _VOID else f"<{opening}>{join(children).markup}</{name}>")


def section(title: str, *children: object) -> Html:
    """A card with a heading."""
    return tag("section", tag("h2", title), *children)


def note(*children: object) -> Html:
    """A paragraph of explanation."""
    return tag("p", *children, class_="note")


def folded(summary: str, *children: object, shown: bool = False) -> Html:
    """Content that the reader can open and close."""
    return tag("details", tag("summary", summary), *children, open="" if shown else None)


def table(
    header: Sequence[object], rows: Iterable[Sequence[object]], text_columns: int = 1
) -> Html:
    """A table whose columns after the first `text_columns` hold figures."""

    def row(kind: str, cells: Sequence[object]) -> Html:
        styles = [None] * text_columns + ["figure"] * len(cells)
        return tag("tr", *(tag(kind, cell, class_=styles[i]) for i, cell in enumerate(cells)))

    body = tag("tbody", *(row("td", cells) for cells in rows))
    return tag("div", tag("table", tag("thead", row("th", header)), body), class_="scroll")


def facts(pairs: Iterable[tuple[str, object]]) -> Html:
    """Names with their values."""
    return tag("dl", *(join([tag("dt", name), tag("dd", value)]) for name, value in pairs))


def percent(value: float | None, interval: tuple[float, float] | None = None) -> Html:
    """A share from 0 to 1 as a percentage, with its interval in small type."""
    span = interval and tag("small", f"{100 * interval[0]:.1f}–{100 * interval[1]:.1f}")
    return join(["–" if value is None else f"{value:.1%}", span])


def image(content: bytes, kind: str, description: str) -> Html:
    """An embedded picture, from the bytes of a "png" or "jpeg" file."""
    source = f"data:image/{kind};base64,{base64.b64encode(content).decode()}"
    return tag("img", src=source, alt=description, title=description)


def write_page(path: PathLike, title: str, *body: object) -> None:
    """Write a page atomically. Raises `OutputError`."""
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", http_equiv="Content-Security-Policy", content=_POLICY),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        # Without an icon of its own, a page makes the browser ask for one.
        tag("link", rel="icon", href="data:,"),
        tag("title", title),
        tag("style", Html((resources.files("textons.report") / "page.css").read_text("utf-8"))),
    )
    footer = tag("footer", f"textons {metadata.version('textons')}")
    page = tag("html", head, tag("body", tag("main", tag("h1", title), *body, footer)), lang="en")
    with atomic_write(path, REPORT) as temporary:
        # A file name need not be valid Unicode.
        temporary.write_text(f"<!doctype html>\n{page.markup}\n", "utf-8", errors="replace")
