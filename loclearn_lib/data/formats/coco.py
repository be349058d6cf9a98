"""COCO's JSON."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from loclearn_lib.data.dataset import UNNAMED, Annotated, Dataset, Instance, Polygons, class_name
from loclearn_lib.data.formats.common import (
    Oddities,
    beside,
    class_numbers,
    expecting,
    made,
    number,
    optional,
    stated_size,
)


def parse(content: Any, path: Path, odd: Oddities) -> list[Annotated]:
    with expecting(path, "COCO JSON", "lists of images and annotations, nor Label Studio's"):
        images = content["images"]
        if all(isinstance(image["id"], int) for image in images):
            images = sorted(images, key=lambda image: image["id"])  # which breaks ties in COCO's AP
        names = {str(image["id"]): str(image["file_name"]) for image in images}
        sizes = {str(i["file_name"]): stated_size(i.get("width"), i.get("height")) for i in images}
        labels = {str(kind["id"]): str(kind["name"]) for kind in content.get("categories") or ()}
        if len(names) < len(images):
            raise ValueError("two images have the same id")
        objects: dict[str, list[Instance]] = {name: [] for name in sizes}
        for place, entry in enumerate(content["annotations"], start=1):
            if not entry or (image := str(entry["image_id"])) not in names:
                odd["objects of no listed photo, passed over"] += 1
            elif box := odd.box(_corners(entry, f"a corner of annotation {place}", odd)):
                kind, crowd = str(entry.get("category_id", "")), entry.get("iscrowd") in (1, "1")
                odd["crowd regions, which are not objects"] += crowd
                score, rank = (optional(entry.get(key), f"a {key}") for key in ("score", "rank"))
                label, source = class_name(labels.get(kind, kind)), str(entry.get("source", ""))
                objects[names[image]].append(
                    Instance(label, "", box, crowd=crowd, score=score, rank=rank, source=source)
                )
    return [
        Annotated(beside(path, n), tuple(found), n, size=sizes[n]) for n, found in objects.items()
    ]


def _corners(entry: Any, what: str, odd: Oddities) -> Sequence[float]:
    box, outlines = (
        [number(value, what) for value in entry.get("bbox") or ()],
        entry.get("segmentation"),
    )
    if len(box) == 4 and abs(box[2] * box[3]) > 0:
        return *box[:2], box[0] + box[2], box[1] + box[3]
    if box[4:] or not isinstance(outlines, list):  # a rotated box, or a mask in runs
        return ()
    points = [v for part in outlines for v in (part if isinstance(part, list) else [part])]
    return odd.bounds([number(value, what) for value in points])


def write(path: Path, dataset: Dataset, split: str = "") -> None:
    """With a `split`, only its photos. They keep their ids, and the classes theirs."""
    classes, images = class_numbers(dataset), []
    annotations: list[dict] = []
    for place, entry in enumerate(dataset, start=1):
        if split and entry.split != split:
            continue
        width, height = entry.size or entry.photo.size
        images.append({"id": place, "file_name": entry.name, "width": width, "height": height})
        images[-1] |= {"split": entry.split} if entry.split else {}
        for i in entry.instances:
            x, y, w, h = *i.box[:2], i.box[2] - i.box[0], i.box[3] - i.box[1]
            extras = {"score": i.score, "rank": i.rank, "source": i.source or None}
            annotations.append(
                {"id": len(annotations) + 1, "image_id": place, "iscrowd": int(i.crowd)}
                | {"category_id": classes[i.label] + 1, "bbox": [x, y, w, h]}
                | {"area": _area(i.mask) or w * h, "segmentation": i.mask}
                | {key: value for key, value in extras.items() if value is not None}
            )
    categories = [
        {"id": place + 1, "name": label or UNNAMED, "supercategory": label or UNNAMED}
        for label, place in classes.items()
    ]
    content: dict = {"info": {"description": "Written by loclearn"}, "licenses": []}
    content |= {"categories": categories, "images": images, "annotations": annotations}
    made(path).write_text(json.dumps(content, default=float) + "\n", "ascii")


def _area(mask: Polygons) -> float:
    pieces = (np.array(piece, np.float32).reshape(-1, 2) for piece in mask)
    return round(sum(map(cv2.contourArea, pieces)), 1)
