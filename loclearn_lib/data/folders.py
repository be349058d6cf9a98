"""Folders of photos as people have them."""

import os
from collections.abc import Collection
from pathlib import Path

from loclearn_lib.runtime.errors import InputError

PHOTO_SUFFIXES = {
    ".bmp", ".heic", ".heif", ".jfif", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp",
}  # fmt: skip
MANIFEST = "loclearn.json"  # marks a folder that `loclearn localize` wrote to
_OUTPUT_WITH_PHOTOS = ("thumbnails", "yolo")


def find_photos(folder: Path, leave_out: Collection[Path] = ()) -> tuple[dict[str, Path], int]:
    """The photos under a folder by their relative names, and the number of other files.

    Hidden files and folders, those in `leave_out` and the output of an earlier run are not entered.
    """
    if not folder.is_dir():
        raise InputError(f"{folder}: {'not a' if folder.exists() else 'no such'} folder")
    photos, others, seen = {}, 0, {path.resolve() for path in leave_out}

    def refuse(error: OSError) -> None:
        raise InputError(f"{error.filename}: cannot read this folder: {error.strerror}")

    for place, folders, files in os.walk(folder, onerror=refuse, followlinks=True):
        here = Path(place)
        seen.add(here.resolve())
        folders[:] = [
            name
            for name in sorted(folders)
            if not name.startswith(".")
            and not (MANIFEST in files and name in _OUTPUT_WITH_PHOTOS)
            and (here / name).resolve() not in seen
        ]
        real = {(here / name).resolve() for name in folders if not (here / name).is_symlink()}
        folders[:] = [
            n for n in folders if not ((here / n).is_symlink() and (here / n).resolve() in real)
        ]
        for path in (here / name for name in files):
            if path.suffix.lower() in PHOTO_SUFFIXES and not path.name.startswith("."):
                photos[path.relative_to(folder).as_posix()] = path
            else:
                others += 1
    if not photos:
        raise InputError(f"{folder}: no photos (JPEG, PNG, WebP, TIFF, HEIC or BMP) in this folder")
    return dict(sorted(photos.items())), others
