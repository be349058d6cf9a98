"""The output folder. A run replaces what an earlier run wrote there, and never what a person did."""

import json
from collections.abc import Collection, Iterable, Sequence
from os.path import realpath
from pathlib import Path

from loclearn_lib.data.dataset import COLUMNS, Dataset
from loclearn_lib.data.folders import MANIFEST, PHOTO_SUFFIXES
from loclearn_lib.data.formats import WRITERS, table
from loclearn_lib.data.formats.common import read_json
from loclearn_lib.export.datumaro import write_datumaro
from loclearn_lib.export.gallery import write_gallery
from loclearn_lib.localization.localizer import Localizer
from loclearn_lib.runtime.errors import InputError
from loclearn_lib.runtime.files import digest_of, require_writable, staging, uninterrupted

FORMAT = 1
LOCALIZE_COLUMNS = COLUMNS[:7]
ENTRIES = {"coco": "coco.json", "voc": "voc", "yolo": "yolo"}
_ALWAYS = ("boxes.csv", "index.html", "thumbnails")
_DATUMARO, _MODEL, _SPLIT = "datumaro", "model.npz", "split.csv"


def check_output(
    out: Path | str,
    formats: Collection[str] = (),
    inputs: Iterable[Path] = (),
    with_model: bool = False,
) -> list[str]:
    """Refuse a folder that a run could not write to, or not without loss.

    Parameters
    ----------
    out : the folder, which is made if need be.
    formats : any of "coco", "voc" and "yolo".
    inputs : files that the run reads, and so must not replace.
    with_model : whether the run is one of `label`, which may also write `model.npz` and `split.csv`.

    Returns
    -------
    The names of what an earlier run wrote there, and nobody has changed.

    Examples
    --------
    >>> from loclearn_lib.export import check_output
    >>> check_output("new-folder", ["coco"])
    []
    """
    out = Path(out)
    for name in set(formats) - set(ENTRIES):
        raise InputError(f"unknown format {name!r}: choose from {', '.join(ENTRIES)}")
    require_writable(out, "the boxes")
    written = _manifest(out / MANIFEST)
    every = [*_ALWAYS, *ENTRIES.values(), _DATUMARO, _MODEL, _SPLIT]
    present = [entry for entry in every if (out / entry).exists()]
    ours = [entry for entry in present if written.get(entry) == _state(out / entry)]
    twins = [_DATUMARO] if {"coco", "voc"} & set(formats) else []
    for entry in (
        *_ALWAYS,
        *(ENTRIES[name] for name in formats),
        *twins,
        *[_MODEL, _SPLIT] * with_model,
    ):
        if entry in present and entry not in ours:
            whose = "was changed since the last run" if entry in written else "is not from loclearn"
            raise InputError(
                f"{out / entry} {whose} and would be lost: move it, or name another --out"
            )
    replaced = {Path(realpath(out / entry)) for entry in ours}
    for path in inputs:
        if replaced & set(Path(realpath(path)).parents):
            raise InputError(
                f"{path} is part of the output that this run replaces: name another --out"
            )
    return ours


def write_result(
    out: Path | str,
    result: Dataset,
    formats: Collection[str] = (),
    notes: Sequence[str] = (),
    model: Localizer | None = None,
) -> None:
    """Write `boxes.csv`, the gallery and the label files; aside first, and then by a row of renames.

    Parameters
    ----------
    out : the folder. If another run is writing to it, this one waits.
    result : a `Result`, or any `Dataset`.
    formats : any of "coco", "voc" and "yolo".
    notes : sentences for the top of the gallery.
    model : the one that found every instance, to save as `model.npz`.

    Returns
    -------
    Nothing.

    Examples
    --------
    >>> from loclearn_lib import read_dataset
    >>> from loclearn_lib.data.demo.folder import demo_folder
    >>> from loclearn_lib.export import write_result
    >>> write_result("three-scenes", read_dataset(demo_folder())[:3], ["yolo"])
    >>> len(read_dataset("three-scenes/yolo"))
    3
    """
    out, inputs = Path(out), [photo.path for photo in result.photos]
    wide = model is not None or any(i.source == "user" for e in result for i in e.instances)
    splits = [entry.split for entry in result]
    with staging(out, "the boxes") as old:
        earlier = check_output(out, formats, inputs, with_model=model is not None or any(splits))
        new = old / "new"
        table.write(new / "boxes.csv", result, COLUMNS if wide else LOCALIZE_COLUMNS, blanks=False)
        write_gallery(new, result, notes)
        if model is not None:
            model.save(new / _MODEL)
        if any(splits):
            table.write_splits(new / _SPLIT, result)
        for kind in formats:
            WRITERS[kind](new / ENTRIES[kind], result)
        write_datumaro(new / _DATUMARO, result, formats)
        entries = {path.name: _state(path) for path in sorted(new.iterdir())}
        sizes = {
            entry.name: entry.photo.size for entry in result
        }  # a table has none, for `evaluate`
        (new / MANIFEST).write_text(
            json.dumps({"format": FORMAT, "entries": entries, "sizes": sizes})
        )
        with uninterrupted():
            for entry in earlier:
                (out / entry).replace(old / entry)
            for entry in (MANIFEST, *entries):
                (new / entry).replace(out / entry)


def _manifest(path: Path) -> dict[str, str]:
    if not path.exists():
        return {}
    try:
        content = read_json(path)
        version, entries = int(content["format"]), dict(content["entries"])
    except (ValueError, LookupError, TypeError, OverflowError):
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
        if file.is_file() and not _is_disposable(file.relative_to(entry))
        for part in (
            bytes(file.relative_to(entry)),
            b"%d" % file.stat().st_size
            if file.suffix.lower() in PHOTO_SUFFIXES
            else file.read_bytes(),
        )
    )


def _is_disposable(file: Path) -> bool:
    """What a trainer caches, or a file manager or a NAS adds."""
    cached = file.suffix == ".cache" or (file.suffix == ".npy" and file.parts[0] == "images")
    return cached or "@eaDir" in file.parts or file.name in ("Thumbs.db", "desktop.ini")
