"""`label_photos()`, and `loclearn label`."""

from collections.abc import Collection, Mapping
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from loclearn_lib.data.annotations import UNNAMED, class_name
from loclearn_lib.data.dataset import Dataset
from loclearn_lib.data.reading import Labels
from loclearn_lib.export.output import MODEL
from loclearn_lib.localization.result import Result
from loclearn_lib.runtime.errors import InputError, Note, Notes
from loclearn_lib.tool.corrections import (
    Correction,
    Corrections,
    edit_count,
    read_corrections,
    withdrawn,
)
from loclearn_lib.tool.identity import stamp
from loclearn_lib.tool.job import Job, with_names
from loclearn_lib.tool.memory import Memory, note_kept, note_unused, without_negatives
from loclearn_lib.tool.methods import shipped_masks
from loclearn_lib.tool.preparing import (
    Paths,
    check_options,
    check_places,
    check_share,
    find_files,
    readable,
    start_workers,
)
from loclearn_lib.tool.store import claimed
from loclearn_lib.tool.things import with_things

if TYPE_CHECKING:
    from loclearn_lib.masks import MaskLocalizer

_MOST_THINGS = 4


def label_photos(
    paths: Paths,
    *,
    label: str | None = None,
    classes_from_folders: bool = False,
    pin: Labels | None = None,
    checked: Labels | None = None,
    negatives: Paths | None = None,
    using: str | Path | None = None,
    thing: int | None = None,
    min_score: float | None = None,
    masks: bool | None = None,
    val: float | None = None,
    out: str | Path | None = None,
    formats: Collection[str] | None = None,
    fresh: bool = False,
    jobs: int = 0,
    scheduler: str = "",
    device: str | None = None,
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
    thing : without pins, the number of what to box, among the things that `things.csv` offers.
    min_score : the least score of a box; 0.3 at first.
    masks, val : whether each box gets a mask, and the share of the photos to hold out.
    out, formats : a folder for `boxes.csv`, `model.npz` and the gallery, and its label files.
        The folder remembers its job: a rerun keeps each option that it does not name.
    fresh : whether to forget those options. The corrections of a review are kept even so.
    jobs, scheduler, device : as `localize` takes them.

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
    check_options(min_score or 0, UNNAMED if label is None else label, jobs)
    check_share(val or 0)
    if thing is not None and thing not in range(1, _MOST_THINGS + 1):
        raise InputError(f"the thing must be a number from 1 to {_MOST_THINGS}, not {thing!r}")
    if classes_from_folders and (label is not None or not isinstance(paths, str | Path)):
        raise InputError("classes from folders need one folder of photos, and no --class")
    named, others = find_files(paths, negatives, notes.add)
    out = None if out is None else Path(out)
    with nullcontext() if out is None else claimed(out) as store:
        memory = Memory() if out is None else Memory.read(out, store, named)
        earlier = Job() if fresh else memory.job
        options: dict[str, Any] = {"min_score": min_score, "masks": masks, "val": val}
        options["formats"] = None if formats is None else tuple(sorted(formats))
        job = replace(
            earlier,
            **{name: value for name, value in options.items() if value is not None},
            by_folder=classes_from_folders or (earlier.by_folder and label is None),
            using=using is not None or earlier.using,
        )
        if job.using and others:
            raise InputError(
                "a model that is given with --using learns nothing from --negatives; after an earlier"
                " --using, give --fresh too"
            )
        if negatives is None and earlier.negatives:
            named, others = without_negatives(named, earlier, notes.add)
        check_places(out, job.formats, [*named.values(), *others.values()], with_model=True)
        start_workers(jobs, scheduler, device)

        renames = {} if using else memory.job.renames
        saved = _saved(using or Path(out or "", MODEL), label, renames) if job.using else None
        old = [] if memory.job.by_folder else list(memory.job.groups)
        classes = [label] if label else old if old and (memory.edits or not fresh) else [UNNAMED]
        groups = _groups(named, classes, job.by_folder, saved)
        if len(old) == len(groups) == 1 and old != list(groups) and (label or old == [UNNAMED]):
            memory = memory.renamed(old[0], next(iter(groups)))
            notes.add(f"The class {old[0]!r} is now called {next(iter(groups))!r}.")
        given = {
            finished: read_corrections(labels, named, groups, notes.add, finished)
            for finished, labels in ((False, pin), (True, checked))
            if labels is not None
        }
        model = saved or shipped_masks()

        job = _with_photos(job, readable(named, notes.add), groups)
        against = readable(others, notes.add).photos if others else []
        memory = memory.followed(job.stamps)
        job = replace(
            job,
            negatives=tuple(photo.path for photo in against),
            things=() if fresh else memory.job.things,
            renames={},
            given=_given(job, {} if fresh else memory.job.given, given, notes.add),
        )
        other = thing and thing != memory.job.boxed_thing and job.needs_thing(memory.edits)
        if other and (again := withdrawn(memory.edits)):
            memory = replace(memory, edits=memory.edits | again)
            notes.add(
                f"What the review said of another thing no longer counts, in {len(again):,} of the photos."
            )
        corrections = job.by_name(job.given) | job.by_name(memory.edits)
        # A class keeps its number for as long as the folder is about the same things.
        same = not fresh and using is None and job.by_folder == earlier.by_folder
        declared = [c for c in memory.job.declared if same or c in job.classes(corrections)]
        job = replace(job, declared=tuple(declared)).numbered(corrections)
        job = with_things(job, model, corrections, thing, notes.add)
        note_kept(replace(earlier, using=earlier.using and using is None), job, notes.add)
        note_unused(job, memory.edits, notes.add)

        model = saved or job.learn(model, corrections)
        proposals = {n: x for part in job.parts() for n, x in job.propose(model, part).items()}
        result = job.training_set(model, job.result(proposals, corrections))
        _note_outcome(job, model, result, notes.add)
        if store and out is not None:
            replace(memory, job=job).write(out, result, model, notes)
            count = edit_count(memory.edits)
            store.write(
                *("proposals", "edits", "sample"),
                job={"": job},
                proposals=proposals,
                edits=memory.edits,
                sample=memory.sample,
                numbers={"written": count, "learned": 0 if saved else count, "choices": 0},
            )
    return result


def _with_photos(job: Job, photos: Dataset, groups: Mapping[str, set[str]]) -> Job:
    paths = {entry.name: entry.photo.path for entry in photos}
    members = {kind: [name for name in paths if name in names] for kind, names in groups.items()}
    return replace(
        job,
        photos=paths,
        stamps={name: stamp(path) for name, path in paths.items()},
        groups={kind: names for kind, names in members.items() if names},
    )


def _given(
    job: Job, earlier: Corrections, new: Mapping[bool, Corrections], note: Note
) -> dict[str, Correction]:
    """New pins take the place of the earlier pins, and new finished photos of the earlier such.

    In one photo the newer file counts, and of two new files that of finished photos.
    """
    given = {key: x for key, x in earlier.items() if x.finished not in new}
    for finished in sorted(new):
        given |= {job.key(name): x for name, x in new[finished].items() if name in job.photos}
    lost = [
        key for key, x in earlier.items() if key not in given or given[key].finished != x.finished
    ]
    if lost:
        note(
            f"An earlier --pin or --checked no longer counts in {len(lost):,} of the photos, such as"
            f" {lost[0].partition(' ')[2]}: give its file again to have it back."
        )
    return given


def _saved(path: str | Path, label: str | None, renames: Mapping[str, str]) -> "MaskLocalizer":
    """With `label`, a model of one class is renamed, and one of several keeps that class."""
    model = with_names(shipped_masks(path), renames)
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


def _note_outcome(job: Job, model: "MaskLocalizer", result: Dataset, note: Note) -> None:
    for kind, concept in model.concepts.items():
        if concept.guessed and not (concept.is_one_kind or job.using):
            prefix = f"{kind}: " if len(job.groups) > 1 else ""
            note(
                f"{prefix}These photos do not seem to share one kind of thing. Give a few boxes to --pin."
            )
    if empty := sum(not (entry.instances or entry.complete) for entry in result):
        note(f"No box scores {job.min_score:g} or more in {empty:,} of the photos.")
    if job.val:
        splits = [entry.split for entry in result if entry.split]
        text = f"For validation: {splits.count('val'):,} of {len(splits):,} photos."
        if splits.count("val") < max(0.7 * job.val * len(splits) - 1, 1):
            text += " That is few, since there are few photos or many near-duplicates."
        note(text)
