"""A user's pinned and checked boxes, each with one of the run's classes."""

from collections.abc import Collection, Mapping
from pathlib import Path

from loclearn_lib.data.dataset import Instance, class_name
from loclearn_lib.data.inputs import Note, as_written, read_given
from loclearn_lib.data.reading import Labels
from loclearn_lib.runtime.errors import InputError

Corrections = Mapping[str, tuple[Instance, ...]]  # by the photo's name


def read_corrections(
    labels: Labels | None,
    named: Mapping[str, Path],
    groups: Mapping[str, Collection[str]],
    note: Note,
) -> Corrections:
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
    return found
