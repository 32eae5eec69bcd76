"""The tables and plots of a comparison page, from the records that published.py saves."""

import re
from collections import defaultdict
from typing import NamedTuple

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure
from published_figures import published_for

from textons._io.outputs.kinds import OutputKind
from textons._io.outputs.writing import atomic_write
from textons.methods.presets import METHODS
from textons.methods.recipe import classifier_name

START, END = "<!-- results: written by benchmarks/published.py -->", "<!-- end of results -->"
SWEPT = {"n_kept": "Textons kept, p", "n_textons": "Textons a class"}
TOLERANCE = 2.5
PAGE = OutputKind("a Markdown page", lambda path: path.suffix == ".md")
_PANEL_COLUMNS = 6


class Row(NamedTuple):
    method: str
    classifier: str
    settings: tuple[tuple[str, str], ...]

    @property
    def described(self):
        return ", ".join([self.classifier, *(f"`{key}={value}`" for key, value in self.settings)])


def write_page(page, records):
    """Replace what lies between the page's markers. Plots go in a folder of the page's name."""
    accuracies, seconds = defaultdict(lambda: defaultdict(dict)), {}
    for record in sorted(records, key=lambda record: (record["data"], record["at"])):
        settings = tuple(record["settings"].items())
        if "seconds" not in record:
            row = Row(record["method"], record["classifier"], settings)
            accuracies[record["data"]][row][record["size"]] = 100 * np.array(record["splits"])
        elif not settings:
            seconds[record["data"], record["method"]] = record["seconds"]
    folder = page.with_suffix("")
    folder.mkdir(parents=True, exist_ok=True)
    parts = [part for data, rows in accuracies.items() for part in _section(data, rows, folder)]
    parts += _times(seconds)
    old = page.read_text(encoding="utf-8") if page.exists() else "# Comparison\n\n"
    before, _, rest = old.partition(START)
    after = rest.partition(END)[2] or "\n"
    with atomic_write(page, PAGE) as temporary:
        temporary.write_text(before + "\n\n".join([START, *parts, END]) + after, encoding="utf-8")


def _section(data, rows, folder):
    order = [*METHODS, *(row.method for row in rows)]
    rows = dict(sorted(rows.items(), key=lambda item: (order.index(item[0].method), item[0])))
    sweeps = {key: _sweep(rows, key) for key in SWEPT}
    swept = {row for curves in sweeps.values() for curve in curves.values() for row in curve}
    plain = {row: cells for row, cells in rows.items() if row not in swept}
    published, stem = published_for(data), re.sub(r"[^\w-]", "-", data)
    parts = [f"## {data}"]
    if plain:
        parts += [_accuracy_table(plain, published), *_shortfalls(plain, published)]
        plot = _curves(plain, published)
        parts.append(_saved(plot, folder, f"{stem}-training", "Accuracy against training images"))
    for key, curves in sweeps.items():
        if curves:
            plot = _sweep_plot(rows, key, curves)
            parts.append(_saved(plot, folder, f"{stem}-{key}", f"Accuracy against {key}"))
    return parts


def _table(header, lines):
    return "\n".join(f"| {' | '.join(line)} |" for line in (header, ["---"] * len(header), *lines))


def _accuracy_table(rows, published):
    sizes = sorted({size for cells in rows.values() for size in cells})

    def cell(row, size):
        ours, theirs = rows[row].get(size), published.get(row[:2], {}).get(size)
        text = "–" if ours is None else f"{ours.mean():.1f}"
        if ours is not None and len(ours) > 1:
            text += f" ±{ours.std(ddof=1):.1f}"
        return f"{text} ({', '.join(map(str, theirs))})" if theirs else text

    def splits(cells):
        counts = [str(len(cells[size])) for size in sorted(cells)]
        return counts[0] if len(set(counts)) == 1 else " / ".join(counts)

    return _table(
        ["Method", "Classifier, settings", *(f"{size} images" for size in sizes), "Splits"],
        [
            [f"`{row.method}`", row.described, *(cell(row, size) for size in sizes), splits(cells)]
            for row, cells in rows.items()
        ],
    )


