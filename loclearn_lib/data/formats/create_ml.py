"""Create ML's JSON: a list of photos, whose boxes are given by their centres."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from loclearn_lib.data.annotations import Annotated
from loclearn_lib.data.formats import shapes
from loclearn_lib.data.formats.reader import Reader, entry, fields

NAME = "Create ML JSON"
_PHOTO_KEYS = ("image", "imagefilename", "imageFilename")


def holds(content: Any) -> bool:
    return isinstance(content, list) and all(
        isinstance(photo, dict)
        and photo.keys() & _PHOTO_KEYS
        and isinstance(_objects(photo), list)
        and all(isinstance(one, dict) and "coordinates" in one for one in _objects(photo))
        for photo in content
    )


def parse(content: Any, path: Path, reader: Reader) -> Iterator[Annotated]:
    for photo in content:
        found = [
            reader.instance(
                one["label"], shapes.centred(*fields(one["coordinates"], "x y width height"))
            )
            for one in _objects(photo)
        ]
        yield entry(path, next(photo[key] for key in _PHOTO_KEYS if key in photo), found)


def _objects(photo: dict) -> Any:
    return photo.get("annotations", photo.get("annotation"))
