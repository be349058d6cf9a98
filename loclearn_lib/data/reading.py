"""From a label file and a folder of photos to a `Dataset`."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from loclearn_lib.data.dataset import Annotated, Dataset, Instance
from loclearn_lib.data.folders import find_photos
from loclearn_lib.data.formats import read_label_file, table, yolo
from loclearn_lib.data.names import match_names
from loclearn_lib.data.photos import Photo
from loclearn_lib.data.sets import PhotoSet
from loclearn_lib.runtime.errors import InputError

Labels: TypeAlias = Dataset | PhotoSet | pd.DataFrame | Path | str


def read_dataset(labels: Path | str, photos: Path | str | None = None) -> Dataset:
    """Read VOC, COCO, YOLO or CSV labels, and find their photos: by default, beside them."""
    path = Path(labels)
    dataset = read_label_file(path)
    if photos is None and all(photo.path.is_file() for photo in dataset.photos):
        return dataset
    holder = path if path.is_dir() and path.name != "Annotations" else path.parent
    nearby = [holder / name for name in ("JPEGImages", "images", "photos")]
    folder = photos or next((folder for folder in nearby if folder.is_dir()), None)
    return dataset if folder is None else with_photos(dataset, find_photos(Path(folder))[0])


def with_photos(dataset: Dataset, files: Mapping[str, Path]) -> Dataset:
    """Each entry with the one of `files` that it means, and under that one's name."""
    try:
        names = match_names({entry.name: entry.alias for entry in dataset}, files)
    except InputError as error:
        raise InputError(f"{dataset.name}: {error}") from None
    for entry in (e for e in dataset if e.instances and e.name not in names):
        raise InputError(f"{dataset.name}: {entry.name!r} is not among the photos")
    found = ((entry, names[entry.name]) for entry in dataset if entry.name in names)
    return replace(dataset, entries=[replace(e, photo=Photo(files[n]), name=n) for e, n in found])


def as_dataset(labels: Labels) -> Dataset:
    """Whatever holds boxes by photo. A label file's photos are not looked for."""
    if isinstance(labels, Dataset):
        return labels
    if isinstance(labels, PhotoSet):
        entries = [
            Annotated(p, tuple(Instance(labels.label, "", tuple(b)) for b in boxes), str(p.path))
            for p, boxes in zip(labels.photos, labels.truth, strict=True)
        ]
        return Dataset(entries, labels.name)
    if isinstance(labels, pd.DataFrame):
        return Dataset(table.parse(labels.to_csv(index=False), Path("the table")), "the table")
    return read_label_file(Path(labels))


def read_folder_of_sets(folder: Path) -> Dataset:
    """A subfolder for each class, with its photos and its labels in any format."""
    entries: list[Annotated] = []
    for subfolder in sorted(folder.glob("[!.@]*/")):
        labels, label = _labels_in(subfolder), subfolder.name.lower()
        dataset = read_label_file(labels)
        if not all(photo.path.is_file() for photo in dataset.photos):
            dataset = with_photos(dataset, find_photos(subfolder)[0])
        # Labels may name kinds within the class, as of cards; or other classes beside it.
        entries += dataset if label in dataset.classes else dataset.with_class(label)
    if not entries:
        raise InputError(
            f"{folder}: not a VOC folder, nor one with a subfolder of photos and labels for each class"
        )
    return Dataset(entries, str(folder))


def _labels_in(folder: Path) -> Path:
    places = [folder, *sorted(folder.glob("[!.]*/"))]
    files = [p for p in folder.rglob("[!.]*") if p.suffix.lower() in (".csv", ".tsv", ".json")]
    if len(files) > 1:
        raise InputError(f"{folder}: keep one label file, not {files[0].name} and {files[1].name}")
    found = files + [p for p in places if yolo.root_of(p)]
    if not (found or any(folder.rglob("*.[xX][mM][lL]"))):
        raise InputError(f"{folder}: no labels (CSV, COCO JSON, VOC XML or YOLO) in this folder")
    return found[0] if found else folder
