"""A user's photos and pinned boxes, checked before the long work."""

from collections.abc import Callable, Collection, Iterable, Mapping
from os import PathLike
from pathlib import Path

import numpy as np

from loclearn_lib.data.dataset import Annotated, Dataset
from loclearn_lib.data.folders import find_photos
from loclearn_lib.data.formats import read_label_file
from loclearn_lib.data.photos import Photo
from loclearn_lib.data.reading import Labels, as_dataset, with_photos
from loclearn_lib.data.sets import PhotoSet
from loclearn_lib.data.thumbnails import thumbnail
from loclearn_lib.runtime.errors import InputError
from loclearn_lib.runtime.workers import parallel_map

Paths = str | PathLike[str] | Iterable[str | PathLike[str]]
AnyPhotos = Dataset | PhotoSet | str | PathLike[str] | Iterable[Photo | str | PathLike[str]]
Note = Callable[[str], None]
MOST_PHOTOS = 20_000


def named_photos(photos: AnyPhotos) -> list[tuple[str, Photo]]:
    """Whatever holds photos, with the names that they get in a table."""
    if isinstance(photos, Dataset):
        return [(entry.name, entry.photo) for entry in photos]
    if isinstance(photos, str | PathLike):
        return [(name, Photo(path)) for name, path in named_paths(photos, lambda _: None).items()]
    given = list(photos.photos if isinstance(photos, PhotoSet) else photos)
    files = {photo.path for photo in given if isinstance(photo, Photo)}
    unique = len({path.name for path in files}) == len(files)
    return [
        (p.path.name if unique else str(p.path), p)
        if isinstance(p, Photo)
        else (str(p), Photo(Path(p)))
        for p in given
    ]


def named_paths(paths: Paths, note: Note, leave_out: Collection[Path] = ()) -> dict[str, Path]:
    """A folder's photos by their names in it, or some files by their names as given."""
    if isinstance(paths, str | PathLike) and not Path(paths).is_file():
        named, others = find_photos(Path(paths), leave_out)
        if others:
            note(
                f"Passed over {others:,} other file{'s' * (others > 1)} in {Path(paths).resolve().name}."
            )
    elif isinstance(paths, str | PathLike):
        named = {Path(paths).name: Path(paths)}
    else:
        named = {str(path): Path(path) for path in paths}
    if not 0 < len(named) <= MOST_PHOTOS:
        raise InputError(f"there are {len(named):,} photos, and a run takes 1 to {MOST_PHOTOS:,}")
    return named


def readable(named: Mapping[str, Path], note: Note) -> Dataset:
    """The photos that can be decoded. Each of the others is named."""
    faults = dict(zip(named, parallel_map(_fault, named.items(), "reading photos"), strict=True))
    if all(faults.values()):
        raise InputError(f"no photo can be used: {next(iter(faults.values()))}")
    for fault in filter(None, faults.values()):
        note(f"Skipped {fault}.")
    return Dataset([Annotated(Photo(p), (), name) for name, p in named.items() if not faults[name]])


def read_pins(pins: Labels, named: Mapping[str, Path], label: str | None) -> dict[str, np.ndarray]:
    """The (K, 4) pinned boxes of each photo that has any, in whole pixels inside it."""
    dataset = as_written(pins)
    if not (found := {n: x for n, x in read_given(dataset, named, label).items() if len(x)}):
        raise InputError(f"{dataset.name}: there are no boxes to pin in it")
    return found


def read_given(
    labels: Labels, named: Mapping[str, Path], label: str | None
) -> dict[str, np.ndarray]:
    """The same, with (0, 4) for a photo that is listed and has no box of the class."""
    dataset, found = as_written(labels), {}
    dataset = dataset.of_class(label) if len(dataset.classes) > 1 else dataset
    for entry in with_photos(dataset, named):
        size = np.tile(entry.photo.size, 2) if entry.objects else np.ones(4)
        ranked = sorted(entry.objects, key=lambda i: i.rank or 0)
        given = np.rint([i.box for i in ranked]).reshape(-1, 4)
        boxes = found[entry.name] = given.clip(0, size).astype(np.int32)
        if (abs(given - boxes) > 1 + 0.05 * size).any() or (boxes[:, 2:] <= boxes[:, :2]).any():
            raise InputError(
                f"{dataset.name}: a box of {entry.name!r} does not fit its {size[0]} × {size[1]} pixels"
            )
    return found


def as_written(labels: Labels) -> Dataset:
    """Without a search for the photos near a label file, since the run has its own."""
    return read_label_file(Path(labels)) if isinstance(labels, Path | str) else as_dataset(labels)


def in_shares(boxes: np.ndarray) -> np.ndarray:
    """Which of (K, 4) boxes seem to be shares of their photo, which may overshoot a little."""
    return (boxes.max(axis=1) < 1.5) & (boxes % 1).any(axis=1)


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
