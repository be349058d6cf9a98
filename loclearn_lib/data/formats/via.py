"""The JSON of the VGG Image Annotator, versions 1 and 2: a project, or its exported regions."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from loclearn_lib.data.annotations import Annotated
from loclearn_lib.data.formats import shapes
from loclearn_lib.data.formats.reader import Reader, entry, fields, numbers
from loclearn_lib.data.formats.shapes import Shape

NAME = "VIA JSON"
_CLASS_KEYS = (
    "label",
    "class",
    "category",
    "type",
    "name",
)  # the project chooses; the likeliest first


def holds(content: Any) -> bool:
    return all(
        isinstance(one, dict) and {"filename", "regions"} <= set(one) for one in _photos(content)
    )


def parse(content: Any, path: Path, reader: Reader) -> Iterator[Annotated]:
    for photo in _photos(content):
        regions = photo["regions"]
        found = [
            reader.instance(
                _label(one.get("region_attributes") or {}), _shape(one["shape_attributes"])
            )
            for one in (regions.values() if isinstance(regions, dict) else regions)
        ]
        yield entry(path, photo["filename"], found)


def _photos(content: Any) -> list:
    if isinstance(content, list):
        return content
    photos = content.get("_via_img_metadata", content)
    return list(photos.values()) if isinstance(photos, dict) else [photos]


def _label(attributes: dict) -> str:
    by_key = {key.lower(): value for key, value in attributes.items()}
    keys = [key for key in _CLASS_KEYS if key in by_key][:1] or list(by_key)
    if len(keys) > 1:
        raise ValueError(f"which of {', '.join(keys)} is the class? Call that attribute 'label'")
    value = by_key[keys[0]] if keys else ""
    return " ".join(key for key in value if value[key]) if isinstance(value, dict) else value


def _shape(shape: dict) -> Shape:
    match shape["name"]:
        case "rect":
            return shapes.sized(*fields(shape, "x y width height"))
        case "circle":
            return shapes.ellipse(*fields(shape, "cx cy r r"))
        case "ellipse":
            x, y, radius_x, radius_y = fields(shape, "cx cy rx ry")
            return shapes.ellipse(x, y, radius_x, radius_y, math.degrees(shape.get("theta", 0)))
        case "polygon" | "polyline" as kind:
            xs, ys = (numbers(shape[f"all_points_{axis}"], "a point") for axis in "xy")
            points = list(zip(xs, ys, strict=True))
            return shapes.polygon(points) if kind == "polygon" else shapes.line(points)
        case "point":
            return shapes.KEY_POINTS
    raise ValueError(f"a shape is called {shape['name']!r:.40}, which is not known")
