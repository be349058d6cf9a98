"""Successes and failures of a setup: on the photos, or in empty frames where those may not be shown."""

from dataclasses import dataclass
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.figure import Figure

from loclearn_lib.data.drawing import Panel, gallery
from loclearn_lib.data.photos import Photo
from loclearn_lib.data.protocol import StudyData
from loclearn_lib.runtime.errors import InputError
from loclearn_lib.runtime.files import require_writable
from loclearn_lib.study.inputs import data_of
from loclearn_lib.study.plots import use_style
from loclearn_lib.study.results import Results, slug
from loclearn_lib.study.scoreboard import Scoreboard

_SHOWN = ("f:literal", "f", "g", "best", "classic", "dino", "masks")
_FRAME_GREY = 232


@dataclass(frozen=True)
class EmptyFrame(Photo):
    """A photo's shape, and none of its pixels."""

    def pixels(self, side: int = 0) -> np.ndarray:
        return np.full((1, 1, 3), _FRAME_GREY, np.uint8)


def best_to_worst(board: Scoreboard, setups: list[str], empty: bool = False) -> Figure:
    """Four photos of each class, by the first setup's IoU. `empty` leaves out the true boxes too."""
    rows, ious = [], board.ious(setups[0])
    for k in {s.label: k for k, s in enumerate(board.sets)}.values():
        s, order = board.sets[k], np.argsort(-ious[k][0], kind="stable")
        row: list[Panel] = []
        rows.append(row)
        for n in order[np.unique(np.linspace(0, len(order) - 1, 4).round().astype(int))]:
            photo = EmptyFrame(s.photos[n].path) if empty else s.photos[n]
            layers = {"true": s.truth[n][: 0 if empty else None]}
            layers |= {name: board.boxes[name][0][k][n] for name in setups}
            row.append(Panel(photo, layers, f"{s.label} {photo.id[-12:]}: IoU {ious[k][0, n]:.2f}"))
    return without_truth(gallery(rows)) if empty else gallery(rows)


def without_truth(figure: Figure) -> Figure:
    """A gallery whose first layer is empty, less that layer's entry in the legend."""
    (legend,) = figure.legends
    legend.remove()
    names = [text.get_text() for text in legend.texts]
    lines = [line for line in legend.legend_handles if line]
    figure.legend(lines[1:], names[1:], loc="outside upper center", ncols=6)
    return figure


def draw_galleries(report: Path, data: str, out: Path, setups: list[str]) -> list[Path]:
    """A PNG for each setup, from a report's boxes and the reader's own copy of its photos."""
    results = Results(report)
    runs = [r for name, r in results.records.items() if f"tables/{name}_boxes.csv" in r["files"]]
    if not runs:
        raise InputError(f"{report} is no report with boxes: name one that `loclearn study` wrote")
    study = data_of(runs[0]["parameters"] | {"data": data, "sealed_classes": []})
    assert isinstance(study, StudyData)
    board = results.scoreboard(study.test_sets)
    names = setups or [name for name in _SHOWN if name in board.boxes] or list(board.boxes)[-1:]
    paths = {name: out / f"gallery_{slug(name)}.png" for name in names}
    for name in names:
        board.ious(name)  # refuses an unknown one
    require_writable(out, "the galleries")
    use_style()
    for name, path in paths.items():
        (figure := best_to_worst(board, [name])).savefig(path)
        plt.close(figure)
    return list(paths.values())
