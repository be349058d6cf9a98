"""COCO's JSON."""

import json
from pathlib import Path

from loclearn_lib.data.dataset import UNNAMED, Annotated, Dataset, Instance
from loclearn_lib.data.formats.common import beside, checked, class_numbers, made
from loclearn_lib.runtime.errors import InputError


def read(path: Path) -> list[Annotated]:
    try:
        content = json.loads(path.read_bytes())
        names = {str(image["id"]): str(image["file_name"]) for image in content["images"]}
        labels = {str(kind["id"]): str(kind["name"]) for kind in content.get("categories", ())}
        if len(names) < len(content["images"]):
            raise ValueError("two images have the same id")
        objects: dict[str, list[Instance]] = {name: [] for name in names.values()}
        for number, entry in enumerate(content["annotations"], start=1):
            x, y, width, height = map(float, entry["bbox"])
            box = checked((x, y, x + width, y + height), f"annotation {number}")
            kind, score = str(entry.get("category_id", "")), entry.get("score")
            label, score = labels.get(kind, kind).strip().lower(), score and float(score)
            objects[names[str(entry["image_id"])]].append(Instance(label, "", box, score=score))
    except KeyError as error:
        raise InputError(f"{path}: malformed COCO JSON: {error} is missing") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: malformed COCO JSON: {error}") from None
    except (TypeError, AttributeError):
        raise InputError(f"{path}: not COCO JSON, with lists of images and annotations") from None
    return [Annotated(beside(path, name), tuple(found), name) for name, found in objects.items()]


def write(path: Path, dataset: Dataset) -> None:
    classes, images = class_numbers(dataset), []
    annotations: list[dict] = []
    for number, entry in enumerate(dataset, start=1):
        width, height = entry.photo.size
        images.append({"id": number, "file_name": entry.name, "width": width, "height": height})
        for i in entry.instances:
            x, y, w, h = *i.box[:2], i.box[2] - i.box[0], i.box[3] - i.box[1]
            annotations.append(
                {"id": len(annotations) + 1, "image_id": number, "iscrowd": int(i.crowd)}
                | {"category_id": classes[i.label] + 1, "bbox": [x, y, w, h]}
                | {"area": w * h, **({} if i.score is None else {"score": i.score})}
            )
    categories = [
        {"id": number + 1, "name": label or UNNAMED, "supercategory": label or UNNAMED}
        for label, number in classes.items()
    ]
    content: dict = {"info": {"description": "Written by loclearn"}, "licenses": []}
    content |= {"categories": categories, "images": images, "annotations": annotations}
    made(path).write_text(json.dumps(content, default=float) + "\n", "ascii")
