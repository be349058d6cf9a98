"""For sweeps, which describe the same windows again and again."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from loclearn_lib.cues.cue import Cue
from loclearn_lib.data.photos import Photo
from loclearn_lib.runtime.cache import Arrays, cached


@dataclass
class Remembered(Cue):
    """Another cue, with its descriptors kept in the cache. Not for thousands of windows a photo.

    Parameters
    ----------
    cue : the cue to keep.

    Examples
    --------
    >>> from loclearn_lib.cues import Gist
    >>> Remembered(Gist()).name
    'gist'
    """

    cue: Cue

    @property
    def name(self) -> str:
        return self.cue.name

    def fit(self, photos: Sequence[Photo], windows: Sequence[np.ndarray]) -> Self:
        self.cue.fit(photos, windows)
        return self

    def describe(self, photo: Photo, windows: np.ndarray) -> np.ndarray:
        return _descriptors(self.cue, photo, windows)["values"]


@cached
def _descriptors(cue: Cue, photo: Photo, windows: np.ndarray) -> Arrays:
    return {"values": cue.describe(photo, windows)}
