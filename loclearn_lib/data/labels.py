"""Boxes from label files: VOC XML, COCO JSON or CSV."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path, PureWindowsPath
from xml.etree import ElementTree

from loclearn_lib.data.box_table import Labelled, checked, read_box_table
from loclearn_lib.data.voc import read_annotation
from loclearn_lib.runtime.errors import InputError


def read_labels(path: Path) -> list[Labelled]:
    """The boxes in a `.json` file, in an `.xml` file or a folder of them, or else in a table."""
    try:
        if path.is_dir():
            return list(_voc_folder(path))
        if path.suffix.lower() == ".xml":
            return list(_voc_file(path, path.parent))
        return list(_coco(path)) if path.suffix.lower() == ".json" else read_box_table(path)
    except OSError as error:
        raise InputError(f"{path}: cannot read these boxes: {error.strerror}") from None


def of_class(boxes: Sequence[Labelled], label: str | None, path: Path) -> list[Labelled]:
    """The boxes of one class, in any letter case. None stands for the only class that there is."""
    labels = sorted({box.label for box in boxes} - {""})
    if not labels or (label is None and len(labels) == 1):
        return list(boxes)
    if label is None:
        raise InputError(
            f"{path} has several classes: name one of {', '.join(labels)} with --class"
        )
    if label.strip().lower() not in labels:
        raise InputError(f"{path} has no box of the class {label!r}, only of {', '.join(labels)}")
    return [box for box in boxes if box.label == label.strip().lower()]


def _voc_folder(folder: Path) -> Iterator[Labelled]:
    root = folder / "Annotations" if (folder / "Annotations").is_dir() else folder
    files = sorted(
        p for p in root.rglob("*.[xX][mM][lL]") if "/." not in f"/{p.relative_to(root).as_posix()}"
    )
    if not files:
        raise InputError(f"{folder}: no VOC XML files in this folder")
    for path in files:
        yield from _voc_file(path, root)


def _voc_file(path: Path, root: Path) -> Iterator[Labelled]:
    instances = read_annotation(path)
    # <filename> is often stale, since photos get renamed with their XML files; so it comes second.
    stated = PureWindowsPath(ElementTree.parse(path).findtext("filename", "").strip())
    own = stated.name if path.stem in (stated.stem, stated.name) else path.stem
    name, alias = ((path.parent.relative_to(root) / n).as_posix() for n in (own, stated.name))
    for instance in instances:
        yield Labelled(name, instance.box, instance.label, alias=alias)


def _coco(path: Path) -> Iterator[Labelled]:
    try:
        content = json.loads(path.read_bytes())
        names = {str(image["id"]): str(image["file_name"]) for image in content["images"]}
        labels = {str(kind["id"]): str(kind["name"]) for kind in content.get("categories", ())}
        if len(names) < len(content["images"]):
            raise ValueError("two images have the same id")
        for number, entry in enumerate(content["annotations"], start=1):
            x, y, width, height = map(float, entry["bbox"])
            kind, score = str(entry.get("category_id", "")), entry.get("score")
            yield Labelled(
                names[str(entry["image_id"])],
                checked((x, y, x + width, y + height), f"annotation {number}"),
                labels.get(kind, kind).strip().lower(),
                score=None if score is None else float(score),
            )
    except KeyError as error:
        raise InputError(f"{path}: malformed COCO JSON: {error} is missing") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: malformed COCO JSON: {error}") from None
    except (TypeError, AttributeError):
        raise InputError(f"{path}: not COCO JSON, with lists of images and annotations") from None
