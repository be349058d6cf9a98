"""The interface of all cues."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Self

import numpy as np

from loclearn_lib.data.photos import Photo
from loclearn_lib.runtime.stored import Part


class Cue(Part, ABC):
    """Turns windows into descriptors, which the CRF compares by squared distance.

    Parameters
    ----------
    None of its own. A subclass writes `name` and `describe`, and `fit` if it learns.

    Examples
    --------
    >>> class Width(Cue):
    ...     name = "width"
    ...
    ...     def describe(self, photo, windows):
    ...         return (windows[:, 2:3] - windows[:, :1]).astype(np.float32)
    >>> Width().describe(None, np.array([[1, 0, 4, 9]])).tolist()
    [[3.0]]
    """

    @property
    @abstractmethod
    def name(self) -> str:
        """The key of this cue's features and weights."""

    def fit(self, photos: Sequence[Photo], windows: Sequence[np.ndarray]) -> Self:
        """Learn the cue's parameters from typical windows of meta-training photos."""
        return self

    @abstractmethod
    def describe(self, photo: Photo, windows: np.ndarray) -> np.ndarray:
        """The (W, D) float32 descriptors of (W, 4) windows in pixels."""

    def describe_compactly(
        self, photo: Photo, windows: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """(columns, values): the descriptors less the columns that are zero all over this photo."""
        values = self.describe(photo, windows)
        return np.arange(values.shape[1]), values
