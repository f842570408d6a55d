"""Curves over epochs, as SVG for a page."""

import io
from collections.abc import Mapping

import matplotlib
import pandas as pd
from markupsafe import Markup
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

STYLE = {
    "svg.fonttype": "none",
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
}
_TAB20 = [to_hex(matplotlib.colormaps["tab20"](i)) for i in range(20)]
COLOURS = _TAB20[::2] + _TAB20[1::2]
_KEY = Markup('<span class="key"><i style="background:{}"></i>{}</span> ')


def curves(panels: Mapping[str, Mapping[str, pd.Series]], columns: int = 3) -> Markup:
    """A panel for each title, with a line for each name. Series are indexed by epoch, from 0.

    The legend is HTML, so names in any script stay text.
    """
    names = list(dict.fromkeys(name for lines in panels.values() for name in lines))
    colours = {name: COLOURS[i % len(COLOURS)] for i, name in enumerate(names) if name} | {
        "": "#444"
    }
    rows = -(-len(panels) // columns)
    with matplotlib.rc_context(STYLE):  # type: ignore[arg-type]
        figure = Figure((10.5, 3 * rows))
        grid = {"left": 0.07, "right": 0.99, "top": 1 - 0.1 / rows, "bottom": 0.16 / rows}
        all_axes = figure.subplots(
            rows, columns, gridspec_kw=grid | {"wspace": 0.25, "hspace": 0.4}
        )
        for axes, (title, lines) in zip(all_axes.flat, panels.items(), strict=True):
            for name, values in lines.items():
                axes.plot(
                    values.index + 1,
                    values.to_numpy(),
                    color=colours[name],
                    marker="." if len(values) <= 20 else "",
                )
            axes.set_title(title, y=1)
            axes.set_xlabel("epoch")
            axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, min_n_ticks=1))
            axes.yaxis.set_major_locator(MaxNLocator(5))
        buffer = io.StringIO()
        figure.savefig(buffer, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Type")))
    svg = buffer.getvalue()
    legend = Markup().join(_KEY.format(colours[name], name) for name in names if name)
    return Markup("<p>{}</p>").format(legend) + Markup(svg[svg.index("<svg") :])
