"""A user's photos and pinned boxes, checked before the long work."""

from collections.abc import Callable, Collection, Iterable, Mapping
from os import PathLike
from pathlib import Path

import numpy as np

from loclearn_lib.data.folders import find_photos
from loclearn_lib.data.labels import of_class, read_labels
from loclearn_lib.data.names import match_names
from loclearn_lib.data.photos import Photo
from loclearn_lib.data.thumbnails import thumbnail
from loclearn_lib.runtime.errors import InputError
from loclearn_lib.runtime.workers import parallel_map
from loclearn_lib.tool.evaluation import by_photo

Paths = str | PathLike[str] | Iterable[str | PathLike[str]]
Say = Callable[[str], None]
MOST_PHOTOS = 20_000


def named_paths(paths: Paths, say: Say, leave_out: Collection[Path] = ()) -> dict[str, Path]:
    """A folder's photos by their names in it, or some files by their names as given."""
    if isinstance(paths, str | PathLike) and not Path(paths).is_file():
        named, others = find_photos(Path(paths), leave_out)
        if others:
            say(
                f"Passed over {others:,} other file{'s' * (others > 1)} in {Path(paths).resolve().name}."
            )
    elif isinstance(paths, str | PathLike):
        named = {Path(paths).name: Path(paths)}
    else:
        named = {str(path): Path(path) for path in paths}
    if not 0 < len(named) <= MOST_PHOTOS:
        raise InputError(f"there are {len(named):,} photos, and a run takes 1 to {MOST_PHOTOS:,}")
    return named


def readable(named: Mapping[str, Path], say: Say) -> dict[str, Photo]:
    """The photos that can be decoded. Each of the others is named."""
    faults = dict(zip(named, parallel_map(_fault, named.items(), "reading photos"), strict=True))
    if all(faults.values()):
        raise InputError(f"no photo can be used: {next(iter(faults.values()))}")
    for fault in filter(None, faults.values()):
        say(f"Skipped {fault}.")
    return {name: Photo(path) for name, path in named.items() if not faults[name]}


def read_pins(path: Path, named: Mapping[str, Path], label: str) -> dict[str, np.ndarray]:
    """The (K, 4) pinned boxes of each photo that has any, in whole pixels inside it."""
    rows = read_labels(path)
    pins = by_photo(of_class(rows, label, path) if len({row.label for row in rows}) > 1 else rows)
    if not pins:
        raise InputError(f"{path}: there are no boxes to pin in it")
    try:
        names = match_names({name: own[0].alias for name, own in pins.items()}, named)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    found = {}
    for name, own in pins.items():
        if name not in names:
            raise InputError(f"{path}: {name!r} is not among the photos")
        size = np.tile(Photo(named[names[name]]).size, 2)
        given = np.rint([row.box for row in sorted(own, key=lambda row: row.rank or 0)])
        boxes = found[names[name]] = given.clip(0, size).astype(np.int32)
        if (abs(given - boxes) > 1 + 0.05 * size).any() or (boxes[:, 2:] <= boxes[:, :2]).any():
            raise InputError(
                f"{path}: a box of {name!r} does not fit its {size[0]} × {size[1]} pixels"
            )
    return found


def _fault(named: tuple[str, Path]) -> str:
    name, photo = named[0], Photo(named[1])
    if name != name.encode(errors="replace").decode():
        return f"{name!a}: its name is not valid UTF-8"
    try:
        if not photo.path.is_file():  # a pipe would be waited on for ever
            return f"{name}: no such file"
        thumbnail(photo)
    except InputError as error:
        return str(error).replace(str(photo.path), name)
    return ""
