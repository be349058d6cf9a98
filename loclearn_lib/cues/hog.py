"""HOG (Dalal and Triggs, 2005): 4 × 6 cells × 9 orientations = 216 numbers."""

from dataclasses import dataclass

import cv2
import numpy as np

from loclearn_lib.boxes import to_relative
from loclearn_lib.cues.cue import Cue
from loclearn_lib.cues.pyramid import filter_pyramid, pool_pyramid
from loclearn_lib.data.photos import Photo
from loclearn_lib.runtime.cache import Arrays, cached

_SIDE = 72
_GRID = (4, 6)
_ORIENTATIONS = 9
_PYRAMID_SIDES = (88, 128, 184, 288)
_STRIDE = 4
_NOISE = 4.0  # grey levels: weaker gradients are not amplified


@dataclass
class Hog(Cue):
    """Unsigned gradient orientations. Local contrast is divided out before pooling, not by block.

    Parameters
    ----------
    None.

    Examples
    --------
    >>> from loclearn_lib.data import load_data
    >>> fish = load_data(test_photos=3).test_sets[0]
    >>> Hog().describe(fish.photos[0], fish.truth[0]).shape
    (1, 216)
    """

    name = "hog"

    def describe(self, photo: Photo, windows: np.ndarray) -> np.ndarray:
        relative = to_relative(windows, photo.size)
        return pool_pyramid(_hog_pyramid(photo), _PYRAMID_SIDES, relative, _SIDE, _GRID)


@cached
def _hog_pyramid(photo: Photo) -> Arrays:
    return filter_pyramid(photo.pixels(), _PYRAMID_SIDES, _responses)


def _responses(pixels: np.ndarray) -> np.ndarray:
    """Each pixel votes with its strongest colour's gradient, for the two nearest orientations."""
    dx, dy = (cv2.Sobel(pixels, cv2.CV_32F, x, 1 - x, ksize=1) for x in (1, 0))
    strongest = (dx**2 + dy**2).argmax(axis=2, keepdims=True)
    dx, dy = (np.take_along_axis(d, strongest, axis=2)[..., 0] for d in (dx, dy))
    energy = dx**2 + dy**2
    strength = np.sqrt(energy / (cv2.GaussianBlur(energy, (0, 0), 6) + _NOISE**2))
    position = np.arctan2(dy, dx) * (_ORIENTATIONS / np.pi)
    lower = np.floor(position).astype(int)

    rows, columns = pixels.shape[0] // _STRIDE, pixels.shape[1] // _STRIDE
    y, x = np.ogrid[: pixels.shape[0], : pixels.shape[1]]
    cell = (y // _STRIDE * columns + x // _STRIDE) * _ORIENTATIONS
    votes = np.zeros(rows * columns * _ORIENTATIONS)
    for orientation in (lower, lower + 1):
        share = strength * (1 - np.abs(position - orientation))
        votes += np.bincount(
            (cell + orientation % _ORIENTATIONS).ravel(), share.ravel(), len(votes)
        )
    return votes.reshape(rows, columns, _ORIENTATIONS) / _STRIDE**2
