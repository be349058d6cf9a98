"""What `localize` and `label` check and set up before their long work."""

from collections.abc import Collection
from numbers import Integral
from os import PathLike
from os.path import realpath
from pathlib import Path

import joblib

from loclearn_lib.data.inputs import Note, Paths, named_paths
from loclearn_lib.export.output import check_output
from loclearn_lib.runtime.cache import cache_dir
from loclearn_lib.runtime.devices import use_device
from loclearn_lib.runtime.errors import InputError
from loclearn_lib.runtime.files import require_writable
from loclearn_lib.runtime.workers import use_workers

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
