"""`loclearn evaluate`: CorLoc of a table of boxes against a label file."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from loclearn_lib.boxes import best_iou
from loclearn_lib.data.dataset import Annotated, Corners, Dataset
from loclearn_lib.data.names import match_names
from loclearn_lib.data.reading import Labels, as_dataset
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
    boxes: Labels, truth: Labels, *, label: str | None = None, iou: float = PASCAL_IOU
) -> Evaluation:
    """Score each photo's first box. Either side may be a label file, a `Dataset` or a `Result`."""
    if not 0 <= iou < 1:
        raise InputError(f"the IoU must be at least 0 and below 1, not {iou}")
    true = as_dataset(truth).of_class(label)
    if not (images := sum(bool(entry.instances) for entry in true)):
        raise InputError(f"{true.name}: there are no boxes in it")
    if isinstance(boxes, Path | str) and Path(boxes, "boxes.csv").is_file():
        boxes = Path(boxes, "boxes.csv")  # in a folder that `localize` wrote; VOC XML has no ranks
    predicted = as_dataset(boxes)
    if len(predicted.classes) > 1:
        predicted = predicted.of_class(label or next(iter(true.classes), None))
    pairs = zip(first_boxes(predicted, true), true, strict=True)
    ious = [best_iou(np.array(b), entry.boxes()) for b, entry in pairs if b and entry.instances]
    correct = int(sum(overlap > iou for overlap in ious))
    unmatched = sum(bool(_first(entry, predicted.name)) for entry in predicted) - len(ious)
    return Evaluation(100 * correct / images, images, correct, images - len(ious), unmatched)


def counterparts(dataset: Dataset, other: Dataset) -> list[Annotated | None]:
    """For each entry of `other`, that of `dataset` for the same photo: by its file, or its name."""
    by_file, by_name = {e.photo: e for e in dataset}, {e.name: e for e in dataset}
    files = set(other.photos)
    aliases = {entry.name: entry.alias for entry in other if entry.photo not in by_file}
    try:
        names = match_names(aliases, [entry.name for entry in dataset if entry.photo not in files])
    except InputError as error:
        raise InputError(f"{other.name} against {dataset.name}: {error}") from None
    return [by_file.get(e.photo) or by_name.get(names.get(e.name, "")) for e in other]


def first_boxes(predicted: Dataset, truth: Dataset) -> list[Corners | None]:
    """For each photo of `truth`, the predicted box of rank 1 or else of the highest score."""
    return [
        _first(entry, predicted.name) if entry else None for entry in counterparts(predicted, truth)
    ]


def _first(entry: Annotated, source: str) -> Corners | None:
    found = list(entry.instances)
    if all(i.rank is not None for i in found):
        found = [i for i in found if i.rank == 1]
    if len({i.box for i in found}) > 1 and any(i.score is None for i in found):
        raise InputError(
            f"{source}: {entry.name!r} has several boxes, and no rank or score to choose by"
        )
    return max(found, key=lambda i: i.score or 0).box if found else None
