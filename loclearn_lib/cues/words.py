"""A bag of SURF words."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np
from sklearn.cluster import KMeans
from threadpoolctl import threadpool_limits

from loclearn_lib.cues.histograms import HistogramCue
from loclearn_lib.cues.surf import SCALES, dense_surf
from loclearn_lib.data.photos import Photo
from loclearn_lib.runtime.cache import Arrays, cached
from loclearn_lib.runtime.workers import parallel_map

_SAMPLES_PER_WORD = 40
_VOCABULARY_PHOTOS = 300
_ROUNDS = 10  # of k-means


@dataclass
class SurfWords(HistogramCue, stored_as="cues.SurfWords"):
    """The share of a window's dense SURF points that is nearest each of `words` k-means centres.

    Parameters
    ----------
    words, random_state : the size and the seed of the vocabulary.
    vocabulary_ : set by `fit`.
    scales : of the SURF descriptors at each point: some of 1, 2, 3 and 6.
    """

    name = "surf"
    words: int = 2000
    random_state: int = 0
    vocabulary_: np.ndarray | None = field(default=None, repr=False)
    scales: tuple[int, ...] = SCALES

    def fit(self, photos: Sequence[Photo], windows: Sequence[np.ndarray] = ()) -> Self:
        spread = list(photos)[:: math.ceil(len(photos) / _VOCABULARY_PHOTOS)]
        self.vocabulary_ = _fit_vocabulary(spread, self.words, self.scales, self.random_state)[
            "centres"
        ]
        return self

    @property
    def bins(self) -> int:
        return self.words

    def bin_map(self, photo: Photo) -> np.ndarray:
        if self.vocabulary_ is None:
            raise ValueError("fit these SurfWords on meta-training photos first")
        return _surf_words(photo, self.vocabulary_, self.scales)["words"]


@cached
def _surf_words(photo: Photo, vocabulary: np.ndarray, scales: tuple[int, ...]) -> Arrays:
    """The nearest centre c has the largest (x, 1) · (c, −|c|² / 2)."""
    centres = np.vstack([vocabulary.T, -(vocabulary**2).sum(axis=1) / 2])
    points = np.insert(dense_surf(photo.pixels(), scales), 64, 1, axis=-1)
    # Row by row, so that the scores stay in the processor's cache.
    words = [(row.reshape(-1, 65) @ centres).argmax(axis=1) for row in points]
    return {"words": np.array(words, np.uint16).reshape(points.shape[:3])}


@cached
def _fit_vocabulary(photos: list[Photo], words: int, scales: tuple[int, ...], seed: int) -> Arrays:
    count = math.ceil(words * _SAMPLES_PER_WORD / len(photos))

    def sample(photo: Photo) -> np.ndarray:
        return photo.rng(seed).choice(dense_surf(photo.pixels(), scales).reshape(-1, 64), count)

    # One point that changes sides moves every centre in the end. So there is no float32 here, and
    # a little noise keeps the copies of a flat patch from tying.
    points = np.concatenate(parallel_map(sample, photos, "SURF: vocabulary"), dtype=float)
    points += np.random.default_rng(seed).uniform(-1e-4, 1e-4, points.shape)
    with threadpool_limits(1):  # with threads, k-means adds its sums in varying order
        means = KMeans(words, init="random", n_init=1, max_iter=_ROUNDS, random_state=seed)
        centres = means.fit(points).cluster_centers_
    return {"centres": centres.astype(np.half).astype(np.float32)}  # so a saved model is smaller
