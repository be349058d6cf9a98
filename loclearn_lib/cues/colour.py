"""The colour histogram (the thesis's CHIST): 10 × 20 × 20 bins in Lab."""

from dataclasses import dataclass

import cv2
import numpy as np

from loclearn_lib.cues.histograms import HistogramCue
from loclearn_lib.data.photos import Photo
from loclearn_lib.runtime.cache import Arrays, cached

_BINS = (10, 20, 20)
_SIDE = 100


@dataclass
class ColourHistogram(HistogramCue, stored_as="cues.ColourHistogram"):
    """The share of a window in each bin, on a 100 × 100 sample of the photo's pixels."""

    name = "colour"
    bins = 10 * 20 * 20

    def bin_map(self, photo: Photo) -> np.ndarray:
        return _colour_bins(photo)["bins"]


@cached
def _colour_bins(photo: Photo) -> Arrays:
    sample = cv2.resize(photo.pixels(), (_SIDE, _SIDE), interpolation=cv2.INTER_NEAREST_EXACT)
    quantised = cv2.cvtColor(sample, cv2.COLOR_RGB2Lab) * np.array(_BINS) // 256
    bins = np.ravel_multi_index(tuple(quantised.transpose(2, 0, 1)), _BINS)
    return {"bins": bins[..., None].astype(np.uint16)}
