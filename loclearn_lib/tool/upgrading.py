"""Reads what release 0.2.0 and earlier left in an output folder."""

import csv
import io
import json
import re
from collections.abc import Mapping
from itertools import takewhile
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np
from PIL import Image

from loclearn_lib.data.annotations import Instance, class_name
from loclearn_lib.data.photos import Photo
from loclearn_lib.data.reading import read_label_file
from loclearn_lib.data.thumbnails import thumbnail
from loclearn_lib.export.manifest import Manifest
from loclearn_lib.export.output import ENTRIES, MODEL, SPLIT
from loclearn_lib.runtime.errors import InputError
from loclearn_lib.tool.corrections import Correction
from loclearn_lib.tool.identity import key, relative, stamp
from loclearn_lib.tool.job import Job

Row = tuple[str, str, str]  # of `review.sqlite`: a kind, a name and JSON
_SAME_THUMBNAIL = 4  # grey levels, on average


def records_from_format_1(rows: list[Row], out: Path) -> list[Row]:
    """Format 1 had full paths, and knew a photo by its name."""
    records: dict[str, dict[str, Any]] = {"edits": {}, "sample": {}}
    for kind, name, text in rows:
        records.setdefault(kind, {})[name] = json.loads(text)
    digests = {name: edit.pop("digest", "") for name, edit in records["edits"].items()}
    if job := records.get("job", {}).get(""):
        photos = _relocated(job["photos"], out)
        negatives = _relocated({path: path for path in job.get("negatives", ())}, out).values()
        job["stamps"] = {
            n: stamp(path) if path.is_file() else ("", 0) for n, path in photos.items()
        }
        job["photos"] = {name: relative(path, out).as_posix() for name, path in photos.items()}
        job["negatives"] = [relative(path, out).as_posix() for path in negatives]
        job["given"] = {key(job["stamps"][n][0], n): x for n, x in job.get("given", {}).items()}
        job["declared"] = sorted(job["groups"])
        digests = {name: digest for name, (digest, _) in job["stamps"].items()} | digests
    records["edits"] = {key(digests[name], name): x for name, x in records["edits"].items()}
    records["sample"] = {
        key(digests.get(name, ""), name): (sorted(digests[n] for n in turned), shown, doubt)
        for name, (turned, shown, doubt) in records["sample"].items()
    }
    return [(kind, name, json.dumps(x)) for kind in records for name, x in records[kind].items()]


def _relocated(stored: Mapping[str, str], out: Path) -> dict[str, Path]:
    """A folder may have been moved or copied with its photos: then they are found near it."""
    parts = {name: PureWindowsPath(path).parts for name, path in stored.items()}
    levels = zip(*(path[:-1] for path in parts.values()), strict=False)
    shared = len(list(takewhile(lambda folders: len(set(folders)) == 1, levels)))

    def stands_for(path: Path, name: str) -> bool:
        original = Path(stored[name])
        return path.is_file() and (not original.is_file() or stamp(path)[0] == stamp(original)[0])

    for base in (out.resolve(), *out.resolve().parents):
        for start in range(1, shared + 1):
            paths = {name: base.joinpath(*path[start:]) for name, path in parts.items()}
            if all(stands_for(path, name) for name, path in paths.items()):
                return paths
    return {name: Path(path) for name, path in stored.items()}


def job_as_written(out: Path, manifest: Manifest) -> Job:
    """What the files themselves show, where `loclearn.json` has no job."""
    formats = tuple(kind for kind, entry in ENTRIES.items() if entry in manifest.entries)
    classes, by_folder = _classes(out)
    paths = [out / ENTRIES[kind] for kind in formats if (out / ENTRIES[kind]).exists()]
    labels = [read_label_file(path) for path in paths]
    classes = classes or [label for dataset in labels[:1] for label in dataset.classes]
    splits = [row["split"] for row in _rows(out / SPLIT)] if SPLIT in manifest.entries else []
    return Job(
        groups={kind: [] for kind in classes},
        declared=tuple(classes),
        by_folder=by_folder,
        formats=formats,
        masks=any(i.mask for dataset in labels for entry in dataset for i in entry.instances),
        val=splits.count("val") / max(len(splits), 1),
    )


def users_rows(
    out: Path, manifest: Manifest, known: set[str], photos: Mapping[str, Path]
) -> dict[str, Correction]:
    """The user's boxes in `boxes.csv` by `key`, but for the photos whose names are `known`."""
    if not any(row.get("source") == "user" for row in _rows(out / "boxes.csv")):
        return {}
    spelling, found = {class_name(kind): kind for kind in _classes(out)[0]}, {}
    for entry in read_label_file(out / "boxes.csv"):
        mine = [i for i in entry.instances if i.source == "user"]
        if not mine or entry.name in known:
            continue
        if entry.name not in photos or not _is_shown(
            Photo(photos[entry.name]), entry.name, out, manifest
        ):
            raise InputError(
                f"{out / 'boxes.csv'} has your boxes of {entry.name!r}, and that photo is gone or"
                " changed: move the file elsewhere, and give it to --checked once its names are right"
            )
        kept = (Instance(spelling[i.label], "", i.box, score=1.0, source="user") for i in mine)
        # Where the model adds nothing, the user may have deleted its boxes: they must not come back.
        finished = MODEL in manifest.entries and len(mine) == len(entry.instances)
        correction = Correction(tuple(kept), finished=finished, version=1)
        found[key(stamp(photos[entry.name])[0], entry.name)] = correction
    return found


def _classes(out: Path) -> tuple[list[str], bool]:
    """As they are spelled, and whether each is its photos' folder."""
    rows = [row for row in _rows(out / "boxes.csv") if row.get("class")]
    classes = sorted({re.sub(r"^'(?=[=+\-@])", "", row["class"]) for row in rows})
    found = [row for row in rows if row["source"] == "model"] or rows
    by_folder = all(
        class_name(x["filename"]).startswith(f"{class_name(x['class'])}/") for x in found
    )
    return classes, by_folder and len(classes) > 1


def _rows(path: Path) -> list[dict[str, str]]:
    text = path.read_text("utf-8", errors="replace") if path.is_file() else ""
    return list(csv.DictReader(io.StringIO(text), restval=""))


def _is_shown(photo: Photo, name: str, out: Path, manifest: Manifest) -> bool:
    """Whether the gallery's thumbnail under a name is of this photo, as far as there is one."""
    names = list(manifest.sizes)
    if name not in names or not (path := out / "thumbnails" / f"{names.index(name)}.jpg").is_file():
        return True
    then, now = (np.asarray(Image.open(x), float) for x in (path, io.BytesIO(thumbnail(photo))))
    return then.shape == now.shape and abs(then - now).mean() < _SAME_THUMBNAIL
