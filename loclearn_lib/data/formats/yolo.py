"""YOLO: a text file for each photo, with boxes as shares of it, and a list of the classes' names."""

import re
from collections.abc import Iterator, Sequence
from os.path import normpath
from pathlib import Path
from typing import Any

import numpy as np
import yaml
from scipy.spatial.distance import cdist

from loclearn_lib.data.dataset import SHARES, UNNAMED, Annotated, Dataset, Instance, class_name
from loclearn_lib.data.folders import files_under, is_photo
from loclearn_lib.data.formats.common import (
    Oddities,
    class_numbers,
    expecting,
    home_of,
    label_stems,
    made,
    number,
    optional,
    read_text,
)
from loclearn_lib.data.photos import Photo
from loclearn_lib.data.sizes import on_photo
from loclearn_lib.runtime.errors import InputError

_SETTINGS = ("data.yaml", "dataset.yaml", "classes.txt", "obj.names", "_darknet.labels")
_OTHER_TEXTS = r"classes|readme.*|licen[cs]e.*|notes|train|val|valid|trainval|test"
_SPLITS = ("train", "val", "valid", "validation", "test")


def holds(path: Path) -> bool:
    """Whether a file is YOLO's: its settings, or a text that starts with a row of numbers."""
    if path.name.lower() in _SETTINGS or _is_yaml(path):
        return True
    return is_label_file(path) and bool(re.match(r"\s*\d+([\s,;]+-?[\d.e-]+){4}", read_text(path)))


def is_label_file(path: Path) -> bool:
    return path.suffix.lower() == ".txt" and not re.fullmatch(_OTHER_TEXTS, path.stem.lower())


def read(path: Path, odd: Oddities) -> list[Annotated]:
    """A dataset's folder or settings, a folder of labels in it, or one photo's labels."""
    path = Path(normpath(path.absolute()))
    root = path if path.is_dir() else path.parent
    source = path if _is_yaml(path) else _find_settings(root)
    settings = _read_settings(source) if source else {"names": {}}
    folders = filter(Path.is_dir, dict.fromkeys([root, _swapped(root, "labels", "images")]))
    files = list(_listed(settings, root)) if source and source.parent == root else []
    files = files or [file for folder in folders for file in files_under(folder)]
    if path.is_file() and is_label_file(path):
        files = [path, *(file for file in files if _labels_of(file) == path != file)]
    entries = []
    for name, photo, labels in _named(files, root):
        instances = tuple(_instances(labels, settings, odd)) if labels else ()
        alias = name.rpartition(".")[0].rstrip("_")  # as `label_stems` tells a.jpg from a.png
        entries.append(on_photo(Annotated(Photo(photo), instances, name, alias, SHARES), str(path)))
    if not (dataset := Dataset(entries)):
        raise InputError(f"{path}: no YOLO labels, beside the photos or in labels/")
    nameless = dataset.classes == ["0"] and not settings["names"]
    return list(dataset.with_class("") if nameless else dataset)


def write(folder: Path, dataset: Dataset) -> None:
    """Trainers find a label by its photo's path, and may rewrite a photo: so photos are copied."""
    stems, classes = label_stems(dataset), class_numbers(dataset)
    names = {place: label or UNNAMED for label, place in classes.items()}
    splits = {entry.split for entry in dataset}
    # A trainer needs some photos to validate on, even where none were held out.
    train = "images/train" if "train" in splits else "images"
    val = "images/val" if "val" in splits else train
    settings = {"train": train, "val": val, "nc": len(names), "names": names}
    made(folder / "data.yaml").write_text(yaml.safe_dump(settings, sort_keys=False), "ascii")
    (folder / "classes.txt").write_text("".join(f"{name}\n" for name in names.values()), "utf-8")
    for entry in dataset:
        # A trainer replaces the last `images` in a path, so no subfolder may have that name.
        stem = re.sub(r"(?<![^/\\])(images_*)(?=[/\\])", r"\1_", stems[entry.name])
        lines = [
            f"{classes[i.label]} {' '.join(f'{x:.6f}' for x in _shares(i, entry.photo.size))}\n"
            for i in entry.objects
        ]
        made(folder / "labels" / entry.split / f"{stem}.txt").write_text("".join(lines), "ascii")
        entry.photo.save_plain(made(folder / "images" / entry.split / stem))


def _shares(instance: Instance, size: tuple[int, int]) -> np.ndarray:
    """A centre and a size, or one polygon. Beyond 0 or 1, a trainer would drop the photo."""
    if not instance.mask:
        low, high = np.clip(np.reshape(instance.box, (2, 2)), 0, size)
        return np.append((low + high) / 2 / size, (high - low) / size)
    outline, *others = (np.reshape(piece, (-1, 2)) for piece in instance.mask)
    for piece in others:  # joined where they are nearest, by a bridge of no width
        here, there = divmod(int(cdist(outline, piece).argmin()), len(piece))
        outline = np.vstack(
            [outline[: here + 1], piece[there:], piece[: there + 1], outline[here:]]
        )
    return (outline / size).clip(0, 1).ravel()


def _is_yaml(path: Path) -> bool:
    return path.suffix.lower() in (".yaml", ".yml")


