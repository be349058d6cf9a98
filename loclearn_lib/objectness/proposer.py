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
    """(W, 4) windows in pixels, and (W,) scores from 0 to 1 for how likely each is an object.

    Parameters
    ----------
    windows, scores : as above.

    Examples
    --------
    >>> Proposals(np.zeros((9, 4)), np.zeros(9))
    Proposals(windows=<array (9, 4)>, scores=<array (9,)>)
    """

    windows: np.ndarray
    scores: np.ndarray


class Proposer(Part, ABC):
    """A source of candidate windows.

    Parameters
    ----------
    None of its own. A subclass writes `propose`, and `fit` if it learns.

    Examples
    --------
    >>> isinstance(RandomWindows(), Proposer)
    True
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
class RandomWindows(Proposer):
    """Windows drawn uniformly from all windows of a photo, with equal scores.

    Parameters
    ----------
    None.

    Examples
    --------
    >>> from loclearn_lib.data import load_data
    >>> fish = load_data(test_photos=3).test_sets[0]
    >>> RandomWindows().propose(fish.photos[0], 5).windows.shape
    (5, 4)
    """

    def propose(self, photo: Photo, count: int, random_state: int = 0) -> Proposals:
        windows = uniform_windows(count, photo.rng(random_state))
        return Proposals(to_pixels(windows / CELLS, photo.size), np.zeros(count, np.float32))
