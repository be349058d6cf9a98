"""`localize()`, and `loclearn localize`."""

import sys
from collections.abc import Collection
from numbers import Integral
from os import PathLike
from pathlib import Path

import joblib
import numpy as np
import pandas as pd

from loclearn_lib.export.output import check_output, write_output
from loclearn_lib.localization.instances import Instances, distinct
from loclearn_lib.runtime.cache import cache_dir
from loclearn_lib.runtime.errors import InputError
from loclearn_lib.runtime.files import require_writable
from loclearn_lib.runtime.workers import use_workers
from loclearn_lib.tool.inputs import Paths, named_paths, read_pins, readable
from loclearn_lib.tool.methods import DEEP_HINT, choose, has_deep_extra, load_method

COLUMNS = ["filename", "xmin", "ymin", "xmax", "ymax", "score", "rank"]
_MOST_INSTANCES = 20
_LEAST_LATER_SCORE = 0.1  # below this, a photo's second box is nearly always the background
_MOST_DEFAULT_JOBS = 8  # each loads the model
_FEW_PHOTOS = 5


def localize(
    paths: Paths,
    *,
    features: str | None = None,
    model: str | None = None,
    parameters: str | Path | None = None,
    negatives: Paths | None = None,
    pin: str | Path | None = None,
    top: int = 1,
    min_score: float = 0.0,
    out: str | Path | None = None,
    formats: Collection[str] = (),
    label: str = "object",
    jobs: int = 0,
    scheduler: str = "",
) -> pd.DataFrame:
    """Find the object that some photos have in common. Notes and progress go to stderr.

    Parameters
    ----------
    paths : a folder, searched with its subfolders, or some photo files.
    features : "dino" or "classic"; by default the first where the `deep` extra is installed.
    model, parameters : another DINOv2, by name or folder; a file that `loclearn fit` wrote.
    negatives : photos without the object.
    pin : a label file with boxes to keep, which also say which object is meant.
    top, min_score : the most boxes in a photo, and the least score of a box.
    out, formats, label : a folder for `boxes.csv`, the gallery and label files, and the class's name.
    jobs, scheduler : as `use_workers` takes them, except that 0 jobs means at most eight.

    Returns
    -------
    A row for each box: filename, xmin, ymin, xmax, ymax, score and rank.
    """
    notes: list[str] = []

    def say(note: str) -> None:
        notes.append(note)
        print(note, file=sys.stderr)

    _check_options(top, min_score, label, jobs)
    features = choose(features, model)
    apart = [Path(negatives)] if isinstance(negatives, str | PathLike) else []
    named = named_paths(paths, say, apart)
    others = {} if negatives is None else named_paths(negatives, say)
    if shared := {p.resolve() for p in named.values()} & {p.resolve() for p in others.values()}:
        raise InputError(f"{min(shared)} is both among the photos and among the negatives")
    pins = {} if pin is None else read_pins(Path(pin), named, label)
    require_writable(cache_dir(), "the cache", "; set LOCLEARN_CACHE")
    if out is not None:
        check_output(Path(out), formats, [*named.values(), *others.values()])
    elif formats:
        raise InputError("label files need a folder: give `out`")
    use_workers(jobs or min(joblib.cpu_count(), _MOST_DEFAULT_JOBS), scheduler)
    method = load_method(features, model, parameters)

    better = "leave out --features" if has_deep_extra() else DEEP_HINT
    say(
        f"Using the {features} features."
        + f" For dino, which also finds small objects, {better}." * (features != "dino")
    )
    if caveat := getattr(method, "caveat", ""):
        say(caveat)
    photos = readable(named, say)
    without = list(readable(others, say).values()) if others else []
    if len(photos) < _FEW_PHOTOS:
        say("More photos of the same kind of thing give better boxes: twenty or more is best.")
    held = {n: pins[name][0] for n, name in enumerate(photos) if name in pins}
    found = method.predict(list(photos.values()), without, held, top)

    rows = [
        (name, *box.tolist(), round(float(score), 4), rank)
        for name, own in zip(photos, found, strict=True)
        for rank, (box, score) in enumerate(
            _scored(own, method.calibration, pins.get(name)), start=1
        )
        if rank <= max(top, len(pins.get(name, ())))
        and round(score, 4) >= max(min_score, _LEAST_LATER_SCORE * (rank > 1))
    ]
    boxes = pd.DataFrame(rows, columns=COLUMNS)
    if left_out := len(photos) - boxes["filename"].nunique():
        say(f"No box scores {min_score:g} or more in {left_out:,} of the photos.")
    if out is not None:
        write_output(Path(out), photos, boxes, formats=formats, label=label, notes=notes)
    return boxes


def _scored(
    found: Instances, calibration: np.ndarray, pinned: np.ndarray | None
) -> list[tuple[np.ndarray, float]]:
    scored = list(zip(found.boxes, found.chances(calibration), strict=True))
    if pinned is None:
        return scored
    return [(box, 1.0) for box in pinned] + [s for s in scored if distinct(s[0][None], pinned)[0]]


def _check_options(top: int, min_score: float, label: str, jobs: int) -> None:
    if not (isinstance(top, Integral) and 1 <= top <= _MOST_INSTANCES):
        raise InputError(f"top must be a whole number from 1 to {_MOST_INSTANCES}, not {top!r}")
    if not 0 <= min_score <= 1:
        raise InputError(f"the least score must be from 0 to 1, not {min_score!r}")
    if not (label.strip() and label.isprintable()):
        raise InputError(f"the class needs a name of printable characters, not {label!r}")
    if not (isinstance(jobs, Integral) and 0 <= jobs <= 1024):
        raise InputError(f"jobs must be a whole number from 0 to 1024, not {jobs!r}")