def _shortfalls(rows, published):
    """How the rows compare at the most training images that figures were published for."""
    size = max((size for cells in published.values() for size in cells), default=None)
    gaps = {
        row: published[row[:2]][size][0] - cells[size].mean()
        for row, cells in rows.items()
        if size in cells and size in published.get(row[:2], {})
    }
    if not gaps:
        return []
    short = [
        f"`{row.method}` ({row.described}) by {gap:.1f}"
        for row, gap in gaps.items()
        if gap > TOLERANCE
    ]
    text = (
        f"At {size} images, {len(gaps) - len(short)} of the {len(gaps)} rows with a published "
        f"figure are within {TOLERANCE} points of it or better."
    )
    return [f"{text} **Short:** {'; '.join(short)}." if short else text]


def _times(seconds):
    sets, methods = (list(dict.fromkeys(key[part] for key in seconds)) for part in (0, 1))
    lines = [
        [f"`{m}`", *(f"{1e3 * seconds[d, m]:.1f}" if (d, m) in seconds else "–" for d in sets)]
        for m in sorted(methods, key=[*METHODS, *methods].index)
    ]
    header = ["Method", *(f"{data}, ms" for data in sets)]
    return ["## Time per image", _table(header, lines)] if lines else []


def _sweep(rows, key):
    """Runs that differ only in `key`, three or more at one size: `{(rest, size): {row: value}}`."""
    curves = defaultdict(dict)
    for row, cells in rows.items():
        settings = dict(row.settings)
        if key in settings:
            value = int(settings.pop(key))
            for size in cells:
                curves[row._replace(settings=tuple(settings.items())), size][row] = value
    return {name: curve for name, curve in curves.items() if len(curve) > 2}


def _sweep_plot(rows, key, curves):
    figure = Figure((5.5, 3), layout="constrained")
    axes = figure.subplots()
    for (rest, size), curve in curves.items():
        ordered = sorted(curve, key=curve.get)
        x, y = [curve[row] for row in ordered], [rows[row][size].mean() for row in ordered]
        splits = min(len(rows[row][size]) for row in ordered)
        label = f"{rest.method}, {rest.described}, {size} images, {splits} splits"
        axes.plot(x, y, "o-", label=label.replace("`", ""))
        for point in zip(x, y, strict=True):
            axes.annotate(f"{point[1]:.1f}", point, (0, 5), textcoords="offset points", ha="center")
    axes.set(xlabel=SWEPT[key], ylabel="Accuracy, %", xticks=x)
    axes.margins(0.08, 0.25)
    figure.legend(loc="outside upper center", frameon=False, fontsize=9)
    return figure


def _curves(rows, published):
    """One panel a method, from its own classifier's fullest row, beside the published curve."""

    def rank(row):
        method = METHODS.get(row.method)
        return bool(method) and row.classifier == classifier_name(method.classifier), len(rows[row])

    fullest = {row.method: row for row in sorted(rows, key=rank)}
    shown = [row for row in rows if fullest[row.method] == row]
    columns = min(len(shown), _PANEL_COLUMNS)
    lines = -(-len(shown) // columns)
    figure = Figure((2.5 + 1.2 * columns, 0.8 + 1.5 * lines), layout="constrained")
    panels = figure.subplots(lines, columns, sharex=True, sharey=True, squeeze=False).ravel()
    for axes, row in zip(panels, shown, strict=False):
        ours, theirs = sorted(rows[row].items()), published.get(row[:2], {})
        x, y = [size for size, _ in ours], [splits.mean() for _, splits in ours]
        axes.plot(x, y, "o-", markersize=4, label="Measured")
        y = [figures[0] for figures in theirs.values()]
        axes.plot(list(theirs), y, "s--", color="grey", markersize=4, label="Published")
        axes.set_title(row.method, fontsize=10)
        axes.set_xticks(sorted({size for cells in rows.values() for size in cells}))
        axes.tick_params(labelsize=8, labelbottom=True)
        axes.grid(alpha=0.3)
    for axes in panels[len(shown) :]:
        axes.remove()
    legend = panels[0].get_legend_handles_labels()
    figure.legend(*legend, loc="outside upper center", ncols=2, frameon=False)
    figure.supxlabel("Training images a class", fontsize=10)
    figure.supylabel("Accuracy, %", fontsize=10)
    return figure


def _saved(figure, folder, stem, title):
    # Text stays text, and the same records give the same bytes.
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": stem}):
        figure.savefig(folder / f"{stem}.svg", metadata={"Date": None, "Creator": None})
    return f"![{title}]({folder.name}/{stem}.svg)"
