"""A table of boxes, as tools and spreadsheets write it."""

import csv
import io
import math
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import clevercsv

from loclearn_lib.data.dataset import COLUMNS, Annotated, Dataset, Instance
from loclearn_lib.data.formats.common import beside, checked, made, read_text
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
}
_SNIFFED = 20_000  # characters
_FOOTERS = ("total", "totals", "grand total", "sum", "mean", "average")
_CORNERS, _SIZED = ("xmin", "ymin", "xmax", "ymax"), ("x", "y", "width", "height")


def read(path: Path) -> list[Annotated]:
    """The rows under the first header that names a photo and a box, with `,`, `;`, tab or `|`."""
    if path.read_bytes().startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise InputError(f"{path}: a workbook or an archive, not a table: save it as CSV")
    return parse(read_text(path), path)


def parse(text: str, path: Path) -> list[Annotated]:
    objects: dict[str, list[Instance]] = {}
    try:
        dialect = clevercsv.Sniffer().sniff(text[:_SNIFFED], delimiters=list(",;\t|"))
        separator = (dialect and dialect.delimiter) or ","
        rows = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
        if not (header := next((row for row in rows if _columns(row)), None)):
            raise ValueError("no header with the columns filename, xmin, ymin, xmax and ymax")
        for name, instance in _boxes(((rows.line_num, row) for row in rows), header):
            objects.setdefault(name, []).append(instance)
        if objects and all(max(i.box) <= 1 for found in objects.values() for i in found):
            raise ValueError("the boxes are shares of the photo, and must be in pixels")
    except (ValueError, csv.Error) as error:
        raise InputError(f"{path}: {error}") from None
    return [Annotated(beside(path, name), tuple(found), name) for name, found in objects.items()]


def write(path: Path, dataset: Dataset, columns: Sequence[str] = COLUMNS) -> None:
    boxes = dataset.table()
    # A spreadsheet would run `=a.jpg` as a formula. `./=a.jpg` is text, and the same file.
    boxes["filename"] = [re.sub(r"^(?=[=+\-@\s'])", "./", name) for name in boxes["filename"]]
    boxes["class"] = [re.sub(r"^(?=[=+\-@])", "'", label) for label in boxes["class"]]
    boxes.to_csv(made(path), columns=list(columns), index=False, lineterminator="\n")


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
    kept = {f: k for f, k in found.items() if f in wanted | {"folder", "label", "score", "rank"}}
    return kept if wanted <= found.keys() else {}


def _boxes(
    rows: Iterator[tuple[int, list[str]]], header: list[str]
) -> Iterator[tuple[str, Instance]]:
    columns, plain = _columns(header), _plain(header)
    for k in columns.values():
        if plain.count(plain[k]) > 1:
            raise ValueError(f"there are two columns called {header[k]!r}")
    fields = _CORNERS if "xmax" in columns else _SIZED
    for line, row in rows:
        cells = {field: row[k].strip() if k < len(row) else "" for field, k in columns.items()}
        if not any(cells[field] for field in fields) or _plain(row) == plain:
            continue  # an empty row, a note, a photo with no box, or the header once more
        if cells["name"].lower().rstrip(":") in _FOOTERS:
            continue
        if any(cell.strip() for cell in row[len(header) :]):
            raise ValueError(
                f"line {line}: more cells than the header has; quote names with commas"
            )
        if not cells["name"]:
            raise ValueError(f"line {line}: the photo's name is missing")
        a, b, c, d = (_number(cells[field], field, line) for field in fields)
        box = checked((a, b, c, d) if fields is _CORNERS else (a, b, a + c, b + d), f"line {line}")
        score, rank = (
            _number(cells[f], f, line) if cells.get(f) else None for f in ("score", "rank")
        )
        bare = cells.get("folder") and not re.search(r"[/\\]", cells["name"])
        name = f"{cells['folder']}/{cells['name']}" if bare else cells["name"]
        label = re.sub(r"^'(?=[=+\-@])", "", cells.get("label", "")).lower()
        yield name, Instance(label, "", box, score=score, rank=rank)


def _number(cell: str, field: str, line: int) -> float:
    if field != "score" and re.fullmatch(r"[1-9]\d?,\d{3}", cell):
        raise ValueError(f"line {line}: {field} is {cell!r}: is that comma a decimal point?")
    with suppress(ValueError):
        if math.isfinite(number := float(cell.replace(",", "."))):
            return number
    raise ValueError(f"line {line}: {field} is {cell!r}, not a number")
