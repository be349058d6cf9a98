"""Which photo a stored record is of. Its content decides, so a record follows a photo that moves."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import TypeVar

from loclearn_lib.data.photos import Photo

T = TypeVar("T")
Stamp = tuple[str, int]  # a file's SHA-256, and the time of its last change


def stamp(path: Path) -> Stamp:
    return Photo(path).digest, path.stat().st_mtime_ns


def is_unchanged(path: Path, then: Stamp) -> bool:
    return path.is_file() and (
        path.stat().st_mtime_ns == then[1] or then[0] in ("", stamp(path)[0])
    )


def key(digest: str, name: str) -> str:
    """The name only tells copies of one photo apart. An empty digest is one that was never known."""
    return f"{digest} {name}"


def followed(records: Mapping[str, T], stamps: Mapping[str, Stamp]) -> dict[str, T]:
    """With new keys for the records whose photo now has another name. None is dropped."""
    keys = {name: key(digest, name) for name, (digest, _) in stamps.items()}
    free: dict[str, list[str]] = {}  # by digest, the photos that have no record
    for name, (digest, _) in stamps.items():
        if keys[name] not in records:
            free.setdefault(digest, []).append(name)
    moved = {}
    for old, record in records.items():
        digest, _, name = old.partition(" ")
        digest = digest or (stamps[name][0] if name in stamps else "")
        if keys.get(name) == old or not (names := free.get(digest)):
            moved[old] = record
        else:
            names.sort(key=lambda new: Path(new).name != Path(name).name)
            moved[keys[names.pop(0)]] = record
    return moved


def relative(path: Path, out: Path) -> Path:
    """As seen from an output folder, which can then move with its photos and shows nobody's home."""
    path, out = (Path(os.path.abspath(x)) for x in (path, out))  # noqa: PTH100, since links stay
    if path.drive != out.drive:
        return path
    common = Path(os.path.commonpath([path, out]))
    return Path(os.path.relpath(common.resolve() / path.relative_to(common), out.resolve()))


def absolute(path: Path, out: Path) -> Path:
    return Path(os.path.normpath(out.resolve() / path))
