"""Photos with their objects: what every reader gives, and every writer, score and drawing takes."""

import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from loclearn_lib.data.photos import Photo
from loclearn_lib.runtime.errors import InputError
from loclearn_lib.runtime.summary import summarised

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Corners = tuple[float, float, float, float]
Polygons = tuple[tuple[float, ...], ...]  # the pieces of a mask, each as x, y, x, y, …
CORNERS = ["xmin", "ymin", "xmax", "ymax"]
COLUMNS = ["filename", *CORNERS, "score", "rank", "class", "source"]
UNNAMED = "object"  # the class that a format which needs one is given
SHARES = (1, 1)  # the size of a photo whose boxes are shares of it


def class_name(text: object) -> str:
    """One spelling for a class: in lower case, on one line, with composed accents."""
    return " ".join(unicodedata.normalize("NFC", str(text)).lower().split())


@dataclass(frozen=True)
class Instance:
    """One object, true or predicted. Readers give `label` and `pose` in lower case.

    Parameters
    ----------
    label, pose : its class and its viewpoint; either may be empty.
    box : `(xmin, ymin, xmax, ymax)` in pixels, from zero and half-open.
    difficult, truncated : as in PASCAL VOC.
    crowd : as in COCO: a region of many objects, and none itself.
    score, rank : of a prediction; rank 1 is a photo's best.
    source : of a prediction: "model", or "user" for a pin.
    mask : the outline of each of its pieces, as x, y, x, y, … in pixels; or empty.

    Examples
    --------
    >>> from loclearn_lib.data import Instance
    >>> Instance("bee", "", (10, 20, 50, 60), score=0.9).box
    (10, 20, 50, 60)
    """

    label: str
    pose: str
    box: Corners
    difficult: bool = False
    truncated: bool = False
    crowd: bool = False
    score: float | None = None
    rank: float | None = None
    source: str = ""
    mask: Polygons = field(default=(), repr=False)


@summarised
@dataclass(frozen=True)
class Annotated:
    """A photo and its objects.

    Parameters
    ----------
    photo, instances : a `Photo`, and a tuple of `Instance`.
    name : in tables and label files; the file's own by default.
    alias : a second guess at the photo that a label file means.
    size : the (width, height) that the boxes are for, where a label file tells it.
    split : "train" or "val", in a training set that has both.

    Examples
    --------
    >>> from loclearn_lib.data import Annotated, Instance, Photo
    >>> Annotated(Photo("a.jpg"), (Instance("bee", "", (10, 20, 50, 60)),)).boxes()
    array([[10, 20, 50, 60]])
    """

    photo: Photo
    instances: tuple[Instance, ...]
    name: str = ""
    alias: str = ""
    size: tuple[int, int] | None = field(default=None, compare=False)
    split: str = ""

    def __post_init__(self) -> None:
        object.__setattr__(self, "name", self.name or self.photo.path.name)

    @property
    def objects(self) -> list[Instance]:
        """The instances that are not crowds."""
        return [i for i in self.instances if not i.crowd]

    def boxes(self, label: str | None = None) -> np.ndarray:
        """The (K, 4) boxes of one class, or of all."""
        kept = [i.box for i in self.objects if label in (None, i.label)]
        return np.array(kept).reshape(-1, 4)


@dataclass(frozen=True, repr=False)
class Dataset(Sequence[Annotated]):
    """A sequence of photos with their objects.

    Parameters
    ----------
    entries : an `Annotated` for each photo.
    name : in messages: the file that it was read from.

    Examples
    --------
    >>> from loclearn_lib.data import Annotated, Dataset, Instance, Photo, read_dataset
    >>> bee = Annotated(Photo("a.jpg"), (Instance("bee", "", (10, 20, 50, 60)),))
    >>> Dataset([bee]).save("bees.csv")
    >>> read_dataset("bees.csv")
    Dataset(1 photos, 1 boxes: bee 1)
    """

    entries: Sequence[Annotated]
    name: str = "the dataset"

    def __len__(self) -> int:
        return len(self.entries)

    def __iter__(self) -> Iterator[Annotated]:
        return iter(self.entries)

    def __getitem__(self, key: Any) -> Any:
        found = self.entries[key]
        return Dataset(found, self.name) if isinstance(key, slice) else found

    def __repr__(self) -> str:
        counts = Counter(i.label for entry in self for i in entry.instances)
        classes = ", ".join(f"{label} {n:,}" for label, n in counts.most_common(5) if label)
        boxes = f"{counts.total():,} boxes{f': {classes}' if classes else ''}{', …' * (len(counts) > 5)}"
        return f"{type(self).__name__}({len(self):,} photos, {boxes})"

    @property
    def photos(self) -> list[Photo]:
        return [entry.photo for entry in self]

    @property
    def classes(self) -> list[str]:
        return sorted({i.label for entry in self for i in entry.instances} - {""})

    def of_class(self, label: str | None = None) -> Self:
        """All photos, with the objects of one class in any letter case.

        None stands for the only class that there is. Where no object has a class, all are kept.
        """
        classes = sorted(set(map(class_name, self.classes)))
        if not classes or (label is None and len(classes) == 1):
            return self
        if label is None:
            raise InputError(
                f"{self.name} has several classes: name one of {', '.join(classes)} with --class"
                " (in Python, with of_class)"
            )
        if (wanted := class_name(label)) not in classes:
            raise InputError(
                f"{self.name} has no box of the class {label!r}, only of {', '.join(classes)}"
            )
        entries = [
            replace(e, instances=tuple(i for i in e.instances if class_name(i.label) == wanted))
            for e in self
        ]
        return replace(self, entries=entries)

    def with_class(self, label: str) -> Self:
        """The same, with every object of the class `label`."""
        entries = [
            replace(e, instances=tuple(replace(i, label=label) for i in e.instances)) for e in self
        ]
        return replace(self, entries=entries)

    def table(self) -> pd.DataFrame:
        """A row for each box, with the columns of `boxes.csv`."""
        rows = [
            (e.name, *i.box, i.score, i.rank, i.label, i.source) for e in self for i in e.objects
        ]
        return pd.DataFrame(rows, columns=COLUMNS)

    def plot(self, count: int = 8) -> "Figure":
        """The first `count` photos with their boxes."""
        from loclearn_lib.data.gallery import Panel, contact_sheet  # Matplotlib is slow to import

        return contact_sheet([Panel(e.photo, {"boxes": e.boxes()}, e.name) for e in self[:count]])

    def save(self, path: Path | str, format: str | None = None) -> None:
        """Write "coco" or "csv" to a file, by default as its suffix says; or "voc" or "yolo" to a folder."""
        from loclearn_lib.data.formats import writer

        write = writer(format or ("coco" if Path(path).suffix.lower() == ".json" else "csv"))
        if format in ("voc", "yolo") and any(
            Path(path).rglob("*.xml" if format == "voc" else "*.txt")
        ):
            raise InputError(
                f"{path} holds labels, which would mix with these: name another folder"
            )
        write(Path(path), self)
