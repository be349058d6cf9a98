"""A photo on disk: its identity, its size and its pixels."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageOps

from loclearn_lib.runtime.errors import InputError

WORKING_SIDE = 500  # PASCAL VOC's size, for which the published parameters were set


@dataclass(frozen=True)
class Photo:
    """A photo file. The cache knows it by its content, not by its name or place."""

    path: Path

    def __post_init__(self) -> None:
        object.__setattr__(self, "path", Path(self.path).absolute())

    def __fingerprint__(self) -> str:
        return self._header()[0]

    @property
    def id(self) -> str:
        """The file's name without its suffix: in a VOC folder, the VOC id."""
        return self.path.stem

    @property
    def size(self) -> tuple[int, int]:
        """(width, height) of the upright, full-size photo."""
        return self._header()[1]

    def pixels(self) -> np.ndarray:
        """The upright photo as (height, width, 3) RGB bytes, at most `WORKING_SIDE` on a side."""
        with _reading(self.path), Image.open(self.path) as image:
            upright = ImageOps.exif_transpose(image).convert("RGB")
        upright.thumbnail((WORKING_SIDE, WORKING_SIDE))
        return np.asarray(upright)

    def rng(self, *seeds: int) -> np.random.Generator:
        """Random numbers of this photo's own, the same in any set, order or process."""
        return np.random.default_rng([int(self.__fingerprint__()[:15], 16), *seeds])

    def _header(self) -> tuple[str, tuple[int, int]]:
        with _reading(self.path):
            status = self.path.stat()
            return _read_header(self.path, status.st_size, status.st_mtime_ns, status.st_ctime_ns)


@lru_cache(maxsize=1 << 16)
def _read_header(path: Path, *_version: int) -> tuple[str, tuple[int, int]]:
    with Image.open(path) as image:
        on_its_side = image.getexif().get(ExifTags.Base.Orientation) in (5, 6, 7, 8)
        size = (image.height, image.width) if on_its_side else image.size
    return hashlib.sha256(path.read_bytes()).hexdigest(), size


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, Image.DecompressionBombError) as error:
        raise InputError(f"{path}: not a readable photo ({error})") from None
