"""Label files. Each format's module has `read(path)` and `write(path, dataset)`."""

from collections.abc import Callable
from pathlib import Path

from loclearn_lib.data.dataset import Dataset
from loclearn_lib.data.formats import coco, table, voc, yolo
from loclearn_lib.runtime.errors import InputError

WRITERS = {"csv": table.write, "coco": coco.write, "voc": voc.write, "yolo": yolo.write}


def writer(name: str) -> Callable[[Path, Dataset], None]:
    if name not in WRITERS:
        raise InputError(f"unknown format {name!r}: choose from {', '.join(WRITERS)}")
    return WRITERS[name]


def read_label_file(path: Path) -> Dataset:
    """The labels in a file or folder of any format, under the names that it gives its photos."""
    try:
        if yolo.root_of(path):
            read = yolo.read
        elif path.is_dir() or path.suffix.lower() == ".xml":
            read = voc.read
        else:
            read = coco.read if path.suffix.lower() == ".json" else table.read
        return Dataset(read(path), str(path))
    except OSError as error:
        raise InputError(f"{path}: cannot read these boxes: {error.strerror}") from None
