"""Bounds on the distance between two windows of one photo, from their overlap alone."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.spatial.distance import pdist

from loclearn_lib.boxes import iou
from loclearn_lib.runtime.stored import Part

_BINS = 50


def chist_bound(o: np.ndarray, r: np.ndarray | None = None) -> np.ndarray:
    """The largest squared distance between two windows' histograms, where each sums to one.

    It is 2 (1 − |w₁ ∩ w₂| / max(|w₁|, |w₂|))², for the IoU `o` and `r` = |w₁ ∩ w₂| / |w₁|. With no
    `r` it is the largest over all r, 2 (1 − o)².
    """
    if r is None:
        return 2 * (1 - o) ** 2
    return 2 * (1 - np.minimum(r, r * o / _second_area(o, r))) ** 2


def two_case_bound(o: np.ndarray, r: np.ndarray) -> np.ndarray:
    """The same bound, as section 5.1.1 of the thesis writes it."""
    scaled_area = _second_area(o, r)
    term = r * (r - 2 * o + o * r) * (r**2 * (-o - 1) + r * (2 * o + 2) - 2 * o)
    first_is_smaller = o <= scaled_area
    fraction = ((r - o) ** 2 + np.where(first_is_smaller, term, -term)) / scaled_area**2
    return np.where(o > 0, (1 - r) ** 2 + fraction, 2.0)


def _second_area(o: np.ndarray, r: np.ndarray) -> np.ndarray:
    """o |w₂| / |w₁|. Windows that do not meet say nothing of it; any positive value serves."""
    return np.where(o > 0, r - o * (1 - r), 1.0)


@dataclass(frozen=True)
class OverlapBound(Part, stored_as="distances.OverlapBound"):
    """`distances[k]` bounds the distance, not its square, at an IoU of k / len(distances) or more."""

    distances: np.ndarray

    @classmethod
    def exact(cls, weight: float = 1.0) -> Self:
        """For histograms that sum to one, whose squared distances are multiplied by `weight`."""
        return cls(np.sqrt(weight * chist_bound(np.arange(_BINS) / _BINS)))

    @classmethod
    def statistical(cls, photos: Iterable[tuple[np.ndarray, np.ndarray]], quantile: float) -> Self:
        """A quantile of the distances in each bin of IoU, from each photo's (windows, descriptors).

        Some pairs break it. A bin with no pairs, or with a higher value, takes that of the bin below.
        """
        pairs = [
            (iou(windows[:, None], windows)[np.triu_indices(len(windows), 1)], pdist(descriptors))
            for windows, descriptors in photos
        ]
        ious, distances = map(np.concatenate, zip(*pairs, strict=True))
        bins = cls(np.zeros(_BINS)).bin_of(ious)
        found = np.full(_BINS, np.inf)
        for k in np.unique(bins):
            found[k] = np.quantile(distances[bins == k], quantile)
        return cls(np.minimum.accumulate(found))

    def bin_of(self, ious: np.ndarray) -> np.ndarray:
        return np.minimum(ious * len(self.distances), len(self.distances) - 1).astype(np.uint8)

    def __call__(self, ious: np.ndarray) -> np.ndarray:
        return self.distances[self.bin_of(ious)]
