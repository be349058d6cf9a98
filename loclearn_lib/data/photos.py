"""A photo on disk: its identity, its size and its pixels."""

import hashlib
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np
import pi_heif
from PIL import ExifTags, Image

from loclearn_lib.runtime.errors import InputError

WORKING_SIDE = 500  # PASCAL VOC's size, for which the published parameters were set
MOST_PIXELS = 80_000_000  # below the size at which Pillow warns
_LEAST_SIDE = 32  # a thinner photo is stretched, which boxes relative to it do not notice
# Not `exif_transpose`, which also rewrites the EXIF and fails on the odd tags of some cameras.
_TURNS = dict(zip(range(2, 9), map(Image.Transpose, (0, 3, 1, 5, 4, 6, 2)), strict=True))

pi_heif.register_heif_opener()


@dataclass(frozen=True)
class Photo:
    """A photo file. The cache knows it by its content, not by its name or place."""

    path: Path

    def __post_init__(self) -> None:
        object.__setattr__(self, "path", Path(self.path).absolute())

    def __fingerprint__(self) -> str:
        return self._header()[0]

    def __repr__(self) -> str:
        return f"Photo({self.path.name!r})"

    @property
    def id(self) -> str:
        """The file's name without its suffix: in a VOC folder, the VOC id."""
        return self.path.stem

    @property
    def size(self) -> tuple[int, int]:
        """(width, height) of the upright, full-size photo."""
        return self._header()[1]

    def pixels(self, side: int = WORKING_SIDE) -> np.ndarray:
        """The upright photo as (height, width, 3) RGB bytes, with at most `side` along either edge."""
        shrink = min(1.0, side / max(self.size))
        width, height = (max(round(edge * shrink), _LEAST_SIDE) for edge in self.size)
        # Given a path, Pillow maps an uncompressed TIFF into memory, and garbles one that is turned.
        with _reading(self.path), self.path.open("rb") as file, Image.open(file) as image:
            image.draft(None, (side, side))  # a large JPEG is decoded at a fraction of its size
            turn = _TURNS.get(_orientation(image))
            upright = _rgb(image if turn is None else image.transpose(turn))
        return np.asarray(upright.resize((width, height), reducing_gap=2))

    def rng(self, *seeds: int) -> np.random.Generator:
        """Random numbers of this photo's own, the same in any set, order or process."""
        return np.random.default_rng([int(self.__fingerprint__()[:15], 16), *seeds])

    def _header(self) -> tuple[str, tuple[int, int]]:
        with _reading(self.path):
            status = self.path.stat()
            return _read_header(self.path, status.st_size, status.st_mtime_ns, status.st_ctime_ns)


Photos = Sequence[Photo | Path | str]


def as_photos(photos: Photos) -> list[Photo]:
    """Estimators take paths too."""
    return [photo if isinstance(photo, Photo) else Photo(Path(photo)) for photo in photos]


def _orientation(image: Image.Image) -> int:
    """EXIF's number for it. Pillow turns a TIFF upright by itself."""
    return 1 if image.format == "TIFF" else image.getexif().get(ExifTags.Base.Orientation, 1)


def _rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith(("I", "F")):  # Pillow would clip these at 255, not scale them
        levels = np.nan_to_num(np.asarray(image, np.float32)).clip(0)
        image = Image.fromarray((255 * levels / (levels.max() or 1)).round().astype(np.uint8))
    if image.has_transparency_data:
        paper = Image.new("RGBA", image.size, "white")
        image = Image.alpha_composite(paper, image.convert("RGBA"))
    return image.convert("RGB")


@lru_cache(maxsize=1 << 16)
def _read_header(path: Path, *_version: int) -> tuple[str, tuple[int, int]]:
    with warnings.catch_warnings(action="ignore"), Image.open(path) as image:
        if image.width * image.height > MOST_PIXELS:
            raise Image.DecompressionBombError
        on_its_side = _orientation(image) in (5, 6, 7, 8)
        size = (image.height, image.width) if on_its_side else image.size
    return hashlib.sha256(path.read_bytes()).hexdigest(), size


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except Image.DecompressionBombError:
        raise InputError(f"{path}: larger than the limit of {MOST_PIXELS:,} pixels") from None
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError) as error:  # by decoder
        raise InputError(f"{path}: not a readable photo ({str(error).strip()})") from None
