"""YOLO's folder: `images/`, a text file for each in `labels/`, and the classes' names."""

import shutil
from pathlib import Path

import yaml

from loclearn_lib.data.dataset import UNNAMED, Annotated, Dataset, Instance
from loclearn_lib.data.folders import find_photos
from loclearn_lib.data.formats.common import checked, class_numbers, label_stems, made, read_text
from loclearn_lib.data.photos import Photo
from loclearn_lib.runtime.errors import InputError


def root_of(path: Path) -> Path | None:
    """The YOLO folder that `path` is, or whose `data.yaml` or `labels` it is."""
    root = path.parent if path.name in ("data.yaml", "classes.txt", "labels") else path
    return root if (root / "labels").is_dir() and (root / "images").is_dir() else None


def read(path: Path) -> list[Annotated]:
    root = root_of(path) or path
    classes, entries = _class_names(root), []
    for name, file in find_photos(root / "images")[0].items():
        labels, photo = (root / "labels" / name).with_suffix(".txt"), Photo(file)
        (width, height), instances = photo.size, []
        for number, line in enumerate(read_text(labels).splitlines() if labels.exists() else ()):
            try:
                if line.strip():
                    kind, x, y, w, h = map(float, line.split())
                    box = (
                        (x - w / 2) * width,
                        (y - h / 2) * height,
                        (x + w / 2) * width,
                        (y + h / 2) * height,
                    )
                    label = classes.get(int(kind), f"{kind:g}")
                    instances.append(Instance(label, "", checked(box, "an object")))
            except ValueError as error:
                raise InputError(f"{labels}: line {number + 1}: {error}") from None
        entries.append(Annotated(photo, tuple(instances), name))
    return entries


def _class_names(root: Path) -> dict[int, str]:
    names = []
    if (root / "data.yaml").exists():
        names = yaml.safe_load(read_text(root / "data.yaml"))["names"]
    elif (root / "classes.txt").exists():
        names = read_text(root / "classes.txt").splitlines()
    numbered = names.items() if isinstance(names, dict) else enumerate(names)
    return {int(number): str(name).strip().lower() for number, name in numbered}


def write(folder: Path, dataset: Dataset) -> None:
    """Trainers find a label by its photo's path, and may rewrite a photo: so photos are copied.

    A photo with no box is left out, since it would be learned as background.
    """
    stems, classes = label_stems(dataset), class_numbers(dataset)
    names = {number: label or UNNAMED for label, number in classes.items()}
    settings = {"train": "images", "val": "images", "nc": len(names), "names": names}
    made(folder / "data.yaml").write_text(yaml.safe_dump(settings, sort_keys=False), "ascii")
    for entry in (entry for entry in dataset if entry.instances):
        (width, height), source, stem = entry.photo.size, entry.photo.path, stems[entry.name]
        lines = [
            f"{classes[label]} {(x0 + x1) / 2 / width:.6f} {(y0 + y1) / 2 / height:.6f}"
            f" {(x1 - x0) / width:.6f} {(y1 - y0) / height:.6f}\n"
            for label, (x0, y0, x1, y1) in ((i.label, i.box) for i in entry.instances)
        ]
        made(folder / "labels" / f"{stem}.txt").write_text("".join(lines), "ascii")
        shutil.copyfile(source, made(folder / "images" / f"{stem}{source.suffix}"))
