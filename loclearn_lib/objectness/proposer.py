"""The interface of all sources of candidate windows, and the blind one."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from loclearn_lib.boxes import to_pixels
from loclearn_lib.data.photos import Photo
from loclearn_lib.data.sets import PhotoSet
from loclearn_lib.objectness.grid import CELLS, uniform_windows
from loclearn_lib.runtime.stored import Part
from loclearn_lib.runtime.summary import summarised


@summarised
class Proposals(NamedTuple):
    """(W, 4) windows in pixels, and (W,) scores from 0 to 1 for how likely each is an object."""

    windows: np.ndarray
    scores: np.ndarray


class Proposer(Part, ABC):
    """A source of candidate windows.

    A subclass writes `propose`, and `fit` if it learns.
    """

    def fit(self, sets: Sequence[PhotoSet]) -> Self:
        """Learn what objects look like from the boxes of meta-training sets."""
        return self

    @abstractmethod
    def propose(self, photo: Photo, count: int, random_state: int = 0) -> Proposals:
        """`count` windows of a photo."""

    def without(self, label: str) -> "Proposer":
        """This proposer as it would be for a new class, to tune on the meta-training class `label`.

        One with too few parameters to remember its training photos is its own stand-in.
        """
        return self


@dataclass
class RandomWindows(Proposer, stored_as="objectness.RandomWindows"):
    """Windows drawn uniformly from all windows of a photo, with equal scores."""

    def propose(self, photo: Photo, count: int, random_state: int = 0) -> Proposals:
        windows = uniform_windows(count, photo.rng(random_state))
        return Proposals(to_pixels(windows / CELLS, photo.size), np.zeros(count, np.float32))
