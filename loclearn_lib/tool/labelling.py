"""`label_photos()`, and `loclearn label`."""

from collections.abc import Collection
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

from loclearn_lib.data.dataset import UNNAMED, Dataset, class_name
from loclearn_lib.data.inputs import Note, Paths, readable
from loclearn_lib.data.reading import Labels
from loclearn_lib.export.output import write_result
from loclearn_lib.localization.result import Result
from loclearn_lib.runtime.errors import InputError
from loclearn_lib.tool.corrections import (
    Correction,
    Corrections,
    edit_count,
    read_corrections,
    still_valid,
)
from loclearn_lib.tool.job import MIN_SCORE, Job
from loclearn_lib.tool.methods import shipped_masks
from loclearn_lib.tool.preparing import (
    Notes,
    check_options,
    check_places,
    check_share,
    find_files,
    start_workers,
)
from loclearn_lib.tool.store import FILE, claimed

if TYPE_CHECKING:
    from loclearn_lib.masks import MaskLocalizer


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
        Corrections that were made in a review of that folder are kept.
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
    check_share(val)
    if classes_from_folders and (label is not None or not isinstance(paths, str | Path)):
        raise InputError("classes from folders need one folder of photos, and no --class")
    if using is not None and negatives is not None:
        raise InputError("a model that is given with --using learns nothing from --negatives")
    named, others = find_files(paths, negatives, notes.add)
    check_places(out, formats, [*named.values(), *others.values()], with_model=True)
    with nullcontext() if out is None else claimed(Path(out)) as store:
        earlier, edits = (store.read("job").get(""), store.read("edits")) if store else (None, {})
        old = list(earlier.groups) if earlier and edits and not earlier.by_folder else []
        saved = None if using is None else _saved(using, label)
        groups = _groups(named, [label] if label else old or [UNNAMED], classes_from_folders, saved)
        if len(old) == len(groups) == 1 and old != list(groups):
            edits = _renamed(edits, old[0], next(iter(groups)), notes.add)
        pins = read_corrections(pin, named, groups, notes.add)
        if pin is not None and not any(x.kept for x in pins.values()):
            raise InputError(f"{getattr(pin, 'name', pin)}: there are no boxes to pin in it")
        given = pins | read_corrections(checked, named, groups, notes.add, finished=True)
        model = saved or shipped_masks()

        start_workers(jobs, scheduler)
        photos = {entry.name: entry.photo.path for entry in readable(named, notes.add)}
        job = Job(
            photos,
            {c: kept for c, names in groups.items() if (kept := [n for n in photos if n in names])},
            by_folder=classes_from_folders,
            using=bool(saved),
            given={name: x for name, x in given.items() if name in photos},
            negatives=tuple(e.photo.path for e in readable(others, notes.add)) if others else (),
            min_score=min_score,
            formats=tuple(sorted(formats)),
            masks=masks,
            val=val,
        )
        corrections = job.given | _reviewed(job, edits, notes.add)
        model = saved or job.learn(model, corrections)
        proposals = {n: x for part in job.parts() for n, x in job.propose(model, part).items()}
        result = job.training_set(model, job.result(proposals, corrections))
        _note_outcome(job, model, result, corrections, notes.add)
        if store and out is not None:
            write_result(Path(out), result, formats, notes, model)
            count = edit_count(edits)
            numbers = {"written": count, "learned": 0 if saved else count}
            records: dict = {"job": {"": job}, "proposals": proposals, "edits": edits}
            store.write("proposals", "sample", numbers=numbers, **records)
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
    named: Collection[str], classes: list[str], by_folder: bool, saved: "MaskLocalizer | None"
) -> dict[str, set[str]]:
    """For each class, the names of the photos in which it is looked for."""
    if not by_folder:
        return {kind: set(named) for kind in (saved.concepts if saved else classes)}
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


def _renamed(edits: Corrections, old: str, new: str, note: Note) -> dict[str, Correction]:
    others = {class_name(i.label) for edit in edits.values() for i in edit.kept if i.label != old}
    if class_name(new) in others:
        raise InputError(f"the review has boxes of both {old!r} and {new!r}: leave out --class")
    note(f"The review's boxes of {old!r} are now of {new!r}.")
    return {name: edit.renamed({old: new}) for name, edit in edits.items()}


def _reviewed(job: Job, edits: Corrections, note: Note) -> dict[str, Correction]:
    valid = still_valid(edits, job.photos)
    if valid:
        both = len(valid.keys() & job.given.keys())
        overruled = f" In {both:,} of them they overrule --pin or --checked." * bool(both)
        note(f"Kept the review's corrections in {len(valid):,} of the photos.{overruled}")
    if lost := edits.keys() - valid.keys():
        note(
            f"{FILE} keeps corrections of photos that are gone or changed, and they are not used:"
            f" {len(lost):,}, such as {min(lost)}."
        )
    return valid


def _note_outcome(
    job: Job, model: "MaskLocalizer", result: Dataset, corrections: Corrections, note: Note
) -> None:
    for kind, concept in () if job.using else model.concepts.items():
        if concept.doubt:
            note(f"{f'{kind}: ' * (len(job.groups) > 1)}{concept.doubt} Give a few boxes to --pin.")
    finished = {name for name, correction in corrections.items() if correction.finished}
    if empty := sum(not (entry.instances or entry.name in finished) for entry in result):
        note(f"No box scores {job.min_score:g} or more in {empty:,} of the photos.")
    if job.val:
        _note_split(result, job.val, note)


def _note_split(result: Dataset, share: float, note: Note) -> None:
    held_out = sum(entry.split == "val" for entry in result)
    short = held_out < 0.7 * share * len(result) - 1 or not held_out
    cause = " That is few, since there are few photos or many near-duplicates." * short
    note(f"For validation: {held_out:,} of {len(result):,} photos.{cause}")
