"""Label files. Each writer takes the folder, the photos by name, the boxes and the class's name."""

import json
import re
import shutil
from collections import Counter
from collections.abc import Callable, Collection, Mapping
from pathlib import Path, PurePosixPath
from typing import Any
from xml.etree.ElementTree import Element, ElementTree, SubElement, indent

import pandas as pd
import yaml

from loclearn_lib.data.photos import Photo

Photos = Mapping[str, Photo]


def rows_by_photo(photos: Photos, boxes: pd.DataFrame) -> dict[str, list[Any]]:
    rows: dict[str, list[Any]] = {name: [] for name in photos}
    for row in boxes.itertuples(index=False):
        rows[row.filename].append(row)
    return rows


def write_csv(path: Path, boxes: pd.DataFrame) -> None:
    # A spreadsheet would run `=a.jpg` as a formula. `./=a.jpg` is text, and the same file.
    names = boxes["filename"].map(lambda name: re.sub(r"^(?=[=+\-@\s'])", "./", name))
    boxes.assign(filename=names).to_csv(path, index=False, lineterminator="\n")


def write_coco(path: Path, photos: Photos, boxes: pd.DataFrame, label: str) -> None:
    ids = {name: number for number, name in enumerate(photos, start=1)}
    annotations = []
    for number, row in enumerate(boxes.itertuples(index=False), start=1):
        width, height = row.xmax - row.xmin, row.ymax - row.ymin
        annotations.append(
            {"id": number, "image_id": ids[row.filename], "category_id": 1, "iscrowd": 0}
            | {
                "bbox": [row.xmin, row.ymin, width, height],
                "area": width * height,
                "score": row.score,
            }
        )
    content = {
        "info": {"description": "Boxes predicted by loclearn"},
        "licenses": [],
        "categories": [{"id": 1, "name": label, "supercategory": label}],
        "images": [
            {"id": ids[name], "file_name": name, "width": photo.size[0], "height": photo.size[1]}
            for name, photo in photos.items()
        ],
        "annotations": annotations,
    }
    path.write_text(json.dumps(content) + "\n", "ascii")


def write_voc(folder: Path, photos: Photos, boxes: pd.DataFrame, label: str) -> None:
    stems = _stems(photos)
    for name, rows in rows_by_photo(photos, boxes).items():
        (width, height), root = photos[name].size, Element("annotation")
        _children(root, filename=Path(name).name)
        _children(SubElement(root, "size"), width=width, height=height, depth=3)
        for row in rows:
            element = SubElement(root, "object")
            _children(element, name=label, pose="Unspecified", truncated=0, difficult=0)
            corners = SubElement(element, "bndbox")  # VOC counts from one and includes both ends
            _children(corners, xmin=row.xmin + 1, ymin=row.ymin + 1, xmax=row.xmax, ymax=row.ymax)
        indent(root)
        ElementTree(root).write(_made(folder / f"{stems[name]}.xml"), encoding="utf-8")


def write_yolo(folder: Path, photos: Photos, boxes: pd.DataFrame, label: str) -> None:
    """Trainers find a label by its photo's path, and may rewrite a photo: so photos are copied.

    A photo with no box is left out, since it would be learned as background.
    """
    stems = _stems(photos)
    settings = {"train": "images", "val": "images", "nc": 1, "names": {0: label}}
    _made(folder / "data.yaml").write_text(yaml.safe_dump(settings, sort_keys=False), "ascii")
    for name, rows in rows_by_photo(photos, boxes).items():
        if not rows:
            continue
        (width, height), source = photos[name].size, photos[name].path
        lines = [
            f"0 {(r.xmin + r.xmax) / 2 / width:.6f} {(r.ymin + r.ymax) / 2 / height:.6f}"
            f" {(r.xmax - r.xmin) / width:.6f} {(r.ymax - r.ymin) / height:.6f}\n"
            for r in rows
        ]
        _made(folder / "labels" / f"{stems[name]}.txt").write_text("".join(lines), "ascii")
        shutil.copyfile(source, _made(folder / "images" / f"{stems[name]}{source.suffix}"))


FORMATS: dict[str, tuple[str, Callable[[Path, Photos, pd.DataFrame, str], None]]] = {
    "coco": ("coco.json", write_coco),
    "voc": ("voc", write_voc),
    "yolo": ("yolo", write_yolo),
}


def _stems(names: Collection[str]) -> dict[str, str]:
    """Each name less its suffix; with it where two would be the same, even but for letter case."""
    # A name may be a path as a caller gave it, and must not lead out of the output folder.
    inside = {
        n: PurePosixPath(*(p for p in Path(n).parts if p not in (Path(n).anchor, "..")))
        for n in names
    }
    short = {name: str(path.with_suffix("")) for name, path in inside.items()}
    uses, stems = Counter(stem.casefold() for stem in short.values()), {}
    taken = set(uses)
    for name, stem in short.items():
        if uses[stem.casefold()] > 1:
            stem = str(inside[name])
            while stem.casefold() in taken:
                stem += "_"
            taken.add(stem.casefold())
        stems[name] = stem
    return stems


def _children(parent: Element, **texts: object) -> None:
    for tag, text in texts.items():
        SubElement(parent, tag).text = re.sub(r"[\x00-\x08\x0b-\x1f]", "\ufffd", str(text))


def _made(path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    return path
