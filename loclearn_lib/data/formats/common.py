"""What the formats' readers and writers share."""

import json
import math
import re
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath
from typing import Any

import chardet
import numpy as np

from loclearn_lib.data.dataset import Corners, Dataset
from loclearn_lib.data.folders import is_photo
from loclearn_lib.data.photos import Photo
from loclearn_lib.runtime.errors import InputError

# A few names cannot tell these from Windows-1252, where a wrong guess would turn niño into nińo.
_LIKE_WESTERN = ("cp1250", "cp1254", "cp1257", "cp1258", "big5", "cp874", "tis-620")
MOST_NESTING = 100
_BLANKS = ("", "none", "null", "nan", "na", "n/a")
_LARGEST = 1e12  # far beyond any photo, and safe to multiply


class Oddities(Counter[str]):
    """What was unusual in some labels, counted by kind."""

    def box(self, corners: Sequence[float], pixel: int = 0) -> Corners | None:
        """The corners in order, or None for an empty box. `pixel` is 1 where they count from one."""
        if len(corners) == 4 and not any(map(math.isnan, corners)):
            (x0, x1), (y0, y1) = sorted(corners[::2]), sorted(corners[1::2])
            swapped = (x0, y0) != tuple(corners[:2])
            if pixel:  # some tools still write a 0 at the border
                x0, y0 = max(x0 - pixel, 0), max(y0 - pixel, 0)
            if (x1 - x0) * (y1 - y0) > 0 and x0 < x1:
                self["boxes with swapped corners, put in order"] += swapped
                return x0, y0, x1, y1
        self["empty boxes, passed over"] += 1
        return None

    def bounds(self, points: Sequence[float]) -> Sequence[float]:
        """The corners around a polygon's x1, y1, x2, y2 and so on."""
        if len(points) < 4 or any(map(math.isnan, points)):
            return ()
        self["polygons and other shapes, read as their bounds"] += 1
        return min(points[::2]), min(points[1::2]), max(points[::2]), max(points[1::2])


@contextmanager
def noting(path: Path) -> Iterator[Oddities]:
    """Oddities to count, which become one note on stderr."""
    yield (odd := Oddities())
    if counts := "; ".join(f"{kind}: {count:,}" for kind, count in (+odd).items()):
        print(f"{path}: {counts}.", file=sys.stderr)


def number(value: object, what: str) -> float:
    """With a decimal point or comma. What is blank or null gives NaN."""
    if (text := str(value).strip().lower()) in _BLANKS:
        return math.nan
    with suppress(ValueError):
        if abs(found := float(text.replace(",", "."))) < _LARGEST:
            return found
    raise ValueError(f"{what} is {value!r:.40}, not a number")


def optional(value: object, what: str) -> float | None:
    return None if math.isnan(found := number(value, what)) else found


def stated_size(width: object, height: object) -> tuple[int, int] | None:
    """None for the zeros and blanks of a tool that did not open the photo."""
    with suppress(ValueError):
        size = round(number(width, "")), round(number(height, ""))
        return size if min(size) > 0 and max(size) > 1 else None
    return None


def read_text(path: Path) -> str:
    content = path.read_bytes()
    guess = chardet.detect(
        content,
        encoding_era=chardet.EncodingEra.MODERN_WEB,
        exclude_encodings=_LIKE_WESTERN,
        max_bytes=len(content) + 1,
    )
    return content.decode(guess["encoding"] or "utf-8", errors="replace")


def read_json(path: Path) -> Any:
    text = read_text(path)
    brackets = re.sub(r'"(?:[^"\\]++|\\.)*+"?|[^][{}"]++', "", text).encode()
    steps = np.where(np.isin(np.frombuffer(brackets, np.uint8), list(b"[{")), 1, -1)
    if steps.cumsum().max(initial=0) > MOST_NESTING:
        raise InputError(f"{path}: JSON nested deeper than the limit of {MOST_NESTING} levels")
    try:
        return json.loads(text)
    except ValueError as error:
        raise InputError(f"{path}: malformed JSON: {error}") from None


@contextmanager
def expecting(path: Path, kind: str, shape: str) -> Iterator[None]:
    """Blame the file for JSON or YAML that is not shaped as its format has it."""
    try:
        yield
    except KeyError as error:
        raise InputError(f"{path}: malformed {kind}: {error} is missing") from None
    except ValueError as error:
        raise InputError(f"{path}: malformed {kind}: {error}") from None
    except (TypeError, AttributeError, IndexError, OverflowError):
        raise InputError(f"{path}: not {kind}, with {shape}") from None


def beside(labels: Path, name: str) -> Photo:
    """Where a photo lies if it is beside its label file. `read_dataset` finds where it is."""
    return Photo(labels.parent / name)


def home_of(labels: Sequence[Path], files: Sequence[Path], root: Path) -> Path:
    """The one subfolder that holds all `labels` apart from the photos among `files`, or else `root`."""
    tops = {file.relative_to(root).parts[0] for file in labels}
    photos = {
        part
        for f in files
        if is_photo(f) and f.is_relative_to(root)
        for part in f.relative_to(root).parts
    }
    apart = len(tops) == 1 and (tops == {"Annotations"} or (photos and not tops & photos))
    return root / min(tops) if apart and (root / min(tops)).is_dir() else root


def made(path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def label_stems(dataset: Dataset) -> dict[str, str]:
    """Each name less its suffix; with it where two would be the same, even but for letter case."""
    # A name may be a path as a caller gave it, and must not lead out of the output folder.
    inside = {
        n: PurePosixPath(*(p for p in Path(n).parts if p not in (Path(n).anchor, "..")))
        for n in (entry.name for entry in dataset)
    }
    short = {name: str(path.with_suffix("")) for name, path in inside.items()}
    uses, stems = Counter(stem.casefold() for stem in short.values()), {}
    taken = set(uses)
    for name, stem in short.items():
        if uses[stem.casefold()] > 1:
            stem = str(inside[name])
            while stem.casefold() in taken:
                stem += "_"
            taken.add(stem.casefold())
        stems[name] = stem
    return stems


def class_numbers(dataset: Dataset) -> dict[str, int]:
    """From zero, by name. The class of objects that have none is the empty name."""
    labels = sorted({i.label for entry in dataset for i in entry.instances}) or [""]
    return {label: number for number, label in enumerate(labels)}