def _find_settings(folder: Path) -> Path | None:
    """In the folder or its `labels`; or above it, if it is a split or a folder of labels."""
    places = [folder, folder / "labels"]
    while folder.name.lower().startswith(("labels", "obj_", *_SPLITS)):
        places.append(folder := folder.parent)
    for place in filter(Path.is_dir, places):
        files = {file.name.lower(): file for file in sorted(place.glob("[!.]*"))}
        others = (
            f for f in files.values() if _is_yaml(f) and re.search(r"(?m)^names:", read_text(f))
        )
        if found := next((files[name] for name in _SETTINGS if name in files), None) or next(
            others, None
        ):
            return found
    return None


def _read_settings(path: Path) -> dict[str, Any]:
    text = read_text(path)
    with expecting(path, "YOLO's settings", "names and the folders of train and val"):
        try:  # as text, so that a class may be called "no" or "007"
            settings: Any = (
                yaml.load(text, yaml.BaseLoader)
                if _is_yaml(path)
                else {"names": text.strip().splitlines()}
            )
        except (yaml.YAMLError, RecursionError) as error:
            raise ValueError(" ".join(str(error).split())) from None
        names = settings.get("names") or []
        if isinstance(names, str):
            raise ValueError("its names are not a list")
        if not _is_yaml(path):
            names = list(filter(str.strip, names))
        numbered = names.items() if isinstance(names, dict) else enumerate(names)
        splits = (settings.get(split) or [] for split in _SPLITS)
        return {
            "names": {int(place): class_name(name.strip()) for place, name in numbered},
            "path": Path(settings.get("path", "")),
            "splits": [Path(p) for s in splits for p in ([s] if isinstance(s, str) else s)],
            "keypoints": "kpt_shape" in settings,
        }


def _listed(settings: dict[str, Any], root: Path) -> Iterator[Path]:
    """The files of each split: a folder, or a text that lists photos. Paths are often stale."""
    for split in dict.fromkeys(settings["splits"]):
        # Roboflow writes ../train/images for a folder that is beside the settings.
        places = (root / settings["path"] / split, root / split, root.joinpath(*split.parts[1:]))
        place = next(
            (Path(normpath(p)) for p in places[: 2 + (split.parts[:1] == ("..",))] if p.exists()),
            None,
        )
        if place and place.is_dir():
            yield from files_under(place)
        elif place:
            lines = read_text(place).splitlines()
            yield from filter(Path.is_file, (place.parent / line.strip() for line in lines))


def _swapped(path: Path, old: str, new: str) -> Path:
    """With the last folder called `old` called `new`."""
    before, found, after = f"{path.as_posix()}/".rpartition(f"/{old}/")
    return Path(f"{before}/{new}/{after}") if found else path


def _labels_of(photo: Path) -> Path | None:
    places = (_swapped(photo, "images", "labels"), photo)
    return next(
        filter(Path.is_file, (p.with_suffix(s) for p in places for s in (".txt", ".TXT"))), None
    )


def _named(files: list[Path], root: Path) -> Iterator[tuple[str, Path, Path | None]]:
    """Each photo's name, file and labels. One that is not where a trainer looks is found later."""
    photos = {photo: _labels_of(photo) for photo in filter(is_photo, files)}
    used = set(filter(None, photos.values()))
    homes = (root / "images", root, _swapped(root, "labels", "images"))
    for photo, labels in photos.items() if used else ():
        name = next((photo.relative_to(h) for h in homes if photo.is_relative_to(h)), photo)
        yield re.sub(r"(?<![^/])(images_*)_(?=/)", r"\1", name.as_posix()), photo, labels
    texts = [f for f in files if is_label_file(f) and f not in used and f.is_relative_to(root)]
    texts = [file for file in texts if not used or "labels" in file.parts]
    home = home_of(texts, files, root)
    for labels in texts:
        parts = labels.with_suffix("").relative_to(home).parts
        yield "/".join(part for part in parts if part != "labels"), labels.with_suffix(""), labels


def _instances(path: Path, settings: dict[str, Any], odd: Oddities) -> Iterator[Instance]:
    """A row is a class, then a centre and a size or else a polygon, then perhaps a confidence."""
    for line, row in enumerate(read_text(path).splitlines(), start=1):
        cells = row.replace(";", " ").split()
        cells = row.split(",") if len(cells) == 1 else [cell.rstrip(",") for cell in cells]
        if not any(cells) or cells[0].startswith("#"):
            continue
        try:
            kind, *values = (number(cell, "a value") for cell in cells)
            if len(values) < 4 or not (kind >= 0 and kind.is_integer()):
                raise ValueError("expected a class's number, and a box or a polygon")
            values = values[:4] if settings.get("keypoints") else values
            score = optional(values.pop(), "") if len(values) % 2 else None
            if any(value > 1.5 for value in values):
                raise ValueError("the box must be in shares of the photo, not in pixels")
        except ValueError as error:
            raise InputError(f"{path}: line {line}: {error}") from None
        x, y, w, h, *more = values
        corners: Sequence[float] = (
            odd.bounds(values) if more else (x - w / 2, y - h / 2, x + w / 2, y + h / 2)
        )
        if box := odd.box(np.clip(corners, 0, 1).tolist()):
            yield Instance(settings["names"].get(kind, f"{kind:g}"), "", box, score=score)
