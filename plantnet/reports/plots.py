"""Draws each plot once, a journal column wide, for the page and as PDF and PNG."""

import io
import textwrap
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import cycle

import pandas as pd
from markupsafe import Markup
from matplotlib import font_manager, style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patheffects import Normal
from matplotlib.text import Text
from matplotlib.ticker import MaxNLocator

from plantnet.outputs import Outputs
from plantnet.scoring.intervals import Interval

FOLDER = "figures"
COLUMN = 3.4  # inches, which is 86 mm; on a phone, the text is then about 12 px
TWO_COLUMNS = 7.0
HEIGHT = 2.5
DPI = 300
FONT = "DejaVu Sans"  # comes with matplotlib, so a figure is the same everywhere
# Okabe and Ito's colours, which colour-blind readers can tell apart. Dashes do so in grey print.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
DASHES = ("-", "--", "-.", ":", (0, (5, 1, 1, 1, 1, 1)))
MOST_LINES = len(COLOURS)
STYLE = {
    "font.family": FONT,
    "font.size": 8,
    "axes.titlesize": 8,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "axes.formatter.limits": (-6, 6),
    "legend.fontsize": 7,
    "legend.frameon": True,
    "legend.edgecolor": "none",
    "legend.labelspacing": 0.25,
    "lines.linewidth": 1.3,
    "lines.markersize": 3,
    "text.parse_math": False,  # a name may hold dollar signs
    "svg.fonttype": "none",
    "svg.hashsalt": "plantnet",
}
SAVING = {
    "pdf": {"metadata": {"CreationDate": None}},
    "png": {"dpi": DPI, "pil_kwargs": {"compress_level": 2}},
    "svg": {"metadata": dict.fromkeys(("Date", "Creator", "Type", "Format"))},
}
Curves = Mapping[str, pd.DataFrame]  # each has a row an epoch, from 0, and a column a fold


@dataclass
class Plot:
    name: str  # of its files
    caption: str
    draw: Callable[[], Figure]
    on_page: bool = True

    @property
    def files(self) -> list[str]:
        return [f"{FOLDER}/{self.name}.{kind}" for kind in ("pdf", "png")]


def render(plots: Sequence[Plot], outputs: Outputs | None) -> dict[str, Markup]:
    """The SVG of those on the page, by name. With `outputs`, all are also written as files."""
    drawings = {}
    with style.context(["default", STYLE]):  # whatever the user's own matplotlibrc says
        for plot in plots:
            if not (plot.on_page or outputs):
                continue
            figure = plot.draw()
            if plot.on_page:
                svg = _saved(figure, "svg").decode()
                drawings[plot.name] = Markup(svg[svg.index("<svg") :])
            if outputs:
                for file in plot.files:
                    outputs.write(file, _saved(figure, file[-3:]))
    return drawings


def new_axes(xlabel: str, ylabel: str) -> tuple[Figure, Axes]:
    figure = Figure((COLUMN, HEIGHT))
    axes = figure.add_axes((0.21, 0.165, 0.76, 0.79))  # automatic layout would draw it twice
    _label(axes, xlabel, ylabel)
    return figure, axes


def epoch_curves(ylabel: str, curves: Curves) -> Figure:
    figure, axes = new_axes("Epoch", ylabel)
    _draw_curves(axes, curves, legend=len(curves) > 1)
    return figure


def curve_panels(ylabel: str, panels: Mapping[str, Curves]) -> Figure:
    """Lettered panels on one scale, two columns of a journal wide."""
    columns = 2 if len(panels) in (2, 4) else 3
    rows = -(-len(panels) // columns)
    height = 2.2 * rows
    figure = Figure((TWO_COLUMNS, height))
    edges = {"left": 0.11, "right": 0.99, "bottom": 0.42 / height, "top": 1 - 0.35 / height}
    grid = figure.add_gridspec(rows, columns, wspace=0.12, hspace=0.6, **edges)
    titles = drawable(list(panels), "method", 30)
    for place, (title, curves) in enumerate(zip(titles, panels.values(), strict=True)):
        axes = figure.add_subplot(grid[place], sharey=figure.axes[0] if place else None)
        first_column = place % columns == 0
        _label(axes, "Epoch", ylabel if first_column else "")
        axes.tick_params(labelleft=first_column)
        axes.set_title(f"({chr(ord('a') + place)}) {title}", loc="left", y=1)
        _draw_curves(axes, curves, legend=len(curves) > 1 and not place)
    return figure


def interval_plot(xlabel: str, intervals: Mapping[str, Interval]) -> Figure:
    """A dot and a bar for each name, which stands above its bar."""
    height = 0.55 + 0.34 * len(intervals)
    figure = Figure((COLUMN, height))
    axes = figure.add_axes((0.05, 0.42 / height, 0.9, 1 - 0.45 / height))
    _label(axes, xlabel, "")
    names = drawable(list(intervals), "method", 52, lines=1)
    for place, (value, low, high) in enumerate(intervals.values()):
        axes.plot([low, high], [place, place], color=COLOURS[0])
        axes.plot(value, place, "o", color=COLOURS[0], markersize=5)
        axes.text(0, place - 0.22, names[place], transform=axes.get_yaxis_transform())
    axes.set(yticks=[], ylim=(len(intervals) - 0.5, -0.7))
    axes.spines["left"].set_visible(False)
    axes.grid(axis="x", color="#e4e4e4", linewidth=0.5)
    return figure


def drawable(names: Sequence[str], noun: str, width: int, lines: int = 2) -> list[str]:
    """Long names lose their middle. One in a script that the font lacks becomes its number."""
    shown = []
    for number, name in enumerate(names, 1):
        if not set(map(ord, name)) <= _characters():
            name = f"{noun} {number}"
        if len(name) > width * lines:
            half = (width * lines - 1) // 2
            name = f"{name[:half]}…{name[-half:]}"
        shown.append(textwrap.fill(name, width))
    return shown


def _label(axes: Axes, xlabel: str, ylabel: str) -> None:
    axes.set(xlabel=xlabel, ylabel=ylabel)
    for axis in (axes.xaxis, axes.yaxis):
        whole = axis is axes.xaxis and xlabel == "Epoch"
        axis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10], integer=whole, min_n_ticks=1))


def _draw_curves(axes: Axes, curves: Curves, legend: bool) -> None:
    """The mean over folds, in a band from the lowest fold to the highest."""
    lines = []
    for folds, colour, dashes in zip(curves.values(), COLOURS, cycle(DASHES), strict=False):
        epochs, values = folds.index + 1, folds.to_numpy()
        marker = "o" if len(epochs) <= 12 else ""
        lines += axes.plot(epochs, values.mean(1), color=colour, linestyle=dashes, marker=marker)
        if values.shape[1] > 1:
            axes.fill_between(epochs, values.min(1), values.max(1), color=colour, alpha=0.15, lw=0)
    if legend:
        axes.legend(lines, drawable(list(curves), "method", 34), handlelength=2.8)


def _saved(figure: Figure, kind: str) -> bytes:
    # A PDF's letters are outlines. Journals refuse Type 3 fonts, and embedding the TrueType one
    # takes longer than all the drawing.
    for text in figure.findobj(Text):
        text.set_path_effects([Normal()] if kind == "pdf" else [])
    buffer = io.BytesIO()
    figure.savefig(buffer, format=kind, **SAVING[kind])  # type: ignore[arg-type]
    return buffer.getvalue()


@cache
def _characters() -> frozenset[int]:
    return frozenset(font_manager.get_font(font_manager.findfont(FONT)).get_charmap())
