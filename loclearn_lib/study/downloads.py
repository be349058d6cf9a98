"""What a reader can take away: a table as LaTeX, and the points that a figure plots."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter

_LATEX = str.maketrans(
    {c: f"\\{c}" for c in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {c: f"${c}$" for c in "<>|"}
    | {"−": "$-$", "×": r"$\times$", "µ": r"$\mu$", "²": "$^2$", "ₛ": "$_s$", "…": r"\dots{}"}
    | {"κ": r"$\kappa$", "α": r"$\alpha$", "ρ": r"$\rho$", "[": "{[}", "]": "{]}"}
)


def as_latex(table: pd.DataFrame, number_format: str) -> str:
    """A `tabular` for the package booktabs, in which all text stays text."""

    def escaped(value: object) -> object:
        return value.translate(_LATEX) if isinstance(value, str) else value

    shown = table.map(escaped).rename(columns=escaped)
    return shown.to_latex(index=False, na_rep="", float_format=number_format.format)


def plotted_points(figure: Figure) -> pd.DataFrame:
    """Every point of a figure's lines, with its interval where the line carries one."""
    parts = []
    for axes in figure.axes:
        x, y = axes.get_xlabel() or "x", axes.get_ylabel() or figure.get_supylabel() or "y"
        names = axes.yaxis.get_major_formatter()
        for number, line in enumerate(axes.lines, start=1):
            if line.get_transform() != axes.transData:  # a level across the whole chart
                continue
            label, (across, up) = str(line.get_label()), np.transpose(line.get_xydata())
            series = f"line {number}" if label.startswith("_") else label
            rows = list(map(names, up)) if isinstance(names, FuncFormatter) else up
            columns = {"panel": axes.get_title() or None, "series": series, x: across, y: rows}
            interval = dict(zip(("low", "high"), getattr(line, "interval", ()), strict=False))
            parts.append(pd.DataFrame(columns | interval).dropna(subset=[x, y]))
    return pd.concat(parts).dropna(axis=1, how="all") if parts else pd.DataFrame()
