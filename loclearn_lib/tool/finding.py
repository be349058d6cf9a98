"""`localize()`, and `loclearn localize`."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from numbers import Integral
from pathlib import Path

import pandas as pd

from loclearn_lib.data.annotations import UNNAMED, Instance
from loclearn_lib.data.blank import is_blank
from loclearn_lib.data.dataset import Dataset
from loclearn_lib.export.output import LOCALIZE_COLUMNS, write_result
from loclearn_lib.localization.localizer import Localizer
from loclearn_lib.runtime.errors import InputError, Note, Notes
from loclearn_lib.runtime.extras import DEEP_HINT, has_deep_extra
from loclearn_lib.tool.corrections import read_corrections
from loclearn_lib.tool.identity import followed, stamp
from loclearn_lib.tool.job import Job, boxes_of
from loclearn_lib.tool.memory import Memory, note_kept, note_unused, without_negatives
from loclearn_lib.tool.methods import choose, shipped
from loclearn_lib.tool.preparing import (
    Paths,
    check_options,
    check_places,
    find_files,
    readable,
    start_workers,
)

_MOST_INSTANCES = 20
_LEAST_LATER_SCORE = 0.1  # below this, a photo's second box is nearly always the background
_FEW_PHOTOS = 5


def localize(
    paths: Paths,
    *,
    features: str | None = None,
    model: str | None = None,
    parameters: str | Path | None = None,
    negatives: Paths | None = None,
    pin: str | Path | None = None,
    top: int = 1,
    min_score: float = 0.0,
    out: str | Path | None = None,
    formats: Collection[str] | None = None,
    label: str | None = None,
    fresh: bool = False,
    jobs: int = 0,
    scheduler: str = "",
    device: str | None = None,
) -> pd.DataFrame:
    """Find the object that some photos have in common. Notes and progress go to stderr.

    Parameters
    ----------
    paths : a folder, searched with its subfolders, or some photo files.
    features : "dino" or "classic"; by default the first where the `deep` extra is installed.
    model, parameters : another DINOv2, by name or folder; a file that `loclearn fit` wrote.
    negatives : photos without the object.
    pin : a label file with boxes to keep, which also say which object is meant.
    top, min_score : the most boxes in a photo, and the least score of a box.
    out, formats, label : a folder for `boxes.csv`, the gallery and label files, and the class's name.
        A rerun into that folder keeps the pins, negatives, formats and class, unless it names others.
    fresh : whether to forget those.
    jobs, scheduler : as `use_workers` takes them, except that 0 jobs means at most eight.
    device : where DINOv2 runs: "cpu", "cuda" or "mps". By default it takes a GPU if one works.

    Returns
    -------
    A row for each box: filename, xmin, ymin, xmax, ymax, score and rank.

    Examples
    --------
    >>> from loclearn_lib import localize
    >>> from loclearn_lib.data import load_data
    >>> files = [photo.path for photo in load_data().test_sets[0].photos[:2]]
    >>> localize(files, features="classic", jobs=1)["rank"].tolist()
    [1, 1]
    """
    notes = Notes()
    if not (isinstance(top, Integral) and 1 <= top <= _MOST_INSTANCES):
        raise InputError(f"top must be a whole number from 1 to {_MOST_INSTANCES}, not {top!r}")
    check_options(min_score, UNNAMED if label is None else label, jobs)
    features = choose(features, model)
    named, others = find_files(paths, negatives, notes.add)
    inputs = [*named.values(), *others.values()]
    check_places(out, formats or (), inputs)
    earlier = Job() if out is None or fresh else Memory.read(Path(out), None, named).job
    label = label or next(iter(earlier.groups), UNNAMED)
    if negatives is None and earlier.negatives:
        named, others = without_negatives(named, earlier, notes.add)
    formats = earlier.formats if formats is None else tuple(sorted(formats))
    check_places(out, formats, inputs)
    new_pins = None if pin is None else read_corrections(pin, named, {label: named}, notes.add)

    start_workers(jobs, scheduler, device)
    localizer = _announced(shipped(features, model, parameters), features, notes.add)
    photos, without = readable(named, notes.add), readable(others, notes.add) if others else ()
    if len(photos) < _FEW_PHOTOS:
        notes.add(
            "More photos of the same kind of thing give better boxes: twenty or more is best."
        )
    job = Job({e.name: e.photo.path for e in photos}, {label: []}, formats=tuple(formats))
    job = replace(job, negatives=tuple(entry.photo.path for entry in without))
    if new_pins or earlier.given:
        job = replace(job, stamps={name: stamp(path) for name, path in job.photos.items()})
        given = {job.key(name): x for name, x in (new_pins or {}).items() if name in job.photos}
        names = dict.fromkeys(earlier.groups, label)
        kept = {key: x.renamed(names) for key, x in followed(earlier.given, job.stamps).items()}
        job = replace(job, given=given if new_pins else kept)
        note_unused(job, {}, notes.add)
    note_kept(earlier, job, notes.add)
    pins = {name: x.kept for name, x in job.by_name(job.given).items()} if job.given else {}
    boxes = {name: boxes_of(kept) for name, kept in pins.items()}
    found = localizer.locate(photos, negatives=without, pins=boxes, top=top)

    result = _confident(_with_outlines(found, pins), min_score, notes.add).with_class(label)
    if out is not None:
        remembered = Memory(job).as_json(Path(out))
        write_result(out, result, formats, notes, polygons=False, job=remembered)
    return result.table()[LOCALIZE_COLUMNS]


def _with_outlines(found: Dataset, pins: Mapping[str, Sequence[Instance]]) -> Dataset:
    """A localizer keeps a pin's box, and not the polygon that the user drew."""
    entries = []
    for entry in found:
        masks = {pin.box: pin.mask for pin in pins.get(entry.name, ())}
        instances = tuple(replace(i, mask=masks.get(i.box, ())) for i in entry.instances)
        entries.append(replace(entry, instances=instances))
    return Dataset(entries)


def _announced(localizer: Localizer, features: str, note: Note) -> Localizer:
    better = "leave out --features" if has_deep_extra() else DEEP_HINT
    hint = "" if features == "dino" else f" For dino, which also finds small objects, {better}."
    note(f"Using the {features} features.{hint}")
    if caveat := getattr(localizer, "caveat", ""):
        note(caveat)
    return localizer


def _confident(found: Dataset, min_score: float, note: Note) -> Dataset:
    entries = []
    for entry in found:
        kept, blank = [], is_blank(entry.photo)
        for i in entry.instances:
            least = min_score if i.rank == 1 else max(min_score, _LEAST_LATER_SCORE)
            if (score := 0.0 if blank and i.source == "model" else round(i.score or 0, 4)) >= least:
                kept.append(replace(i, score=score))
        entries.append(replace(entry, instances=tuple(kept)))
    if left_out := sum(not entry.instances for entry in entries):
        note(f"No box scores {min_score:g} or more in {left_out:,} of the photos.")
    return Dataset(entries)
