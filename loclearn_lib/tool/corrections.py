"""What a user has said of a photo: in a file of pins or of checked photos, or in review."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np

from loclearn_lib.data.dataset import Instance, class_name
from loclearn_lib.data.inputs import Note, as_written, read_given
from loclearn_lib.data.photos import Photo
from loclearn_lib.data.reading import Labels
from loclearn_lib.runtime.errors import InputError
from loclearn_lib.tool.preparing import check_class


@dataclass(frozen=True)
class Correction:
    """The boxes that are right, the model's that are wrong, and whether those are all."""

    kept: tuple[Instance, ...] = ()
    rejected: tuple[Instance, ...] = ()
    finished: bool = False
    instead: bool = False  # whether the user said here that the wrong thing was boxed throughout
    digest: str = ""  # the SHA-256 of the file that it was made on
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
        return replace(self, kept=kept, rejected=rejected, digest=photo.__fingerprint__())

    def of_class(self, label: str) -> tuple[Instance, ...]:
        return tuple(i for i in self.kept if i.label == label)

    def against(self, label: str) -> tuple[Instance, ...]:
        """What is known not to be of a class: its rejected boxes, and the other classes' objects."""
        others = (replace(i, label=label) for i in self.kept if i.label != label)
        return (*(i for i in self.rejected if i.label == label), *others)

    def renamed(self, names: Mapping[str, str]) -> Self:
        kept, rejected = (
            tuple(replace(i, label=names.get(i.label, i.label)) for i in some)
            for some in (self.kept, self.rejected)
        )
        return replace(self, kept=kept, rejected=rejected)


Corrections = Mapping[str, Correction]  # by the photo's name


def still_valid(edits: Corrections, photos: Mapping[str, Path]) -> dict[str, Correction]:
    """Those whose photo is still there. Another card has its own IMG_0001.jpg."""
    present = {name: Photo(photos[name]).__fingerprint__() for name in edits.keys() & photos.keys()}
    return {name: edit for name, edit in edits.items() if edit.digest == present.get(name)}


def edit_count(edits: Corrections) -> int:
    """It grows with every edit, so it tells whether a model or a file is behind them."""
    return sum(edit.version for edit in edits.values())


def turned(corrections: Corrections) -> tuple[str, ...]:
    """The photos in which the user said "not this thing"."""
    return tuple(sorted(name for name, correction in corrections.items() if correction.instead))


def read_corrections(
    labels: Labels | None,
    named: Mapping[str, Path],
    groups: Mapping[str, Collection[str]],
    note: Note,
    finished: bool = False,
) -> dict[str, Correction]:
    """`groups` has each class's photos. In a file that names none of them, a box has its photo's class."""
    if labels is None:
        return {}
    dataset = as_written(labels)
    stated = [kind for kind in groups if class_name(kind) in map(class_name, dataset.classes)]
    if not stated and len(dataset.classes) > 1:
        raise InputError(
            f"{dataset.name} has the classes {', '.join(dataset.classes)}, and this run has"
            f" {', '.join(groups)}: name one with --class"
        )
    if stated and (others := set(map(class_name, dataset.classes)) - set(map(class_name, stated))):
        note(f"Passed over the boxes of {', '.join(sorted(others))} in {Path(dataset.name).name}.")
    found: dict[str, tuple[Instance, ...]] = {}
    for kind in stated or [""]:
        for name, boxes in read_given(dataset, named, kind).items():
            possible = [kind] if kind else [c for c, names in groups.items() if name in names]
            if len(possible) > 1 and len(boxes):
                raise InputError(f"{dataset.name}: each box needs a class: {', '.join(groups)}")
            found[name] = found.get(name, ()) + tuple(
                Instance(possible[0], "", tuple(box), score=1.0, source="user")
                for box in boxes.tolist()
            )
    if not found:
        raise InputError(f"{dataset.name}: it names none of the photos, such as {min(named)!r}")
    return {name: Correction(kept, finished=finished) for name, kept in found.items()}
