"""Histograms of a label map inside windows, for the colour and SURF cues."""

from abc import abstractmethod

import numpy as np
from numba import njit

from loclearn_lib.boxes import to_relative
from loclearn_lib.cues.cue import Cue
from loclearn_lib.data.photos import Photo


class HistogramCue(Cue):
    """The share of a window that each bin takes. One photo uses few of the bins."""

    @property
    @abstractmethod
    def bins(self) -> int:
        """The length of a descriptor."""

    @abstractmethod
    def bin_map(self, photo: Photo) -> np.ndarray:
        """The bin at each (row, column, layer) of a regular grid over the photo."""

    def describe(self, photo: Photo, windows: np.ndarray) -> np.ndarray:
        columns, values = self.describe_compactly(photo, windows)
        histograms = np.zeros((len(windows), self.bins), np.float32)
        histograms[:, columns] = values
        return histograms

    def describe_compactly(
        self, photo: Photo, windows: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        bins = self.bin_map(photo)
        used = np.bincount(bins.ravel()) > 0
        labels = (used.cumsum() - 1).astype(np.uint16)[bins]
        relative = to_relative(windows, photo.size)
        return np.flatnonzero(used), label_histograms(labels, relative, used.sum())


@njit(cache=True)
def label_histograms(labels: np.ndarray, relative: np.ndarray, bins: int) -> np.ndarray:
    """The (W, bins) shares of each label in relative windows of a (rows, columns, layers) map.

    A cell on a window's border counts by the part of it that is inside, so these are the exact
    histograms of a piecewise constant image, and each sums to one.
    """
    rows, columns, layers = labels.shape
    histograms = np.empty((len(relative), bins), np.float32)
    across, tally = np.empty(columns), np.zeros(bins)  # float32 sums would drift past the bound
    for w in range(len(relative)):
        left, right = max(relative[w, 0], 0) * columns, min(relative[w, 2], 1) * columns
        top, bottom = max(relative[w, 1], 0) * rows, min(relative[w, 3], 1) * rows
        first, last = int(left), int(np.ceil(right))
        for x in range(np.uint32(first), np.uint32(last)):
            across[x] = (min(x + 1, right) - max(x, left)) / (right - left)
        for y in range(int(top), int(np.ceil(bottom))):
            down = (min(y + 1, bottom) - max(y, top)) / (bottom - top) / layers
            for layer in range(layers):
                for x in range(np.uint32(first), np.uint32(last)):
                    tally[labels[y, x, layer]] += down * across[x]
        for b in range(bins):
            histograms[w, b], tally[b] = tally[b], 0
    return histograms
