"""Charts as inline SVG."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from textons._core.types import Float64
from textons.report.page import Html, join, tag

# Okabe and Ito's colours, which colour-blind readers can tell apart. Dashes extend them.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
_DASHES = (None, "7 4", "2 3", "10 3 2 3")
_GRID = "#dde2e8"
_WIDTH, _HEIGHT = 440, 300
_LEFT, _RIGHT, _TOP, _BOTTOM = 70, 418, 10, 254
_MOST_MARKERS = 20


@dataclass(frozen=True)
class Series:
    """A named line, with a shaded band from `low` to `high` if both are given."""

    name: str
    x: ArrayLike
    y: ArrayLike
    low: ArrayLike | None = None
    high: ArrayLike | None = None


@dataclass(frozen=True)
class Axis:
    """Limits and ticks follow the data unless given. Values beyond the limits lie on the edge.

    With `percent`, values are shares from 0 to 1.
    """

    title: str
    log: bool = False
    percent: bool = False
    limits: tuple[float, float] | None = None
    ticks: Sequence[float] | None = None


class _Scale:
    """An axis laid between two coordinates."""

    def __init__(self, axis: Axis, data: Sequence[ArrayLike | None], start: int, end: int) -> None:
        self.axis, self.ends = axis, (start, end)
        values = np.concatenate([np.ravel(part) for part in data if part is not None], dtype=float)
        values = values[np.isfinite(values) & ((values > 0) | (not axis.log))]
        low, high = axis.limits or ((values.min(), values.max()) if values.size else (1, 1))
        if low == high:
            low, high = (low / 2, high * 2) if axis.log else (low - 0.05, high + 0.05)
        if axis.percent:
            low, high = max(low, 0), min(high, 1)
        ticks = axis.ticks or (_decades if axis.log else _round_steps)(low, high)
        self.limits = axis.limits or (min(low, *ticks), max(high, *ticks))
        self.ticks = [t for t in ticks if self.limits[0] - 1e-12 <= t <= self.limits[1] + 1e-12]

    def place(self, values: ArrayLike) -> Float64:
        warp = np.log if self.axis.log else np.asarray
        inside = np.clip(np.nan_to_num(np.asarray(values, float)), *self.limits)
        return np.asarray(np.interp(warp(inside), warp(self.limits), self.ends).round(1))

    def labels(self, gap: int) -> list[tuple[float, str]]:
        """The ticks that lie at least `gap` apart, with their text."""
        kept: list[tuple[float, str]] = []
        for tick, place in zip(self.ticks, self.place(self.ticks), strict=True):
            if not kept or abs(place - kept[-1][0]) >= gap:
                kept.append((place, f"{100 * tick:g}%" if self.axis.percent else f"{tick:g}"))
        return kept


def line_chart(series: Sequence[Series], x: Axis, y: Axis) -> Html:
    """Lines with a legend. A line of few points marks each of them."""
    across = _Scale(x, [line.x for line in series], _LEFT, _RIGHT)
    up = _Scale(y, [part for s in series for part in (s.y, s.low, s.high)], _BOTTOM, _TOP)

    def points(xs: ArrayLike, ys: ArrayLike) -> list[str]:
        placed = [f"{a:g},{b:g}" for a, b in zip(across.place(xs), up.place(ys), strict=True)]
        return [point for before, point in pairwise(["", *placed]) if point != before]

    bands, lines, legend = [], [], []
    for number, line in enumerate(series):
        lap, index = divmod(number, len(_COLOURS))
        colour = _COLOURS[index]
        pen = {"stroke": colour, "stroke_width": 2, "stroke_dasharray": _DASHES[lap % len(_DASHES)]}
        if line.low is not None and line.high is not None:
            outline = points(line.x, line.low) + points(line.x, line.high)[::-1]
            bands.append(tag("polygon", points=" ".join(outline), fill=colour, opacity=0.12))
        lines.append(tag("polyline", points=" ".join(points(line.x, line.y)), fill="none", **pen))
        if np.size(line.x) <= _MOST_MARKERS:
            centres = zip(across.place(line.x), up.place(line.y), strict=True)
            lines += [tag("circle", cx=a, cy=b, r=3.5, fill=colour) for a, b in centres]
        legend.append(tag("span", tag("svg", tag("path", d="M0 5h28", **pen)), line.name))
    drawing = tag(
        "svg",
        _axes(across, up),
        *bands,
        *lines,
        viewBox=f"0 0 {_WIDTH} {_HEIGHT}",
        role="img",
        aria_label=f"{y.title} against {x.title}",
    )
    return tag("figure", drawing, tag("figcaption", *legend, class_="legend"), class_="chart")


def bar_chart(bars: Sequence[tuple[str, float, tuple[float, float]]]) -> Html:
    """A bar for each name, share from 0 to 1 and interval."""
    cells = []
    for name, value, (low, high) in bars:
        drawing = tag(
            "svg",
            tag("rect", width="100%", height=18, fill="#eef1f4"),
            tag("rect", width=f"{value:.2%}", height=18, fill="#7db8e0"),
            tag("rect", x=f"{low:.2%}", y=8, width=f"{high - low:.2%}", height=2),
            *(tag("rect", x=f"{end:.2%}", y=4, width=1.5, height=10) for end in (low, high)),
            role="img",
            aria_label=f"from {low:.1%} to {high:.1%}",
        )
        cells += [tag("span", name), drawing, tag("span", f"{value:.1%}", class_="figure")]
    return tag("div", *cells, class_="bars")


def _axes(across: _Scale, up: _Scale) -> Html:
    parts = []
    for place, text in across.labels(44):
        parts.append(tag("path", d=f"M{place} {_TOP}V{_BOTTOM}", stroke=_GRID))
        parts.append(tag("text", text, x=place, y=_BOTTOM + 19, text_anchor="middle"))
    for place, text in up.labels(18):
        parts.append(tag("path", d=f"M{_LEFT} {place}H{_RIGHT}", stroke=_GRID))
        parts.append(tag("text", text, x=_LEFT - 6, y=place, dy=5, text_anchor="end"))
    places = {
        across: f"translate({(_LEFT + _RIGHT) // 2} {_HEIGHT - 5})",
        up: f"translate(12 {(_TOP + _BOTTOM) // 2}) rotate(-90)",
    }
    for scale, transform in places.items():
        parts.append(tag("text", scale.axis.title, transform=transform, text_anchor="middle"))
    return join(parts)


def _decades(low: float, high: float) -> list[float]:
    return [10.0**n for n in range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)]


def _round_steps(low: float, high: float) -> list[float]:
    """Multiples of 1, 2 or 5 times a power of ten that enclose the range."""
    least = (high - low) / 6
    power = 10.0 ** math.floor(math.log10(least))
    step = next(factor * power for factor in (1, 2, 5, 10) if factor * power >= least)
    first, last = math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9)
    return [round(n * step, 12) for n in range(first, last + 1)]
