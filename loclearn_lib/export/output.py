"""The output folder. A run replaces what an earlier run wrote there, and never what a person did."""

import json
import tempfile
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

from loclearn_lib.data.dataset import COLUMNS, Dataset
from loclearn_lib.data.folders import MANIFEST, PHOTO_SUFFIXES
from loclearn_lib.data.formats import WRITERS, table
from loclearn_lib.export.gallery import write_gallery
from loclearn_lib.runtime.errors import InputError
from loclearn_lib.runtime.files import digest_of, require_writable, uninterrupted

FORMAT = 1
LOCALIZE_COLUMNS = COLUMNS[:7]
ENTRIES = {"coco": "coco.json", "voc": "voc", "yolo": "yolo"}
_ALWAYS = ("boxes.csv", "index.html", "thumbnails")


def check_output(
    out: Path, formats: Collection[str] = (), inputs: Iterable[Path] = ()
) -> list[str]:
    """Refuse a folder that a run could not write to, or not without loss. Returns what is ours in it."""
    for name in set(formats) - set(ENTRIES):
        raise InputError(f"unknown format {name!r}: choose from {', '.join(ENTRIES)}")
    require_writable(out, "the boxes")
    written = _manifest(out / MANIFEST)
    every = [*_ALWAYS, *ENTRIES.values()]
    present = [entry for entry in every if (out / entry).exists()]
    ours = [entry for entry in present if written.get(entry) == _state(out / entry)]
    for entry in (*_ALWAYS, *(ENTRIES[name] for name in formats)):
        if entry in present and entry not in ours:
            whose = "was changed since the last run" if entry in written else "is not from loclearn"
            raise InputError(
                f"{out / entry} {whose} and would be lost: move it, or name another --out"
            )
    replaced = {(out / entry).resolve() for entry in ours}
    for path in inputs:
        if replaced & set(path.resolve().parents):
            raise InputError(
                f"{path} is part of the output that this run replaces: name another --out"
            )
    return ours


def write_result(
    out: Path, result: Dataset, formats: Collection[str] = (), notes: Sequence[str] = ()
) -> None:
    """Write `boxes.csv`, the gallery and the label files; aside first, and then by a row of renames."""
    earlier = check_output(out, formats, [photo.path for photo in result.photos])
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=out) as name:
        new, old = Path(name, "new"), Path(name)
        new.mkdir()
        table.write(new / "boxes.csv", result, LOCALIZE_COLUMNS)
        write_gallery(new, result, notes)
        for kind in formats:
            WRITERS[kind](new / ENTRIES[kind], result)
        entries = {path.name: _state(path) for path in sorted(new.iterdir())}
        (new / MANIFEST).write_text(json.dumps({"format": FORMAT, "entries": entries}, indent=2))
        with uninterrupted():
            for entry in earlier:
                (out / entry).replace(old / entry)
            for entry in (MANIFEST, *entries):
                (new / entry).replace(out / entry)


def _manifest(path: Path) -> dict[str, str]:
    if not path.exists():
        return {}
    try:
        content = json.loads(path.read_bytes())
        version, entries = int(content["format"]), dict(content["entries"])
    except (ValueError, LookupError, TypeError):
        raise InputError(f"{path} is not a record of loclearn's: name another --out") from None
    if version > FORMAT:
        raise InputError(f"{path} is from a newer loclearn: upgrade, or name another --out")
    return entries


def _state(entry: Path) -> str:
    """A digest of a file, or of a folder's files. Of a photo its size is enough, and far quicker."""
    files = [entry] if entry.is_file() else sorted(entry.rglob("[!.]*"))
    return digest_of(
        part
        for file in files
        if file.is_file()
        for part in (
            bytes(file.relative_to(entry)),
            b"%d" % file.stat().st_size
            if file.suffix.lower() in PHOTO_SUFFIXES
            else file.read_bytes(),
        )
    )
