"""Label Studio's JSON and JSON-MIN: a list of tasks, with shapes in percent of the photo."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import numpy as np

from loclearn_lib.data.dataset import SHARES, Annotated, Instance, class_name
from loclearn_lib.data.folders import is_photo
from loclearn_lib.data.formats.common import (
    Oddities,
    beside,
    expecting,
    number,
    optional,
    stated_size,
)

_SHAPE_KEYS = {"x", "points", "rle"}


def holds(content: Any) -> bool:
    first = content[0] if isinstance(content, list) and content else content
    # A bare list of COCO's detections names no photos.
    return isinstance(first, dict) and (
        "data" in first if first is content else "bbox" not in first
    )


def parse(content: Any, path: Path, odd: Oddities) -> list[Annotated]:
    entries = {}
    with expecting(path, "Label Studio JSON", "a list of tasks"):
        tasks = content if isinstance(content, list) else [content]
        # Predictions are read only from a file that has no one's annotations.
        kinds = ("annotations", "completions", "predictions")
        kind = next((k for k in kinds if any(task.get(k) for task in tasks)), kinds[0])
        for task in tasks:
            name = _photo_name(task.get("data", task))
            if (regions := _regions(task, kind)) is None:
                odd["tasks that are not done, passed over"] += 1
                continue
            sizes = (
                stated_size(r.get("original_width"), r.get("original_height")) for r in regions
            )
            size = next(filter(None, sizes), SHARES if regions else None)
            instances = filter(None, (_instance(region, size or SHARES, odd) for region in regions))
            entries[name] = Annotated(beside(path, name), tuple(instances), name, size=size)
    return list(entries.values())


def _photo_name(data: dict) -> str:
    """From an upload's path, a local file's `?d=`, or a URL. The key is the project's choice."""
    for value in (v for v in [data.get("image"), *data.values()] if isinstance(v, str)):
        name = (
            urlsplit(value).path
            if "://" in value and "?d=" not in value
            else value.split("?d=")[-1]
        )
        if is_photo(Path(name)):
            return name
    raise ValueError("a task names no photo")


def _regions(task: dict, kind: str) -> list[dict] | None:
    """The shapes of a task's ground truth, or else of its last annotation."""
    if "data" not in task:
        lists = (value for value in task.values() if isinstance(value, list))
        return [r for some in lists for r in some if isinstance(r, dict) and _SHAPE_KEYS & r.keys()]
    if not (done := [one for one in task.get(kind) or () if not one.get("was_cancelled")]):
        return None
    regions: dict[object, dict] = {}
    results = max(reversed(done), key=lambda one: bool(one.get("ground_truth")))["result"]
    for place, result in enumerate(results):  # a shape and its label may be two, with one id
        region = regions.setdefault(result.get("id") or place, {})
        region |= result | (result.get("value") or {})
    return [region for region in regions.values() if _SHAPE_KEYS & region.keys()]


def _instance(region: dict, size: tuple[int, int], odd: Oddities) -> Instance | None:
    def pixels(*keys: str) -> np.ndarray:
        return np.array([number(region.get(key), f"a shape's {key}") for key in keys]) * size / 100

    angle = math.radians(optional(region.get("rotation"), "a rotation") or 0)
    turn = np.array([[math.cos(angle), math.sin(angle)], [-math.sin(angle), math.cos(angle)]])
    corners: Sequence[float]
    if "points" in region:
        points = np.reshape([number(v, "a point") for xy in region["points"] for v in xy], (-1, 2))
        corners = odd.bounds((points * size / 100).ravel().tolist())
    elif "radiusX" in region:
        reach = np.hypot(*(pixels("radiusX", "radiusY")[:, None] * turn))
        corners = odd.bounds([*pixels("x", "y") - reach, *pixels("x", "y") + reach])
    else:  # a rectangle turns about its top left corner
        outline = np.array([[0, 0], [1, 1], [1, 0], [0, 1]]) * pixels("width", "height")
        flat = (outline @ turn + pixels("x", "y")).ravel().tolist()
        corners = odd.bounds(flat) if angle else flat[:4]
    box = odd.box([round(float(corner), 6) for corner in corners])
    labels = (names[0] for key, names in region.items() if key.endswith("labels") and names)
    score = optional(region.get("score"), "a score")
    return box and Instance(class_name(next(labels, "")), "", box, score=score)
