"""A cue as the thesis has it: with no normalisation, but in units that suit the search for weights."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from loclearn_lib.cues.cue import Cue
from loclearn_lib.data.photos import Photo
from loclearn_lib.runtime.workers import parallel_map

_PHOTOS = 100


@dataclass
class Scaled(Cue, stored_as="cues.Scaled"):
    """Another cue times the power of two that brings its total variance nearest one half.

    Parameters
    ----------
    cue : the cue to scale.
    factor_ : set by `fit`.
    """

    cue: Cue
    factor_: float = 1.0
    worth_caching = False  # thousands of numbers a window, and quick to make

    @property
    def name(self) -> str:
        return self.cue.name

    def fit(self, photos: Sequence[Photo], windows: Sequence[np.ndarray]) -> Self:
        cue, step = self.cue.fit(photos, windows), math.ceil(len(photos) / _PHOTOS)
        sample = zip(photos[::step], windows[::step], strict=True)
        rows = parallel_map(lambda pair: cue.describe(pair[0], pair[1][:20]), sample, cue.name)
        self.factor_ = float(
            2 ** np.round(np.log2(2 * np.vstack(rows).var(axis=0).sum() or 1) / -2)
        )
        return self

    def describe(self, photo: Photo, windows: np.ndarray) -> np.ndarray:
        return self.cue.describe(photo, windows) * np.float32(self.factor_)
