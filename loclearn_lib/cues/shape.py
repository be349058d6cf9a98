"""The shape term, as one more cue."""

from dataclasses import dataclass

import numpy as np

from loclearn_lib.cues.cue import Cue
from loclearn_lib.data.photos import Photo


@dataclass
class Shape(Cue):
    """One number: the logarithm of the window's aspect ratio.

    Parameters
    ----------
    None.

    Examples
    --------
    >>> Shape().describe(None, np.array([[0, 0, 5, 5]])).tolist()
    [[0.0]]
    """

    name = "shape"

    def describe(self, photo: Photo, windows: np.ndarray) -> np.ndarray:
        sides = windows[:, 2:] - windows[:, :2]
        return np.log(sides[:, :1] / sides[:, 1:]).astype(np.float32)
