"""The confusion matrix as a figure."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

from plantnet.reports.plots import COLUMN, TWO_COLUMNS, drawable
from plantnet.reports.tables import most_confused

POINTS = 72  # in an inch
MOST_IN_ONE_COLUMN = 12
SMALLEST_TEXT = 4


def confusion_plot(counts: pd.DataFrame) -> Figure:
    """Shaded by the share of each label's photos. Counts are written in where they fit."""
    shown = most_confused(counts)
    count = len(shown)
    width, letters = (COLUMN, 22) if count <= MOST_IN_ONE_COLUMN else (TWO_COLUMNS, 36)
    size = 8 if count <= 6 else 6
    all_names = pd.Series(drawable(list(counts.index), "class", letters, lines=1), counts.index)
    names = list(all_names[shown.index])
    margin = min(0.3 + max(_inches(name, size) for name in names), 0.7 * width)
    side = width - margin - 0.05
    figure = Figure((width, width))
    axes = figure.add_axes((margin / width, margin / width, side / width, side / width))

    numbers = shown.to_numpy()
    totals = counts.loc[shown.index].sum(axis=1).clip(lower=1)
    shares = numbers / totals.to_numpy()[:, None]
    edges = np.arange(count + 1) - 0.5
    axes.pcolormesh(edges, edges, shares, cmap="Blues", vmin=0, vmax=1)
    digits = len(str(numbers.max()))
    fitting = min(size, side / count * POINTS / (0.7 * digits))
    if fitting >= SMALLEST_TEXT:
        for row, column in np.argwhere(numbers).tolist():
            colour = "white" if shares[row, column] > 0.55 else "black"
            text = str(numbers[row, column])
            axes.text(column, row, text, color=colour, size=fitting, ha="center", va="center")

    axes.set_xticks(range(count), names, rotation=90, size=size)
    axes.set_yticks(range(count), names, size=size)
    part = f" (the {count} most confused of {len(counts)} classes)" if count < len(counts) else ""
    axes.set(xlabel=f"Predicted{part}", ylabel="Label", ylim=(count - 0.5, -0.5))
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    return figure


def _inches(text: str, size: float) -> float:
    font = FontProperties(size=size)
    return text_to_path.get_text_width_height_descent(text, font, ismath=False)[0] / POINTS
