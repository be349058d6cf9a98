"""A split for validation that is the same on each run, and keeps near-duplicates on one side.

Two photos are near-duplicates if their grey 16 × 16 miniatures, less their broad shading, correlate
above 0.9 under one of eight turns and six crops. The four likeliest other photos are first aligned
by an affine warp.
"""

from collections.abc import Hashable, Sequence

import cv2
import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from loclearn_lib.data.photos import Photo
from loclearn_lib.runtime.cache import Arrays, cached
from loclearn_lib.runtime.workers import parallel_map

_SIDE, _COARSE_SIDE = 60, 16
_SAME = 0.9  # the correlation of two miniatures
_SUSPECT, _SUSPECTS = 0.4, 4  # of a photo, so many above this correlation are aligned with it
_MOST_WARP = 0.25  # a change of scale, or a shear
_CROPS = [
    np.s_[:, :],
    np.s_[3:-3, 3:-3],
    np.s_[4:, 4:],
    np.s_[4:, :-4],
    np.s_[:-4, 4:],
    np.s_[:-4, :-4],
]
_ROWS = 50  # photos compared with all the others at a time
_TURNS = 8  # by right angles, and mirrored


def held_out(photos: Sequence[Photo], share: float, strata: Sequence[Hashable]) -> np.ndarray:
    """Whether each photo is for validation: about `share` of those in each stratum.

    Groups go in an order that their content draws, so new photos move few old ones.
    """
    if not photos:
        return np.zeros(0, bool)
    groups = near_duplicates(photos)
    order = groups[np.argsort([photo.rng().random() for photo in photos], kind="stable")]
    chosen, settled = np.zeros(len(photos), bool), np.zeros(len(photos), bool)  # by group
    for stratum in dict.fromkeys(strata):
        sizes = np.bincount(groups, [own == stratum for own in strata], len(photos))
        wanted = min(max(round(share * sizes.sum()), 1), sizes.sum() - 1) - sizes @ chosen
        for group in dict.fromkeys(order):
            if 0 < sizes[group] <= wanted and not settled[group]:
                chosen[group], wanted = True, wanted - sizes[group]
        settled |= sizes > 0
    if (
        not chosen.any() and len(set(groups)) > 1
    ):  # every group is too large, or every stratum too small
        chosen[min(order, key=np.bincount(groups).__getitem__)] = True
    return chosen[groups]


def near_duplicates(photos: Sequence[Photo]) -> np.ndarray:
    """A number for each photo, shared by its copies: resized, brightened, cropped, turned or mirrored."""
    greys = [x["grey"] for x in parallel_map(_miniature, photos, "looking for near-duplicates")]
    coarse = [_detail(grey, _COARSE_SIDE) for grey in greys]
    turned = np.array([[_turned(x, turn).ravel() for turn in range(_TURNS)] for x in coarse])
    groups = DisjointSet(range(len(photos)))
    for start in range(0, len(photos), _ROWS):
        crops = [[grey[part] for part in _CROPS] for grey in greys[start : start + _ROWS]]
        queries = np.array([[_detail(x, _COARSE_SIDE).ravel() for x in some] for some in crops])
        for n, likeness in enumerate(np.tensordot(queries, turned, (2, 2)), start):
            best = likeness.max(axis=(0, 2))  # of (crops, photos, turns)
            for other in np.flatnonzero(best > _SAME):
                groups.merge(n, other)
            # No crop is likely to be the very one, so the likeliest of the rest get a closer look.
            suspects = np.flatnonzero((best > _SUSPECT) & (best <= _SAME))
            for other in suspects[np.argsort(-best[suspects], kind="stable")[:_SUSPECTS]]:
                crop, turn = divmod(likeness[:, other].argmax(), _TURNS)
                pair = crops[n - start][crop], _turned(greys[other], turn)
                if not groups.connected(n, other) and _aligns(*pair):
                    groups.merge(n, other)
    return np.array([groups[n] for n in range(len(photos))])


@cached
def _miniature(photo: Photo) -> Arrays:
    grey = cv2.cvtColor(photo.pixels(4 * _SIDE), cv2.COLOR_RGB2GRAY)
    return {"grey": cv2.resize(grey, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA)}


def _detail(grey: np.ndarray, side: int) -> np.ndarray:
    """Of unit length, less the broad light and shade that all photos of one place share."""
    small = cv2.resize(grey.astype(np.float32), (side, side), interpolation=cv2.INTER_AREA)
    detail = small - cv2.GaussianBlur(small, (0, 0), 4) + 1e-2  # so that blanks are alike
    return detail / np.linalg.norm(detail)


def _turned(square: np.ndarray, turn: int) -> np.ndarray:
    return np.ascontiguousarray(np.rot90(square.T if turn >= 4 else square, turn))


def _aligns(first: np.ndarray, second: np.ndarray) -> bool:
    """Whether a slight affine warp makes one the other (Evangelidis and Psarakis, 2008)."""
    pair, warp = (
        [_detail(grey, _SIDE // 2) for grey in (first, second)],
        np.eye(2, 3, dtype=np.float32),
    )
    stop = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 30, 1e-3)
    try:
        correlation, found = cv2.findTransformECC(pair[0], pair[1], warp, cv2.MOTION_AFFINE, stop)
    except cv2.error:  # it does not converge
        return False
    return correlation > _SAME and abs(found[:, :2] - np.eye(2)).max() < _MOST_WARP
