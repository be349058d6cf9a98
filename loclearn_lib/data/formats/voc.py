"""PASCAL VOC's XML, a file for each photo, and the layout of its folders."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from pathlib import Path, PureWindowsPath
from xml.etree import ElementTree
from xml.etree.ElementTree import SubElement

from loclearn_lib.data.dataset import CORNERS, UNNAMED, Annotated, Dataset, Instance, class_name
from loclearn_lib.data.folders import files_under, is_photo
from loclearn_lib.data.formats.common import (
    Oddities,
    beside,
    home_of,
    label_stems,
    made,
    noting,
    number,
    read_text,
    stated_size,
)
from loclearn_lib.data.photos import Photo
from loclearn_lib.data.sizes import on_photo
from loclearn_lib.runtime.errors import InputError

_FLAGS = {"": False, "0": False, "false": False, "unspecified": False, "1": True, "true": True}


def read(path: Path, odd: Oddities) -> list[Annotated]:
    """One XML file, a folder of them, or a VOC folder."""
    if not path.is_dir():
        return [_entry(path, path.parent, odd)]
    files = list(files_under(path / "Annotations" if (path / "Annotations").is_dir() else path))
    home = home_of(labels := list(filter(_is_xml, files)), files, path)
    return [_entry(file, home, odd) for file in labels]


def write(folder: Path, dataset: Dataset) -> None:
    stems = label_stems(dataset)
    for entry in dataset:
        (width, height), root = entry.size or entry.photo.size, ElementTree.Element("annotation")
        _children(root, filename=Path(entry.name).name)
        _children(SubElement(root, "size"), width=width, height=height, depth=3)
        for i in entry.objects:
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
    """Read a folder in VOC layout.

    Parameters
    ----------
    folder : it holds `Annotations` and `JPEGImages`.
    split : a list in `ImageSets/Main`; by default `trainval`, or without that list every annotation.

    Returns
    -------
    The annotated photos, ordered by id.

    Examples
    --------
    >>> from loclearn_lib.data import read_voc
    >>> from loclearn_lib.data.demo.folder import demo_folder
    >>> read_voc(demo_folder(), "val")[0].photo.id
    '000002'
    """
    folder = Path(folder)
    if not folder.is_dir():
        raise InputError(f"{folder}: no such data folder")
    annotations = _files_by_id(folder / "Annotations", _is_xml, "XML files")
    photos = _files_by_id(folder / "JPEGImages", is_photo, "photos")
    listing, entries = folder / "ImageSets" / "Main" / f"{split or 'trainval'}.txt", []
    with noting(folder) as odd:
        listed = split or listing.exists()
        for image in _read_ids(listing, annotations, odd) if listed else sorted(annotations):
            for files, subfolder in ((annotations, "Annotations"), (photos, "JPEGImages")):
                if image not in files:
                    raise InputError(f"{folder / subfolder}: no file for the photo {image!r}")
            entry = _entry(annotations[image], folder / "Annotations", odd)
            entry = replace(entry, photo=Photo(photos[image]), name="", alias="")
            entries.append(on_photo(entry, str(annotations[image])))
    return entries


def _is_xml(path: Path) -> bool:
    return path.suffix.lower() == ".xml"


def _entry(path: Path, folder: Path, odd: Oddities) -> Annotated:
    """The parts of a person are not objects."""
    try:
        root = ElementTree.fromstring(read_text(path).lstrip())
        for element in root.iter():
            element.tag = element.tag.lower()
        if root.tag != "annotation":
            raise ValueError(f"the root element is <{root.tag}>, not <annotation>")
        instances = tuple(filter(None, (_instance(e, odd) for e in root.findall("object"))))
    except (ElementTree.ParseError, ValueError, LookupError, OSError) as error:
        raise InputError(f"{path}: malformed VOC XML: {error}") from None
    stated = PureWindowsPath(root.findtext("filename", "").strip())
    # <filename> is often stale, since photos get renamed with their XML files; so it comes second.
    likeliest = stated.name if path.stem in (stated.stem, stated.name) else path.stem
    name, alias = (
        path.parent.relative_to(folder).joinpath(n).as_posix() for n in (likeliest, stated.name)
    )
    size = stated_size(root.findtext("size/width"), root.findtext("size/height"))
    return Annotated(beside(path, likeliest), instances, name, alias, size)


def _instance(element: ElementTree.Element, odd: Oddities) -> Instance | None:
    def text(tag: str) -> str:
        return element.findtext(tag, "").strip().lower()

    def flag(tag: str) -> bool:
        if text(tag) not in _FLAGS:
            raise ValueError(f"<{tag}> is {text(tag)!r}, not 0 or 1")
        return _FLAGS[text(tag)]

    if not text("name"):
        odd["objects with no class, passed over"] += 1
        return None
    corners: Sequence[float]
    if text("bndbox/xmin") or (polygon := element.find("polygon")) is None:
        corners = [number(text(f"bndbox/{tag}"), f"an object's <{tag}>") for tag in CORNERS]
    else:  # <x1><y1><x2>…, or LabelMe's <pt><x><y></pt>…
        points = (e for e in polygon.iter() if re.fullmatch(r"[xy]\d*", e.tag))
        corners = odd.bounds([number(e.text, f"a polygon's <{e.tag}>") for e in points])
    box = odd.box(corners, pixel=1)  # VOC counts from one and includes both ends
    return box and Instance(
        class_name(text("name")), text("pose"), box, flag("difficult"), flag("truncated")
    )


def _files_by_id(folder: Path, wanted: Callable[[Path], bool], kind: str) -> dict[str, Path]:
    files: dict[str, Path] = {}
    for path in filter(wanted, sorted(folder.glob("[!.]*"))):
        if files.setdefault(path.stem, path) != path:
            raise InputError(f"{folder}: {files[path.stem].name} and {path.name} share one id")
    if not files:
        raise InputError(f"{folder.parent}: not a VOC folder: no {kind} in {folder.name}/")
    return files


def _read_ids(listing: Path, known: Collection[str], odd: Oddities) -> list[str]:
    """A class's list has all photos of its split, each with 1, 0 or -1 for whether it is shown."""
    try:
        lines = {line.strip() for line in read_text(listing).splitlines()} - {""}
    except OSError as error:
        raise InputError(f"{listing}: cannot read this list of photos: {error}") from None
    ids = {line if line in known else re.sub(r"\s+(-?1|0)$", "", line) for line in lines}
    if not ids:
        raise InputError(f"{listing}: lists no photos")
    odd[f"rows of {listing.name} with a second column, read without it"] += len(lines - ids)
    return sorted(ids)
