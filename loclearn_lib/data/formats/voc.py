"""PASCAL VOC's XML, a file for each photo, and the layout of its folders."""

import math
import re
from pathlib import Path, PureWindowsPath
from xml.etree import ElementTree
from xml.etree.ElementTree import SubElement

from loclearn_lib.data.dataset import UNNAMED, Annotated, Dataset, Instance
from loclearn_lib.data.formats.common import beside, label_stems, made
from loclearn_lib.data.photos import Photo
from loclearn_lib.runtime.errors import InputError

_PHOTO_SUFFIXES = {".jpg", ".jpeg", ".png"}
_FLAGS = {"": False, "0": False, "false": False, "unspecified": False, "1": True, "true": True}


def read(path: Path) -> list[Annotated]:
    """One XML file, a folder of them, or a VOC folder."""
    if not path.is_dir():
        return [_entry(path, path.parent)]
    root = path / "Annotations" if (path / "Annotations").is_dir() else path
    files = sorted(
        p for p in root.rglob("*.[xX][mM][lL]") if "/." not in f"/{p.relative_to(root).as_posix()}"
    )
    if not files:
        raise InputError(f"{path}: no VOC XML files in this folder")
    return [_entry(file, root) for file in files]


def write(folder: Path, dataset: Dataset) -> None:
    stems = label_stems(dataset)
    for entry in dataset:
        (width, height), root = entry.photo.size, ElementTree.Element("annotation")
        _children(root, filename=Path(entry.name).name)
        _children(SubElement(root, "size"), width=width, height=height, depth=3)
        for i in entry.instances:
            element, (xmin, ymin, xmax, ymax) = SubElement(root, "object"), i.box
            _children(element, name=i.label or UNNAMED, pose=i.pose.title() or "Unspecified")
            _children(element, truncated=int(i.truncated), difficult=int(i.difficult))
            corners = SubElement(element, "bndbox")  # VOC counts from one and includes both ends
            _children(corners, xmin=xmin + 1, ymin=ymin + 1, xmax=xmax, ymax=ymax)
        ElementTree.indent(root)
        ElementTree.ElementTree(root).write(made(folder / f"{stems[entry.name]}.xml"), "utf-8")


def _children(parent: ElementTree.Element, **texts: object) -> None:
    for tag, text in texts.items():
        SubElement(parent, tag).text = re.sub(r"[\x00-\x08\x0b-\x1f]", "\ufffd", str(text))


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
    return [Annotated(Photo(photos[image]), _parse(annotations[image])[0]) for image in ids]


def _entry(path: Path, root: Path) -> Annotated:
    instances, stated = _parse(path)
    # <filename> is often stale, since photos get renamed with their XML files; so it comes second.
    likeliest = stated.name if path.stem in (stated.stem, stated.name) else path.stem
    folder = path.parent.relative_to(root)
    name, alias = ((folder / n).as_posix() for n in (likeliest, stated.name))
    return Annotated(beside(path, likeliest), instances, name, alias)


def _parse(path: Path) -> tuple[tuple[Instance, ...], PureWindowsPath]:
    """The objects, and the photo that the file names. The parts of a person are not objects."""
    try:
        root = ElementTree.parse(path).getroot()
        if root.tag != "annotation":
            raise ValueError(f"the root element is <{root.tag}>, not <annotation>")
        stated = PureWindowsPath(root.findtext("filename", "").strip())
        return tuple(map(_instance, root.findall("object"))), stated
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
