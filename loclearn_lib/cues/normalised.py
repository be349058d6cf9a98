"""The cue parameters that meta-training fits: what is usual in a window, and how much it varies.

A cue that is centred and rescaled must be whitened too. Otherwise sky and grass become the most
consistent thing in a set.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Self

import numpy as np
from scipy.linalg import eigh
from threadpoolctl import threadpool_limits

from loclearn_lib.cues.cue import Cue
from loclearn_lib.data.photos import Photo
from loclearn_lib.runtime.cache import Arrays, cached
from loclearn_lib.runtime.workers import parallel_map

_TRAINING_WINDOWS = 12_000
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
            each = math.ceil(_TRAINING_WINDOWS / len(photos))
            sample = [
                (p, w[:: math.ceil(len(w) / each)]) for p, w in zip(photos, windows, strict=True)
            ]
            found = _principal_axes(self.cue, self.power, self.components, sample)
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


@cached
def _principal_axes(
    cue: Cue, power: float, components: int, sample: list[tuple[Photo, np.ndarray]]
) -> Arrays:
    describe = partial(_describe, Normalised(cue, power))
    rows = np.concatenate(parallel_map(describe, sample, f"{cue.name}: meta-training windows"))
    # In float32, rounding would turn the last axes, whose variances nearly tie.
    mean, used = rows.mean(axis=0, dtype=float), rows.any(axis=0)
    centred = rows[:, used] - mean[used]
    kept = [max(used.sum() - components, 0), used.sum() - 1]
    with threadpool_limits(1):  # so that the last digits do not depend on the number of cores
        variances, vectors = eigh(centred.T @ centred / len(rows), subset_by_index=kept)
    axes = np.zeros((len(mean), len(variances)), np.float32)
    # An axis has either sign, and binary codes would differ with it.
    axes[used] = vectors * np.sign(np.sum(vectors**3, axis=0))
    return {
        "mean": mean.astype(np.float32),
        "axes": axes[:, ::-1],
        "variances": variances[::-1].clip(1e-12),
    }


def _describe(cue: Cue, sample: tuple[Photo, np.ndarray]) -> np.ndarray:
    return cue.describe(*sample)
