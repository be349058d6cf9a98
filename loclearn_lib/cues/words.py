"""A bag of SURF words."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Self

import numpy as np
from sklearn.cluster import KMeans
from threadpoolctl import threadpool_limits

from loclearn_lib.cues.histograms import HistogramCue
from loclearn_lib.cues.surf import dense_surf
from loclearn_lib.data.photos import Photo
from loclearn_lib.runtime.cache import Arrays, cached
from loclearn_lib.runtime.workers import parallel_map

_SAMPLES_PER_WORD = 40
_VOCABULARY_PHOTOS = 300


@dataclass
class SurfWords(HistogramCue, stored_as="cues.SurfWords"):
    """The share of a window's dense SURF points that is nearest each of `words` k-means centres.

    Parameters
    ----------
    words, random_state : the size and the seed of the vocabulary.
    vocabulary_ : set by `fit`.
    """

    name = "surf"
    words: int = 2000
    random_state: int = 0
    vocabulary_: np.ndarray | None = field(default=None, repr=False)

    def fit(self, photos: Sequence[Photo], windows: Sequence[np.ndarray] = ()) -> Self:
        spread = list(photos)[:: math.ceil(len(photos) / _VOCABULARY_PHOTOS)]
        self.vocabulary_ = _fit_vocabulary(spread, self.words, self.random_state)["centres"]
        return self

    @property
    def bins(self) -> int:
        return self.words

    def bin_map(self, photo: Photo) -> np.ndarray:
        if self.vocabulary_ is None:
            raise ValueError("fit these SurfWords on meta-training photos first")
        return _surf_words(photo, self.vocabulary_)["words"]


@cached
def _surf_words(photo: Photo, vocabulary: np.ndarray) -> Arrays:
    """The nearest centre c has the largest (x, 1) · (c, −|c|² / 2)."""
    centres = np.vstack([vocabulary.T, -(vocabulary**2).sum(axis=1) / 2])
    points = np.insert(dense_surf(photo.pixels()), 64, 1, axis=-1)
    # Row by row, so that the scores stay in the processor's cache.
    words = [(row.reshape(-1, 65) @ centres).argmax(axis=1) for row in points]
    return {"words": np.array(words, np.uint16).reshape(points.shape[:3])}


@cached
def _fit_vocabulary(photos: list[Photo], words: int, seed: int) -> Arrays:
    count = math.ceil(words * _SAMPLES_PER_WORD / len(photos))
    samples = parallel_map(partial(_sample, count=count, seed=seed), photos, "SURF: vocabulary")
    with threadpool_limits(1):  # with threads, k-means adds its sums in varying order
        means = KMeans(words, init="random", n_init=1, max_iter=15, random_state=seed)
        return {"centres": means.fit(np.concatenate(samples)).cluster_centers_}


def _sample(photo: Photo, count: int, seed: int) -> np.ndarray:
    return photo.rng(seed).choice(dense_surf(photo.pixels()).reshape(-1, 64), count)
