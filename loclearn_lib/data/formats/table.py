"""A table of boxes, as tools and spreadsheets write it."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import clevercsv

from loclearn_lib.data.dataset import COLUMNS, Annotated, Dataset, Instance, class_name
from loclearn_lib.data.folders import MANIFEST, is_photo
from loclearn_lib.data.formats.common import (
    Oddities,
    beside,
    expecting,
    made,
    number,
    optional,
    read_json,
    read_text,
    stated_size,
)
from loclearn_lib.runtime.errors import InputError

# Headers in lower case and with letters and digits alone, the likeliest first.
_HEADERS = {
    "name": "filename file imagepath filepath path imagename image imageid img photo",
    "label": "class label classname labelname category categoryname name classid categoryid",
    "folder": "folder directory dir",
    "xmin": "xmin x1 left xtl",
    "ymin": "ymin y1 top ytl",
    "xmax": "xmax x2 right xbr",
    "ymax": "ymax y2 bottom ybr",
    "x": "bboxx boxx xmin left x",
    "y": "bboxy boxy ymin top y",
    "width": "bboxwidth boxwidth bboxw boxw w width",
    "height": "bboxheight boxheight bboxh boxh h height",
    "score": "score confidence conf",
    "rank": "rank",
    "source": "source",
    "photo_width": "imagewidth imgwidth imgw width",
    "photo_height": "imageheight imgheight imgh height",
}
_FORMULA = r"^(?=[=+\-@])"
_SNIFFED = 20_000  # characters
_FOOTERS = ("total", "totals", "grand total", "sum", "mean", "average")
_CORNERS, _SIZED = ("xmin", "ymin", "xmax", "ymax"), ("x", "y", "width", "height")


def read(path: Path, odd: Oddities) -> list[Annotated]:
    """The rows under the first header that names a photo and a box, with `,`, `;`, tab or `|`."""
    if path.read_bytes().startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise InputError(f"{path}: a workbook or an archive, not a table: save it as CSV")
    entries, manifest = parse(read_text(path), path, odd), path.parent / MANIFEST
    if path.name != "boxes.csv" or not manifest.is_file():
        return entries
    content = read_json(manifest)
    with expecting(manifest, "a record of loclearn's", "sizes by photo"):
        sizes = {name: stated_size(*size) for name, size in content.get("sizes", {}).items()}
    return [replace(entry, size=entry.size or sizes.get(entry.name)) for entry in entries]


def parse(text: str, path: Path, odd: Oddities) -> list[Annotated]:
    objects: dict[str, list[Instance]] = {}
    sizes = {}
    try:
        dialect = clevercsv.Sniffer().sniff(text[:_SNIFFED], delimiters=list(",;\t|"))
        separator = (dialect and dialect.delimiter) or ","
        rows = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
        if not (header := next((row for row in rows if _columns(row)), None)):
            raise ValueError("no header with the columns filename, xmin, ymin, xmax and ymax")
        for name, cells, line in _rows(((rows.line_num, row) for row in rows), header):
            found = objects.setdefault(name, [])
            if instance := _instance(cells, line, odd):
                found.append(instance)
                size = stated_size(cells.get("photo_width"), cells.get("photo_height"))
                x0, y0, x1, y1 = instance.box
                if size and abs(x1 - x0 - size[0]) + abs(y1 - y0 - size[1]) > 2:  # not the box's
                    sizes[name] = size
        if max((max(i.box) for found in objects.values() for i in found), default=2) <= 1:
            raise ValueError("the boxes are shares of the photo, and must be in pixels")
    except (ValueError, csv.Error, clevercsv.Error) as error:
        raise InputError(f"{path}: {error}") from None
    return [
        Annotated(beside(path, n), tuple(found), n, size=sizes.get(n))
        for n, found in objects.items()
    ]


def write(
    path: Path, dataset: Dataset, columns: Sequence[str] = COLUMNS, blanks: bool = True
) -> None:
    """With `blanks`, a photo that has no box gets a row with its name alone."""
    rows = [columns]
    for entry in dataset:
        name = _as_text(entry.name)
        found: list = [
            (
                name,
                *i.box,
                i.score,
                i.rank,
                *(re.sub(_FORMULA, "'", t) for t in (i.label, i.source)),
            )
            for i in entry.objects
        ]
        rows += found or [[name, *[""] * len(columns)]] * blanks
    _write_rows(path, [row[: len(columns)] for row in rows])


def write_splits(path: Path, dataset: Dataset) -> None:
    _write_rows(path, [("filename", "split"), *((_as_text(e.name), e.split) for e in dataset)])


def _as_text(name: str) -> str:
    """A spreadsheet would run `=a.jpg` as a formula. `./=a.jpg` is text, and the same file."""
    return re.sub(r"^(?=[=+\-@\s'])", "./", name)


def _write_rows(path: Path, rows: Sequence[Sequence]) -> None:
    # The writer quotes a carriage return only where its lines end with one.
    quoting: Any = (
        csv.QUOTE_NONNUMERIC if any("\r" in row[0] for row in rows) else csv.QUOTE_MINIMAL
    )
    with made(path).open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n", quoting=quoting)
        writer.writerows(rows)


def _plain(header: list[str]) -> list[str]:
    return [re.sub(r"\(.*\)|[^a-z0-9]", "", cell.lower()) for cell in header]


def _columns(header: list[str]) -> dict[str, int]:
    """Where each field is; empty if this row is not the header."""
    plain, found = _plain(header), {}
    for field, names in _HEADERS.items():
        if matches := [name for name in names.split() if name in plain]:
            found[field] = plain.index(matches[0])
    # Beside xmin and one other corner, a width is the photo's and not the box's.
    box = _CORNERS if found.keys() & {"xmax", "ymax"} else _SIZED
    wanted = {"name", *box}
    kept = {f: k for f, k in found.items() if f in wanted or f not in _CORNERS + _SIZED}
    return kept if wanted <= found.keys() else {}


def _rows(
    rows: Iterator[tuple[int, list[str]]], header: list[str]
) -> Iterator[tuple[str, dict[str, str], str]]:
    """Each photo's name, the cells by field, and the place."""
    columns, plain = _columns(header), _plain(header)
    for k in columns.values():
        if plain.count(plain[k]) > 1:
            raise ValueError(f"there are two columns called {header[k]!r}")
    fields = _CORNERS if "xmax" in columns else _SIZED
    for line, row in rows:
        cells = {field: row[k].strip() if k < len(row) else "" for field, k in columns.items()}
        if (
            not (any(cells[field] for field in fields) or is_photo(Path(cells["name"])))
            or _plain(row) == plain
        ):
            continue  # an empty row, a note, or the header once more
        if cells["name"].lower().rstrip(":") in _FOOTERS:
            continue
        if any(cell.strip() for cell in row[len(header) :]):
            raise ValueError(
                f"line {line}: more cells than the header has; quote names with commas"
            )
        if not cells["name"]:
            raise ValueError(f"line {line}: the photo's name is missing")
        bare = cells.get("folder") and not re.search(r"[/\\]", cells["name"])
        name = f"{cells['folder']}/{cells['name']}" if bare else cells["name"]
        yield name.removeprefix("./"), cells, f"line {line}"


def _instance(cells: dict[str, str], line: str, odd: Oddities) -> Instance | None:
    fields = _CORNERS if "xmax" in cells else _SIZED
    if not any(cells[field] for field in fields):
        return None  # a photo with no object
    for field in (f for f in fields if re.fullmatch(r"[1-9]\d?,\d{3}", cells[f])):
        raise ValueError(f"{line}: {field} is {cells[field]!r}: is that comma a decimal point?")
    a, b, c, d = (number(cells[field], f"{line}: {field}") for field in fields)
    box = odd.box((a, b, c, d) if fields is _CORNERS else (a, b, a + c, b + d))
    score, rank = (optional(cells.get(field), f"{line}: {field}") for field in ("score", "rank"))
    label, source = (
        class_name(re.sub(r"^'(?=[=+\-@])", "", cells.get(f, ""))) for f in ("label", "source")
    )
    return box and Instance(label, "", box, score=score, rank=rank, source=source)
