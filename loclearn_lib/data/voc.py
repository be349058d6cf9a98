"""A reader for any folder in PASCAL VOC layout."""

import math
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from loclearn_lib.data.photos import Photo
from loclearn_lib.runtime.errors import InputError

_PHOTO_SUFFIXES = {".jpg", ".jpeg", ".png"}
_FLAGS = {"": False, "0": False, "false": False, "unspecified": False, "1": True, "true": True}


@dataclass(frozen=True)
class Instance:
    """One annotated object. `label` and `pose` are in lower case."""

    label: str
    pose: str
    box: tuple[float, float, float, float]
    difficult: bool = False
    truncated: bool = False


@dataclass(frozen=True)
class Annotated:
    """A photo and its objects."""

    photo: Photo
    instances: tuple[Instance, ...]

    def boxes(self, label: str) -> np.ndarray:
        """All (K, 4) boxes of one class."""
        return np.array([i.box for i in self.instances if i.label == label]).reshape(-1, 4)


def read_voc(folder: Path | str, split: str | None = None) -> list[Annotated]:
    """The annotated photos of a VOC folder, ordered by id.

    `split` names a list in `ImageSets/Main`. By default that is `trainval` or, where the folder
    has no such list, every annotation.
    """
    folder = Path(folder)
    if not folder.is_dir():
        raise InputError(f"{folder}: no such data folder")
    annotations = _files_by_id(folder / "Annotations", {".xml"})
    photos = _files_by_id(folder / "JPEGImages", _PHOTO_SUFFIXES)
    listing = folder / "ImageSets" / "Main" / f"{split or 'trainval'}.txt"
    ids = _read_ids(listing) if split or listing.exists() else sorted(annotations)
    for image in ids:
        for files, subfolder in ((annotations, "Annotations"), (photos, "JPEGImages")):
            if image not in files:
                raise InputError(f"{folder / subfolder}: no file for the photo {image!r}")
    return [Annotated(Photo(photos[image]), read_annotation(annotations[image])) for image in ids]


def read_annotation(path: Path) -> tuple[Instance, ...]:
    """The objects of one VOC XML file. The parts of a person are not objects."""
    try:
        root = ElementTree.parse(path).getroot()
        if root.tag != "annotation":
            raise ValueError(f"the root element is <{root.tag}>, not <annotation>")
        return tuple(_instance(element) for element in root.findall("object"))
    except (ElementTree.ParseError, ValueError, LookupError, OSError) as error:
        raise InputError(f"{path}: malformed VOC XML: {error}") from None


def _instance(element: ElementTree.Element) -> Instance:
    def text(tag: str) -> str:
        return element.findtext(tag, "").strip().lower()

    def flag(tag: str) -> bool:
        if text(tag) not in _FLAGS:
            raise ValueError(f"<{tag}> is {text(tag)!r}, not 0 or 1")
        return _FLAGS[text(tag)]

    def corner(tag: str) -> float:
        value = text(f"bndbox/{tag}")
        try:
            number = float(value)
        except ValueError:
            number = math.nan
        if not math.isfinite(number):
            raise ValueError(f"an object's <{tag}> is {value!r}, not a number")
        return number

    if not text("name"):
        raise ValueError("an object has no <name>")
    xmin, ymin, xmax, ymax = map(corner, ("xmin", "ymin", "xmax", "ymax"))
    if xmax < xmin or ymax < ymin:
        raise ValueError(f"the box ({xmin:g}, {ymin:g}, {xmax:g}, {ymax:g}) ends before it starts")
    # VOC counts from one and includes both ends; some tools still write a 0 at the border.
    box = (max(xmin - 1, 0), max(ymin - 1, 0), xmax, ymax)
    return Instance(text("name"), text("pose"), box, flag("difficult"), flag("truncated"))


def _files_by_id(folder: Path, suffixes: set[str]) -> dict[str, Path]:
    files: dict[str, Path] = {}
    for path in sorted(folder.glob("[!.]*")):
        if path.suffix.lower() in suffixes and files.setdefault(path.stem, path) != path:
            raise InputError(f"{folder}: {files[path.stem].name} and {path.name} share one id")
    if not files:
        raise InputError(
            f"{folder.parent}: not a VOC folder: no {' or '.join(sorted(suffixes))} files"
            f" in {folder.name}/"
        )
    return files


def _read_ids(listing: Path) -> list[str]:
    try:
        lines = listing.read_text(encoding="utf-8-sig").splitlines()
    except (OSError, UnicodeError) as error:
        raise InputError(f"{listing}: cannot read this list of photos: {error}") from None
    ids = sorted({line.strip() for line in lines} - {""})
    if not ids:
        raise InputError(f"{listing}: lists no photos")
    return ids
