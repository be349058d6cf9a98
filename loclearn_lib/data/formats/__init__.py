"""Label files. Each format's module has `read(path, odd)`, and most have `write(path, dataset)`."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from loclearn_lib.data.dataset import Annotated, Dataset
from loclearn_lib.data.folders import MANIFEST, files_under
from loclearn_lib.data.formats import coco, label_studio, table, voc, yolo
from loclearn_lib.data.formats.common import Oddities, noting, read_json
from loclearn_lib.runtime.errors import InputError

WRITERS: dict[str, Callable[[Path, Dataset], None]] = {
    "csv": table.write,
    "coco": coco.write,
    "voc": voc.write,
    "yolo": yolo.write,
}


def writer(name: str) -> Callable[[Path, Dataset], None]:
    if name not in WRITERS:
        raise InputError(f"unknown format {name!r}: choose from {', '.join(WRITERS)}")
    return WRITERS[name]


def read_label_file(path: Path) -> Dataset:
    """The labels in a file or folder of any format, with the names and sizes that it states."""
    try:
        with noting(path) as odd:
            return Dataset((_read_folder if path.is_dir() else _read_file)(path, odd), str(path))
    except OSError as error:
        file = error.filename or path
        raise InputError(f"{file}: cannot read these boxes: {error.strerror}") from None


def _read_file(path: Path, odd: Oddities) -> list[Annotated]:
    if path.suffix.lower() == ".json":
        content = read_json(path)
        return (label_studio if label_studio.holds(content) else coco).parse(content, path, odd)
    if path.suffix.lower() == ".xml":
        return voc.read(path, odd)
    return (yolo if yolo.holds(path) else table).read(path, odd)


def _read_folder(folder: Path, odd: Oddities) -> list[Annotated]:
    files = list(files_under(folder))
    suffixes = {file.suffix.lower() for file in files}
    tables = [file for file in files if file.suffix.lower() in (".csv", ".tsv", ".json")]
    if ".xml" in suffixes:
        return voc.read(folder, odd)
    if folder / MANIFEST in files:
        return table.read(folder / "boxes.csv", odd)
    # Label Studio puts a notes.json beside YOLO's files, and Roboflow a README.txt beside any.
    if any(map(yolo.is_label_file, files)) and (not tables or any(map(yolo.holds, files))):
        return yolo.read(folder, odd)
    if not tables:
        raise InputError(f"{folder}: no labels (CSV, JSON, VOC XML or YOLO) in this folder")
    if len(tables) == 1:
        return _read_file(tables[0], odd)
    for other in (file for file in tables if file.name != tables[0].name):
        raise InputError(f"{folder}: keep one label file, not {tables[0].name} and {other.name}")
    return [  # one for each split
        replace(entry, name=(file.parent.relative_to(folder) / entry.name).as_posix())
        for file in tables
        for entry in _read_file(file, odd)
    ]
