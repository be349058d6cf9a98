"""Reads what release 0.2.0 and earlier left in an output folder."""

import csv
import io
import json
import math
import re
from collections import Counter
from collections.abc import Mapping
from contextlib import redirect_stderr
from dataclasses import replace
from itertools import takewhile
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np
from PIL import Image

from loclearn_lib.data.annotations import class_name
from loclearn_lib.data.dataset import Dataset
from loclearn_lib.data.photos import Photo
from loclearn_lib.data.reading import read_label_file
from loclearn_lib.export.manifest import Manifest
from loclearn_lib.export.output import ENTRIES, MODEL, REVIEW, SPLIT
from loclearn_lib.export.thumbnails import thumbnail
from loclearn_lib.runtime.errors import InputError, note
from loclearn_lib.tool.corrections import Correction
from loclearn_lib.tool.identity import key, relative, stamp
from loclearn_lib.tool.job import MIN_SCORE, Job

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
            name: stamp(path) if path.is_file() else (digests.get(name, ""), 0)
            for name, path in photos.items()
        }
        job["photos"] = {name: relative(path, out).as_posix() for name, path in photos.items()}
        job["negatives"] = [relative(path, out).as_posix() for path in negatives]
        job["given"] = {
            key(_shown_digest(n, photos, out), n): x for n, x in job.get("given", {}).items()
        }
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

    def is_original(path: Path, name: str) -> bool:
        original = Path(stored[name])
        return not original.is_file() or stamp(path)[0] == stamp(original)[0]

    def under(base: Path, start: int) -> dict[str, Path]:
        return {name: base.joinpath(*path[start:]) for name, path in parts.items()}

    for base in (out.resolve(), *out.resolve().parents):
        for start in range(1, shared + 1):
            paths = under(base, start)
            if all(map(Path.is_file, paths.values())) and any(
                map(is_original, paths.values(), paths)
            ):
                return paths
    if any(Path(path).is_file() for path in stored.values()):
        return {name: Path(path) for name, path in stored.items()}
    return under(
        out.resolve().parent, max(shared - 1, 1)
    )  # where they are likeliest to be put back


def _shown_digest(name: str, photos: Mapping[str, Path], out: Path) -> str:
    """Of the photo that had this name, which only its thumbnail tells. Empty if no photo is there."""
    manifest = Manifest.read(out)
    present = [path for path in (photos[name], *photos.values()) if path.is_file()]
    shown = (path for path in present if _is_shown(Photo(path), name, out, manifest))
    if path := next(shown, None):
        return stamp(path)[0]
    return "changed" if photos[name].is_file() else ""


def job_as_written(out: Path, manifest: Manifest) -> Job:
    """What the files themselves show, where `loclearn.json` has no job."""
    formats = tuple(kind for kind, entry in ENTRIES.items() if entry in manifest.entries)
    classes, by_folder = _classes(out)
    paths = [out / ENTRIES[kind] for kind in formats if (out / ENTRIES[kind]).exists()]
    labels = list(map(_written, paths))
    scores = [float(x["score"]) for x in _rows(out / "boxes.csv") if x.get("source") == "model"]
    classes = classes or [label for dataset in labels[:1] for label in dataset.classes]
    splits = [row["split"] for row in _rows(out / SPLIT)] if SPLIT in manifest.entries else []
    counts = Counter(class_name(row.get("class", "")) for row in _rows(out / "boxes.csv"))
    return Job(
        groups={kind: [] for kind in sorted(classes, key=lambda kind: -counts[class_name(kind)])},
        declared=tuple(classes),
        by_folder=by_folder,
        min_score=min([MIN_SCORE, *(math.floor(100 * score) / 100 for score in scores)]),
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
    coco = _written(out / ENTRIES["coco"]) if (out / ENTRIES["coco"]).is_file() else ()
    masks = {(entry.name, i.box): i.mask for entry in coco for i in entry.instances}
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
        kept = (
            replace(i, label=spelling[i.label], rank=None, mask=masks.get((entry.name, i.box), ()))
            for i in mine
        )
        # Where the model adds nothing, the user may have deleted its boxes: they must not come back.
        finished = MODEL in manifest.entries and len(mine) == len(entry.instances)
        correction = Correction(tuple(kept), finished=finished, version=1)
        found[key(stamp(photos[entry.name])[0], entry.name)] = correction
    boxed = {row["filename"] for row in _rows(out / "boxes.csv") if row.get("xmin")}
    if found and MODEL in manifest.entries and (bare := manifest.sizes.keys() - boxed - known):
        note(
            f"Without {REVIEW}, nothing says which of the {len(bare):,} photos that had no box you"
            f" called empty. Look at them again, such as {min(bare)}."
        )
    return found


def _classes(out: Path) -> tuple[list[str], bool]:
    """As they are spelled, and whether each is its photos' folder."""
    rows = [row for row in _rows(out / "boxes.csv") if row.get("class")]
    found = [row for row in rows if row["source"] == "model"] or rows
    classes = sorted({re.sub(r"^'(?=[=+\-@])", "", row["class"]) for row in rows})
    by_folder = all(
        class_name(x["filename"]).startswith(f"{class_name(x['class'])}/") for x in found
    )
    return classes, by_folder and len(classes) > 1


def _written(path: Path) -> Dataset:
    with redirect_stderr(io.StringIO()):  # nobody asked for this file, or for notes on it
        return read_label_file(path)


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
