"""The plots of a comparison."""

import re
from functools import partial

from plantnet.reports.matrix_plot import confusion_plot
from plantnet.reports.plots import (
    MOST_LINES,
    Plot,
    curve_panels,
    epoch_curves,
    interval_plot,
)
from plantnet.scoring.comparison import Block
from plantnet.scoring.methods import Method

# By file name: the history's column, and the axis label.
CURVES = {
    "val-f1": ("val_f1", "Validation F1"),
    "val-accuracy": ("val_accuracy", "Validation accuracy"),
    "val-loss": ("val_loss", "Validation loss"),
    "learning-rate": ("lr", "Learning rate"),
    "train-accuracy": ("train_accuracy", "Training accuracy"),
    "train-loss": ("train_loss", "Training loss"),
}


def plotted(block: Block) -> list[Method]:
    """More lines cannot be told apart, so those of highest validation F1 are drawn."""
    methods = block.with_curves
    ranked = sorted(methods, key=lambda method: -block.val_f1[method.name].mean())
    return [method for method in methods if method in ranked[:MOST_LINES]]


def score_plot(block: Block, prefix: str) -> Plot:
    scores = {method.name: method.scores["f1"] for method in block.methods}
    return Plot(f"{prefix}f1", "", partial(interval_plot, "Test F1 (95% interval)", scores))


def curve_plots(block: Block, prefix: str) -> list[Plot]:
    methods = plotted(block)
    plots = []
    for name, (column, label) in CURVES.items() if methods else ():
        curves = {method.name: method.curves(column) for method in methods}
        plots.append(Plot(prefix + name, "", partial(epoch_curves, label, curves)))
    return plots


def panel_plots(block: Block, prefix: str) -> list[Plot]:
    """A panel for each method, as in the learning-rate paper's Figures 1 and 3."""
    methods = plotted(block)
    if len(methods) < 2:
        return []
    panels = {"Learning rate": {method.name: {"": method.curves("lr")} for method in methods}}
    for measure in ("accuracy", "loss"):
        panels[measure.capitalize()] = {
            method.name: {
                "training": method.curves(f"train_{measure}"),
                "validation": method.curves(f"val_{measure}"),
            }
            for method in methods
        }
    return [
        Plot(f"{prefix}{slug(label)}-panels", label, partial(curve_panels, label, own), False)
        for label, own in panels.items()
    ]


def matrix_plots(block: Block, prefix: str) -> dict[str, Plot]:
    """By method. The number keeps apart names that differ only in their signs."""
    methods = block.methods if len(block.methods) <= MOST_LINES else plotted(block)
    return {
        method.name: Plot(
            f"{prefix}confusion-{block.methods.index(method) + 1}-{slug(method.name)}",
            "",
            partial(confusion_plot, method.confusion()),
            on_page=False,
        )
        for method in methods
    }


def slug(name: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", name.lower())[-40:].strip("-")
