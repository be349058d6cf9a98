"""What a user has said of a photo: in a file of pins or of checked photos, or in review."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from loclearn_lib.data.annotations import UNNAMED, Instance, class_name
from loclearn_lib.data.dataset import Dataset
from loclearn_lib.data.given import as_drawn, as_written
from loclearn_lib.data.photos import Photo
from loclearn_lib.data.reading import Labels
from loclearn_lib.runtime.errors import InputError, Note
from loclearn_lib.tool.preparing import check_class


@dataclass(frozen=True)
class Correction:
    """The boxes that are right, the model's that are wrong, and whether those are all."""

    kept: tuple[Instance, ...] = ()
    rejected: tuple[Instance, ...] = ()
    finished: bool = False
    instead: bool = False  # whether the user said here that the wrong thing was boxed throughout
    version: int = 0  # how often it was saved in review

    def tidied(self, photo: Photo, classes: Sequence[str]) -> Self:
        """With boxes in whole pixels inside the photo, and each class in one spelling."""
        spelling = {class_name(kind): kind for kind in classes}

        def tidy(i: Instance) -> Instance:
            box, label = np.rint(i.box).clip(0, np.tile(photo.size, 2)), i.label.strip()
            if not (box[2:] > box[:2]).all():
                raise InputError(f"the box {i.box} has no pixel of {photo.path.name}")
            check_class(label)
            if any(len(piece) < 6 or len(piece) % 2 for piece in i.mask):
                raise InputError("each piece of a mask needs an x and a y for three points or more")
            label, corners = spelling.setdefault(class_name(label), label), box.astype(int).tolist()
            return Instance(label, "", tuple(corners), score=1.0, source="user", mask=i.mask)

        kept, rejected = (tuple(map(tidy, some)) for some in (self.kept, self.rejected))
        return replace(self, kept=kept, rejected=rejected)

    def of_class(self, label: str) -> tuple[Instance, ...]:
        return tuple(i for i in self.kept if i.label == label)

    def against(self, label: str) -> tuple[Instance, ...]:
        """What is known not to be of a class: its rejected boxes, and the other classes' objects."""
        others = (replace(i, label=label) for i in self.kept if i.label != label)
        return (*(i for i in self.rejected if i.label == label), *others)

    def renamed(self, names: Mapping[str, str]) -> Self:
        return replace(self, kept=renamed(self.kept, names), rejected=renamed(self.rejected, names))


class Draw(NamedTuple):
    """What a photo showed before the user corrected it, to estimate how good the rest are."""

    turned: tuple[str, ...]  # the digests of the photos in which the user had said "not this thing"
    shown: tuple[Instance, ...]
    doubt: float


Corrections = Mapping[str, Correction]  # by the photo's name, or in a store by its `key`


def renamed(instances: Sequence[Instance], names: Mapping[str, str]) -> tuple[Instance, ...]:
    return tuple(replace(i, label=names.get(i.label, i.label)) for i in instances)


def withdrawn(edits: Corrections) -> dict[str, Correction]:
    """After the choice of another thing: that a photo had none of the earlier one says nothing now."""
    said = {key: edit for key, edit in edits.items() if edit.finished or edit.rejected}
    return {key: Correction(edit.kept, version=edit.version + 1) for key, edit in said.items()}


def edit_count(edits: Corrections) -> int:
    """It grows with every edit, so it tells whether a model or a file is behind them."""
    return sum(edit.version for edit in edits.values())


def read_corrections(
    labels: Labels,
    named: Mapping[str, Path],
    groups: Mapping[str, Collection[str]],
    note: Note,
    finished: bool = False,
) -> dict[str, Correction]:
    """Pins, or `finished` photos. `groups` has each class's photos, whose class an unnamed box takes."""
    dataset = _of_classes(as_written(labels), groups, note)
    spelling, found = {class_name(kind): kind for kind in groups}, {}
    for entry in as_drawn(dataset, named):
        kept = []
        for i in entry.objects:
            stated = spelling.get(class_name(i.label))
            possible = [stated] if stated else [c for c in groups if entry.name in groups[c]]
            if len(possible) > 1:
                raise InputError(f"{dataset.name}: each box needs a class: {', '.join(groups)}")
            if i.box == (0, 0, 1, 1) and min(entry.photo.size) > 1:
                raise InputError(
                    f"{dataset.name}: the box 0,0,1,1 of {entry.name!r} must be in pixels"
                )
            kept.append(Instance(possible[0], "", i.box, score=1.0, source="user", mask=i.mask))
        # A crowd has objects without a box, and so may a photo whose shapes could not be read.
        whole = finished and entry.objects == list(entry.instances) and (kept or entry.complete)
        if kept or whole:
            found[entry.name] = Correction(tuple(kept), finished=bool(whole))
    if not found and finished:
        raise InputError(f"{dataset.name}: it names none of the photos, such as {min(named)!r}")
    if not found:
        raise InputError(f"{dataset.name}: there are no boxes to pin in it")
    return found


def _of_classes(dataset: Dataset, classes: Collection[str], note: Note) -> Dataset:
    """Without the boxes of other classes. A file that has only those is not meant for this run."""
    stated, wanted = set(map(class_name, dataset.classes)), set(map(class_name, classes))
    if not stated & wanted:
        named = {label for label in stated if label != UNNAMED and not label.isdigit()}
        if len(stated) > 1 or (named and wanted != {UNNAMED}):
            raise InputError(
                f"{dataset.name} has boxes of {', '.join(dataset.classes)}, and this run is of"
                f" {', '.join(classes)}: name one with --class, or change the class in that file"
            )
        return dataset
    if not (others := stated - wanted):
        return dataset
    note(f"Passed over the boxes of {', '.join(sorted(others))} in {Path(dataset.name).name}.")
    entries = [
        replace(e, instances=tuple(i for i in e.instances if class_name(i.label) not in others))
        for e in dataset
    ]
    return replace(dataset, entries=entries)
