"""`label_photos()`, and `loclearn label`."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from loclearn_lib.data.dataset import UNNAMED, Annotated, Dataset, Instance, class_name
from loclearn_lib.data.inputs import Note, Paths, readable
from loclearn_lib.data.reading import Labels
from loclearn_lib.export.holdout import with_splits
from loclearn_lib.export.output import write_result
from loclearn_lib.localization.instances import distinct
from loclearn_lib.localization.result import Result
from loclearn_lib.runtime.errors import InputError
from loclearn_lib.tool.corrections import Corrections, read_corrections
from loclearn_lib.tool.methods import shipped_masks
from loclearn_lib.tool.preparing import (
    Notes,
    check_options,
    check_places,
    find_files,
    start_workers,
)

if TYPE_CHECKING:
    from loclearn_lib.masks import MaskLocalizer

MIN_SCORE = 0.4
_MOST_INSTANCES = 200  # in a photo


def label_photos(
    paths: Paths,
    *,
    label: str | None = None,
    classes_from_folders: bool = False,
    pin: Labels | None = None,
    checked: Labels | None = None,
    negatives: Paths | None = None,
    using: str | Path | None = None,
    min_score: float = MIN_SCORE,
    masks: bool = False,
    val: float = 0.0,
    out: str | Path | None = None,
    formats: Collection[str] = (),
    jobs: int = 0,
    scheduler: str = "",
) -> Result:
    """Box every instance of what some photos have in common. Notes and progress go to stderr.

    Parameters
    ----------
    paths : a folder, searched with its subfolders, or some photo files.
    label, classes_from_folders : the class's name; or a class for each subfolder, by its name.
    pin : boxes to keep, which say what is meant. Other objects in their photos are still found.
    checked : finished photos, which get exactly their boxes, or none.
    negatives : photos without the object.
    using : the `model.npz` of an earlier run, which labels these photos and learns nothing.
    min_score : the least score of a box.
    masks, val : whether each box gets a mask, and the share of the photos to hold out.
    out, formats : a folder for `boxes.csv`, `model.npz` and the gallery, and its label files.
    jobs, scheduler : as `localize` takes them.

    Returns
    -------
    A `Result` with every photo that can be read.

    Examples
    --------
    >>> from loclearn_lib import label_photos
    >>> from loclearn_lib.data import load_data
    >>> files = [photo.path for photo in load_data().test_sets[0].photos[:2]]
    >>> label_photos(files, label="fish", min_score=0, jobs=1).classes
    ['fish']
    """
    notes = Notes()
    check_options(min_score, UNNAMED if label is None else label, jobs)
    if not 0 <= val < 1:
        raise InputError(f"the share for validation must be at least 0 and below 1, not {val!r}")
    if classes_from_folders and (label is not None or not isinstance(paths, str | Path)):
        raise InputError("classes from folders need one folder of photos, and no --class")
    if using is not None and negatives is not None:
        raise InputError("a model that is given with --using learns nothing from --negatives")
    named, others = find_files(paths, negatives, notes.add)
    check_places(out, formats, [*named.values(), *others.values()], with_model=True)
    saved = None if using is None else _saved(using, label)
    groups = _groups(named, label, classes_from_folders, saved)
    pins, finished = (read_corrections(x, named, groups, notes.add) for x in (pin, checked))
    if pin is not None and not any(pins.values()):
        raise InputError(f"{getattr(pin, 'name', pin)}: there are no boxes to pin in it")
    model = saved or shipped_masks()

    start_workers(jobs, scheduler)
    photos, without = readable(named, notes.add), readable(others, notes.add) if others else ()
    sets = {c: Dataset([e for e in photos if e.name in names]) for c, names in groups.items()}
    sets = {c: some for c, some in sets.items() if some}
    for kind, some in () if saved else sets.items():
        given, done = (_of_class(x, some, kind) for x in (pins, finished))
        model = model.learn(some, pins=given, checked=done, negatives=without, label=kind)
        if doubt := model.concepts[kind].doubt:
            notes.add(f"{f'{kind}: ' * (len(sets) > 1)}{doubt} Give a few boxes to --pin.")
    found = {e.name: e for part in _located(model, sets, classes_from_folders) for e in part}
    result = Result([_settled(found[e.name], pins, finished, min_score) for e in photos])
    if empty := sum(not (entry.instances or entry.name in finished) for entry in result):
        notes.add(f"No box scores {min_score:g} or more in {empty:,} of the photos.")
    if masks:
        result = model.outline(result)
    if val:
        result = with_splits(result, val, groups.values() if classes_from_folders else [named])
        _note_split(result, val, notes.add)
    if out is not None:
        write_result(Path(out), result, formats, notes, model)
    return result


def _saved(path: str | Path, label: str | None) -> "MaskLocalizer":
    """With `label`, a model of one class is renamed, and one of several keeps that class."""
    model = shipped_masks(path)
    if not (concepts := model.concepts):
        raise InputError(f"{path}: this model has learned no class: give one that `label` wrote")
    if label is None:
        return model
    kept = [
        x for c, x in concepts.items() if len(concepts) == 1 or class_name(c) == class_name(label)
    ]
    if not kept:
        raise InputError(f"{path}: it has no class {label!r}, only {', '.join(concepts)}")
    return model.but(concepts={label: kept[0]})


def _groups(
    named: Collection[str], label: str | None, by_folder: bool, saved: "MaskLocalizer | None"
) -> dict[str, set[str]]:
    """For each class, the names of the photos in which it is looked for."""
    if not by_folder:
        return {kind: set(named) for kind in (saved.concepts if saved else [label or UNNAMED])}
    groups: dict[str, set[str]] = {}
    spelling = {class_name(kind): kind for kind in saved.concepts} if saved else {}
    for name in named:
        folder, inside, _ = name.partition("/")
        if not inside:
            raise InputError(f"{name} is in no subfolder, so it has no class: move it into one")
        if not (folder.strip() and folder.isprintable()):
            raise InputError(f"the folder {folder!a} cannot name a class: rename it")
        if saved and class_name(folder) not in spelling:
            raise InputError(f"the model has no class {folder!r}, only {', '.join(saved.concepts)}")
        groups.setdefault(spelling.setdefault(class_name(folder), folder), set()).add(name)
    return groups


def _of_class(corrections: Corrections, photos: Dataset, label: str) -> Dataset:
    entries = [
        replace(e, instances=tuple(i for i in corrections[e.name] if i.label == label))
        for e in photos
        if e.name in corrections
    ]
    return Dataset(entries)


def _located(model: "MaskLocalizer", sets: Mapping[str, Dataset], apart: bool) -> list[Result]:
    if not apart:
        return [model.locate(next(iter(sets.values())), top=_MOST_INSTANCES)]
    return [
        model.but(concepts={kind: model.concepts[kind]}).locate(some, top=_MOST_INSTANCES)
        for kind, some in sets.items()
    ]


def _settled(found: Annotated, pins: Corrections, finished: Corrections, least: float) -> Annotated:
    """The user's boxes first. Then, unless the photo is finished, the model's that are of other objects."""
    instances: list[Instance] = list(finished.get(found.name, pins.get(found.name, ())))
    if found.name not in finished:
        new = distinct(found.boxes(), np.reshape([i.box for i in instances], (-1, 4)))
        rounded = (replace(i, score=round(i.score or 0, 4)) for i in found.instances)
        instances += [i for i, x in zip(rounded, new, strict=True) if x and (i.score or 0) >= least]
    return replace(found, instances=tuple(replace(i, rank=k) for k, i in enumerate(instances, 1)))


def _note_split(result: Dataset, share: float, note: Note) -> None:
    held_out = sum(entry.split == "val" for entry in result)
    short = held_out < 0.7 * share * len(result) - 1 or not held_out
    cause = " That is few, since there are few photos or many near-duplicates." * short
    note(f"For validation: {held_out:,} of {len(result):,} photos.{cause}")
