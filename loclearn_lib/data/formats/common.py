"""What the formats' readers and writers share."""

import math
from collections import Counter
from pathlib import Path, PurePosixPath

import chardet

from loclearn_lib.data.dataset import Corners, Dataset
from loclearn_lib.data.photos import Photo


def read_text(path: Path) -> str:
    content = path.read_bytes()
    guess = chardet.detect(
        content, encoding_era=chardet.EncodingEra.MODERN_WEB, max_bytes=len(content) + 1
    )
    return content.decode(guess["encoding"] or "utf-8", errors="replace")


def checked(box: Corners, place: str) -> Corners:
    if not (all(map(math.isfinite, box)) and box[0] < box[2] and box[1] < box[3]):
        corners = ", ".join(f"{corner:g}" for corner in box)
        raise ValueError(f"{place}: the box ({corners}) does not end after it starts")
    return box


def beside(labels: Path, name: str) -> Photo:
    """Where a photo lies if it is beside its label file. `read_dataset` finds where it is."""
    return Photo(labels.parent / name)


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
