"""Photos with boxes, and flow diagrams."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import FancyArrowPatch, Rectangle
from matplotlib.patheffects import withStroke

from loclearn_lib.data.photos import Photo
from loclearn_lib.study.plots import BLUE, GREY, RED, WIDTH, YELLOW

_LINES: tuple[tuple[str, Any], ...] = ((YELLOW, "--"), (BLUE, "-"), (RED, "-"))


class Panel(NamedTuple):
    """A photo with up to three named layers of (..., 4) boxes, the true ones first."""

    photo: Photo
    layers: Mapping[str, np.ndarray]
    title: str = ""


def gallery(rows: Sequence[Sequence[Panel]]) -> Figure:
    """Rows of panels, which may differ in length, under one legend."""
    columns = max(map(len, rows))
    height = 0.4 + len(rows) * (0.8 * WIDTH / columns + 0.25)
    figure, grid = plt.subplots(len(rows), columns, figsize=(WIDTH, height), squeeze=False)
    legend: dict[str, Line2D] = {}
    for panels, row in zip(rows, grid, strict=True):
        for axes in row:
            axes.set_axis_off()
        for panel, axes in zip(panels, row, strict=False):
            legend |= draw_panel(axes, panel)
    figure.legend(legend.values(), legend.keys(), loc="outside upper center", ncols=len(legend))
    return figure


def draw_panel(axes: Axes, panel: Panel) -> dict[str, Line2D]:
    """Draw one panel, and return its layers' entries for a legend."""
    width, height = panel.photo.size
    axes.imshow(panel.photo.pixels(), extent=(0, width, height, 0))
    axes.set_axis_off()
    axes.set_title(panel.title, fontsize=8.5)
    legend: dict[str, Line2D] = {}
    crowded = any(np.size(layer) > 4 * 5 for layer in list(panel.layers.values())[1:])
    for (name, layer), (colour, dashes) in zip(panel.layers.items(), _LINES, strict=False):
        boxes = np.reshape(layer, (-1, 4))
        rim = [withStroke(linewidth=3.2, foreground="black" if colour == YELLOW else "white")]
        line: dict[str, Any] = {"linewidth": 1.8, "path_effects": rim, "zorder": 3}
        if crowded and colour != YELLOW:
            line = {"linewidth": 0.8, "alpha": 0.7, "zorder": 2 if colour == BLUE else 1}
        for x0, y0, x1, y1 in boxes:
            axes.add_patch(
                Rectangle((x0, y0), x1 - x0, y1 - y0, fill=False, color=colour, ls=dashes, **line)
            )
        legend[name] = Line2D([], [], color=colour, linestyle=dashes, path_effects=rim)
    return legend


def diagram(
    steps: Mapping[str, tuple[float, float, str]], arrows: Sequence[tuple[str, str]], height: float
) -> Figure:
    """Boxes `{key: (x, y, text)}` in the unit square. Arrows that run both ways are bent apart."""
    figure, axes = plt.subplots(figsize=(WIDTH, height))
    axes.set(xlim=(0, 1), ylim=(0, 1))
    axes.set_axis_off()
    frame = {"boxstyle": "round,pad=0.55", "facecolor": "#EAF3FA", "edgecolor": BLUE}
    texts = {
        key: axes.text(x, y, text, ha="center", va="center", fontsize=9, bbox=frame)
        for key, (x, y, text) in steps.items()
    }
    for start, end in arrows:
        axes.add_artist(
            FancyArrowPatch(
                steps[start][:2],
                steps[end][:2],
                patchA=texts[start].get_bbox_patch(),
                patchB=texts[end].get_bbox_patch(),
                connectionstyle=f"arc3,rad={0.35 if (end, start) in arrows else 0}",
                arrowstyle="-|>",
                mutation_scale=14,
                color=GREY,
                zorder=4,  # drawn after the boxes, whose outlines are known only then
            )
        )
    return figure
