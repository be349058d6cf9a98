"""What `localize` and `label` check and set up before their long work."""

from collections.abc import Collection, Iterable, Mapping
from numbers import Integral
from os import PathLike
from os.path import realpath
from pathlib import Path

import joblib

from loclearn_lib.data.annotations import Annotated
from loclearn_lib.data.dataset import Dataset
from loclearn_lib.data.folders import find_photos
from loclearn_lib.data.photos import Photo
from loclearn_lib.export.output import check_output
from loclearn_lib.export.thumbnails import thumbnail
from loclearn_lib.runtime.cache import cache_dir
from loclearn_lib.runtime.errors import InputError, Note
from loclearn_lib.runtime.extras import use_device
from loclearn_lib.runtime.files import require_writable
from loclearn_lib.runtime.workers import parallel_map, use_workers

Paths = str | PathLike[str] | Iterable[str | PathLike[str]]
MOST_PHOTOS = 20_000
_MOST_DEFAULT_JOBS = 8  # each loads the models


def find_files(
    paths: Paths, negatives: Paths | None, note: Note
) -> tuple[dict[str, Path], dict[str, Path]]:
    apart = [Path(negatives)] if isinstance(negatives, str | PathLike) else []
    named = named_paths(paths, note, apart)
    others = {} if negatives is None else named_paths(negatives, note)
    if shared := set(map(realpath, named.values())) & set(map(realpath, others.values())):
        raise InputError(f"{min(shared)} is both among the photos and among the negatives")
    return named, others


def named_paths(paths: Paths, note: Note, leave_out: Collection[Path] = ()) -> dict[str, Path]:
    """A folder's photos by their names in it, or some files by their names as given."""
    if isinstance(paths, str | PathLike) and not Path(paths).is_file():
        named, others = find_photos(Path(paths), leave_out)
        if others:
            files = "file" if others == 1 else "files"
            note(f"Passed over {others:,} other {files} in {Path(paths).resolve().name}.")
    elif isinstance(paths, str | PathLike):
        named = {Path(paths).name: Path(paths)}
    else:
        named = {str(path): Path(path) for path in paths}
    if not 0 < len(named) <= MOST_PHOTOS:
        raise InputError(f"there are {len(named):,} photos, and a run takes 1 to {MOST_PHOTOS:,}")
    return named


def readable(named: Mapping[str, Path], note: Note) -> Dataset:
    """The photos that can be decoded. Each of the others is named, as is one with further pages."""
    checked = dict(zip(named, parallel_map(_check, named.items(), "reading photos"), strict=True))
    if not (usable := [name for name, (pages, _) in checked.items() if pages]):
        raise InputError(f"no photo can be used: {next(iter(checked.values()))[1]}")
    for name, (pages, fault) in checked.items():
        if fault:
            note(f"Skipped {fault}.")
        elif pages > 1:
            note(f"{name} has {pages} pages, and {pages - 1} after the first were left out.")
    return Dataset([Annotated(Photo(named[name]), (), name) for name in usable])


def _check(named: tuple[str, Path]) -> tuple[int, str]:
    """A photo's number of pages; or 0, and why it cannot be used."""
    name, photo = named[0], Photo(named[1])
    if name != name.encode(errors="replace").decode():
        return 0, f"{name!a}: its name is not valid UTF-8"
    try:
        if not photo.path.is_file():  # a pipe would be waited on for ever
            return 0, f"{name}: no such file"
        thumbnail(photo)
        return max(photo.pages, 1), ""
    except InputError as error:
        return 0, str(error).replace(str(photo.path), name)


def check_places(
    out: str | Path | None, formats: Collection[str], inputs: list[Path], with_model: bool = False
) -> None:
    require_writable(cache_dir(), "the cache", "; set LOCLEARN_CACHE")
    if out is not None:
        check_output(Path(out), formats, inputs, with_model)
    elif formats:
        raise InputError("label files need a folder: give `out`")


def check_options(min_score: float, label: str, jobs: int) -> None:
    if not 0 <= min_score <= 1:
        raise InputError(f"the least score must be from 0 to 1, not {min_score!r}")
    check_class(label)
    if not (isinstance(jobs, Integral) and 0 <= jobs <= 1024):
        raise InputError(f"jobs must be a whole number from 0 to 1024, not {jobs!r}")


def check_class(label: str) -> None:
    if not (label.strip() and label.isprintable()):
        raise InputError(f"the class needs a name of printable characters, not {label!r}")


def check_share(val: float) -> None:
    if not 0 <= val < 1:
        raise InputError(f"the share for validation must be at least 0 and below 1, not {val!r}")


def start_workers(jobs: int, scheduler: str, device: str | None) -> None:
    if device:
        use_device(device)
    use_workers(jobs or min(joblib.cpu_count(), _MOST_DEFAULT_JOBS), scheduler)
