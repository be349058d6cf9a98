"""The style of all figures, and the charts that chapters share."""

from collections.abc import Mapping, Sequence

import matplotlib as mpl
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from loclearn_lib.metrics import Estimate

# Okabe and Ito's colours, which colour-blind readers can tell apart.
BLUE, ORANGE, GREEN, RED, PINK, SKY, YELLOW, GREY = (
    "#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9", "#F0E442", "#7F8794",
)  # fmt: skip
WIDTH = 9  # inches, for a figure as wide as the page


def use_style() -> None:
    mpl.rcParams.update(
        {
            "axes.prop_cycle": plt.cycler(color=[BLUE, ORANGE, GREEN, RED, PINK, SKY, GREY]),
            "axes.spines.right": False,
            "axes.spines.top": False,
            "axes.titlesize": 10,
            "figure.constrained_layout.use": True,
            "figure.figsize": (WIDTH, 3.6),
            "font.size": 10,
            "legend.frameon": False,
            "savefig.dpi": 140,
            "text.parse_math": False,  # a class may be called "$5 note"
        }
    )


def corloc_chart(summary: pd.DataFrame) -> Figure:
    """A `Scoreboard.summary` as intervals, with the published values beside them."""
    figure, axes = plt.subplots(figsize=(WIDTH, 1.1 + 0.27 * len(summary)))
    rows = np.arange(len(summary))
    axes.axvline(summary["CorLoc"]["centre"], color=GREY, linestyle=":", label="the central box")
    axes.hlines(rows, summary["low"], summary["high"], color=BLUE)
    axes.plot(summary["CorLoc"], rows, "o", color=BLUE, label="measured, with 95% interval")
    if "published" in summary:
        axes.plot(summary["published"], rows, "D", color=ORANGE, label="published", clip_on=False)
    axes.set(yticks=rows, yticklabels=summary.index, xlabel="CorLoc (%)", ylabel="setup")
    axes.set(xlim=(0, None), ylim=(len(rows) - 0.5, -0.5))
    figure.legend(loc="outside upper center", ncols=3)
    return figure


def interval_lines(
    axes: Axes, x: Sequence[float], lines: Mapping[str, Sequence[Estimate]], **labels: str
) -> None:
    """Named curves with their intervals as bands. `labels` go to `axes.set`."""
    for (name, estimates), marker in zip(lines.items(), "osD^vP*" * len(lines), strict=False):
        value, low, high = np.transpose(estimates)
        (line,) = axes.plot(x, value, marker=marker, markersize=4, label=name)
        axes.fill_between(x, low, high, color=line.get_color(), alpha=0.13, linewidth=0)
    axes.set(**labels)


def log_y(axes: Axes) -> None:
    """A logarithmic y axis. Matplotlib's own labels are formulas, which our style does not parse."""
    axes.set_yscale("log")
    axes.yaxis.set_major_formatter("{x:g}")
    axes.yaxis.set_minor_locator(NullLocator())


def log_x(axes: Axes, ticks: Sequence[float]) -> None:
    """A logarithmic x axis, labelled at `ticks` in plain numbers."""
    axes.set_xscale("log")
    axes.set_xticks(ticks, [f"{tick:,g}" for tick in ticks])
    axes.xaxis.set_minor_locator(NullLocator())
