"""`loclearn evaluate`: CorLoc of a table of boxes against a label file."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from loclearn_lib.boxes import best_iou
from loclearn_lib.data.box_table import Labelled
from loclearn_lib.data.labels import of_class, read_labels
from loclearn_lib.data.names import match_names
from loclearn_lib.metrics import PASCAL_IOU
from loclearn_lib.runtime.errors import InputError


class Evaluation(NamedTuple):
    """CorLoc in percent over `images` photos with a true box, of which `missing` have no prediction.

    `unmatched` photos have a prediction and no true box of the class; they do not count.
    """

    corloc: float
    images: int
    correct: int
    missing: int
    unmatched: int


def evaluate(
    boxes: Path | str, truth: Path | str, *, label: str | None = None, iou: float = PASCAL_IOU
) -> Evaluation:
    """Score each photo's first box. Either file may be CSV, COCO JSON or VOC XML (or a folder of it)."""
    if not 0 <= iou < 1:
        raise InputError(f"the IoU must be at least 0 and below 1, not {iou}")
    everything = read_labels(Path(truth))
    true = by_photo(of_class(everything, label, Path(truth)))
    if not true:
        raise InputError(f"{truth}: there are no boxes in it")
    own_table = Path(boxes, "boxes.csv")  # in a folder that `localize` wrote; VOC XML has no ranks
    rows = read_labels(own_table if own_table.is_file() else Path(boxes))
    if len({row.label for row in rows}) > 1:
        rows = of_class(rows, label or next(iter(true.values()))[0].label or None, Path(boxes))
    predicted = {name: _first(own, boxes) for name, own in by_photo(rows).items()}
    try:
        names = match_names({row.name: row.alias for row in everything}, predicted)
    except InputError as error:
        raise InputError(f"{truth} against {boxes}: {error}") from None
    scored = [
        (box, own) for name, own in true.items() if (box := predicted.get(names.get(name, "")))
    ]
    correct = sum(
        bool(best_iou(np.array(first.box), np.array([row.box for row in own])) > iou)
        for first, own in scored
    )
    unmatched = sum(box is not None for box in predicted.values()) - len(scored)
    return Evaluation(
        100 * correct / len(true), len(true), correct, len(true) - len(scored), unmatched
    )


def by_photo(rows: Sequence[Labelled]) -> dict[str, list[Labelled]]:
    grouped = defaultdict(list)
    for row in rows:
        grouped[row.name].append(row)
    return dict(grouped)


def _first(rows: list[Labelled], path: Path | str) -> Labelled | None:
    if all(row.rank is not None for row in rows):
        rows = [row for row in rows if row.rank == 1]
    if len({row.box for row in rows}) > 1 and any(row.score is None for row in rows):
        raise InputError(
            f"{path}: {rows[0].name!r} has several boxes, and no rank or score to choose by"
        )
    return max(rows, key=lambda row: row.score or 0, default=None)
