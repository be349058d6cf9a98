"""The cue parameters that meta-training fits: what is usual in a window, and how much it varies.

A cue that is centred and rescaled must be whitened too. Otherwise sky and grass become the most
consistent thing in a set.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from loclearn_lib.cues.axes import principal_axes
from loclearn_lib.cues.cue import Cue
from loclearn_lib.data.photos import Photo
from loclearn_lib.runtime.cache import Arrays

_RIDGE = 0.1  # of the kept components' mean variance, so that whitening does not blow up noise


@dataclass
class Normalised(Cue, stored_as="cues.Normalised"):
    """Another cue's descriptor, raised to `power` with its sign kept, and scaled to unit length.

    With `components`, it is then projected on that many principal axes of the meta-training
    windows, which nearly keeps its distances. With `whiten` too, each axis is divided by its
    standard deviation and the result brought back to unit length: two windows are then close only
    if they share something that most windows lack.

    Parameters
    ----------
    cue, power, components, whiten : as above.
    alias : a name other than the cue's.
    projection_ : set by `fit`.
    """

    cue: Cue
    power: float = 0.5
    components: int | None = None
    whiten: bool = False
    alias: str = ""  # a name of its own, to use one cue twice
    projection_: Arrays | None = field(default=None, repr=False)

    @property
    def name(self) -> str:
        return self.alias or self.cue.name

    def fit(self, photos: Sequence[Photo], windows: Sequence[np.ndarray]) -> Self:
        self.cue.fit(photos, windows)
        if self.components:
            unprojected = Normalised(self.cue, self.power)
            found = principal_axes(unprojected, self.components, photos, windows)
            variances = found["variances"] + _RIDGE * found["variances"].mean()
            matrix = (found["axes"] / (np.sqrt(variances) if self.whiten else 1)).astype(np.float32)
            self.projection_ = {"matrix": matrix, "offset": found["mean"] @ matrix}
        return self

    def describe(self, photo: Photo, windows: np.ndarray) -> np.ndarray:
        if not self.components:
            return _unit(self._raised(self.cue.describe(photo, windows)))
        if self.projection_ is None:
            raise ValueError(f"fit the normalised {self.name!r} cue on meta-training windows first")
        columns, values = self.cue.describe_compactly(photo, windows)
        projected = _unit(self._raised(values)) @ self.projection_["matrix"][columns]
        projected -= self.projection_["offset"]
        return _unit(projected) if self.whiten else projected

    def _raised(self, values: np.ndarray) -> np.ndarray:
        if self.power == 1:
            return values.copy()
        if values.min(initial=0) < 0:
            return np.sign(values) * np.abs(values) ** self.power
        return values**self.power


def _unit(rows: np.ndarray) -> np.ndarray:
    rows /= np.sqrt(np.einsum("wd,wd->w", rows, rows))[:, None] + np.float32(1e-12)
    return rows
