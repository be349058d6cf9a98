"""A split for validation that is the same on each run, and keeps near-duplicates on one side."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from typing import TypeVar

import cv2
import numpy as np
from scipy.sparse import csr_array, vstack
from scipy.sparse.csgraph import connected_components

from loclearn_lib.data.dataset import Dataset
from loclearn_lib.data.photos import Photo
from loclearn_lib.data.thumbnails import thumbnail

Photos = TypeVar("Photos", bound=Dataset)

_SIDE = 16
_SAME = 0.9  # the correlation of two miniatures
_ROWS = 1000  # photos compared with all the others at a time


def with_splits(dataset: Photos, share: float, strata: Iterable[Collection[str]]) -> Photos:
    """Hold out about `share` of each stratum's names.

    Groups go in an order that their content draws, so new photos move few old ones.
    """
    groups, names = near_duplicates(dataset.photos), [entry.name for entry in dataset]
    order = groups[np.argsort([photo.rng().random() for photo in dataset.photos], kind="stable")]
    held_out, settled = np.zeros(groups.max() + 1, bool), np.zeros(groups.max() + 1, bool)
    for stratum in strata:
        sizes = np.bincount(groups, [name in stratum for name in names])
        wanted = min(max(round(share * sizes.sum()), 1), sizes.sum() - 1) - sizes @ held_out
        for group in dict.fromkeys(order):
            if 0 < sizes[group] <= wanted and not settled[group]:
                held_out[group], wanted = True, wanted - sizes[group]
        settled |= sizes > 0
    splits = np.where(held_out[groups], "val", "train").tolist()
    entries = [replace(entry, split=split) for entry, split in zip(dataset, splits, strict=True)]
    return replace(dataset, entries=entries)


def near_duplicates(photos: list[Photo]) -> np.ndarray:
    """A number for each photo, shared by its copies: resized, re-encoded, brightened or mirrored."""
    small = np.array([_miniature(photo) for photo in photos])
    plain, mirrored = (x.reshape(len(photos), -1) for x in (small, small[..., ::-1]))
    links = []
    for start in range(0, len(photos), _ROWS):
        rows = plain[start : start + _ROWS]
        links.append(csr_array(np.maximum(rows @ plain.T, rows @ mirrored.T) > _SAME))
    return connected_components(vstack(links), directed=False)[1]


def _miniature(photo: Photo) -> np.ndarray:
    """Of unit length, less the broad light and shade that all photos of one place share."""
    grey = cv2.imdecode(np.frombuffer(thumbnail(photo), np.uint8), cv2.IMREAD_GRAYSCALE)
    small = cv2.resize(np.asarray(grey, np.float32), (_SIDE, _SIDE), interpolation=cv2.INTER_AREA)
    detail = small - cv2.GaussianBlur(small, (0, 0), _SIDE / 4) + 1e-2  # so that blanks are alike
    return detail / np.linalg.norm(detail)
