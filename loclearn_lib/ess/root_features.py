"""A box as the square roots of its words' shares, in seven parts, and as its shape.

The parts are the box, its four quarters, a ring around it and the whole photo.
"""

import numpy as np
from numba import njit

from loclearn_lib.ess.grid import WordGrid

_SCALES = np.array([1, 0.5, 0.5, 0.5, 0.5, 0.7, 0.7])
_RING = 0.25  # of the box's sides
_SHAPE_TERMS = 7
_STEPS = np.diff(np.sqrt(np.arange(1 << 15))).astype(np.float32)  # √(c + 1) − √c


def root_features(grid: WordGrid, boxes: np.ndarray) -> np.ndarray:
    """(W, D) for (W, 4) boxes on the grid."""
    parts = _parts(grid, boxes)
    features = np.zeros((len(boxes), len(_SCALES) * grid.bins + _SHAPE_TERMS), np.float32)
    _fill(_rows(grid), parts, grid.bins, features)
    features[:, -_SHAPE_TERMS:] = _shape(grid, boxes)
    return features


def root_scores(grid: WordGrid, boxes: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """`root_features(grid, boxes) @ weights`, in time that does not grow with the vocabulary."""
    parts, by_part = _parts(grid, boxes), weights[:-_SHAPE_TERMS].reshape(len(_SCALES), -1)
    own = _scores(_rows(grid), parts[:, :-1].copy(), by_part[:-1]) @ _SCALES[:-1]
    photo = _scores(_rows(grid), parts[:1, -1:].copy(), by_part[-1:]).item() * _SCALES[-1]
    return own + photo + _shape(grid, boxes) @ weights[-_SHAPE_TERMS:]


def _rows(grid: WordGrid) -> np.ndarray:
    return grid.words.reshape(len(grid.words), -1)


def _parts(grid: WordGrid, boxes: np.ndarray) -> np.ndarray:
    """(W, parts, 8): a rectangle of `_rows`, and a hole in it."""
    rows, columns, scales = grid.words.shape
    limit = np.array([columns, rows] * 2)
    box = (boxes * grid.stride).clip(0, limit)
    middle = np.tile((box[:, :2] + box[:, 2:]) // 2, 2)
    margin = np.ceil(_RING * (box[:, 2:] - box[:, :2])).astype(int)
    parts = np.zeros((len(box), len(_SCALES), 8), np.int64)
    parts[:, 0, :4] = parts[:, 5, 4:] = box
    for k, (right, low) in enumerate([(0, 0), (1, 0), (0, 1), (1, 1)], start=1):
        parts[:, k, :4] = np.where([right, low, not right, not low], middle, box)
    parts[:, 5, :4] = (box + np.hstack([-margin, margin])).clip(0, limit)
    parts[:, 6, 2:4] = limit[2:]
    return parts * np.array([scales, 1] * 4)


def _shape(grid: WordGrid, boxes: np.ndarray) -> np.ndarray:
    sides = boxes[:, 2:] - boxes[:, :2]
    aspect, size = np.log(sides[:, 0] / sides[:, 1]), np.log((sides / grid.shape).prod(axis=1)) / 2
    x, y = ((boxes[:, :2] + boxes[:, 2:]) / grid.shape - 1).T
    return 0.2 * np.column_stack([aspect, aspect**2, size + 1, (size + 1) ** 2, x**2, y, y**2])


@njit(cache=True, inline="always")
def _spans(rows: np.ndarray, part: np.ndarray, y: int) -> tuple[np.ndarray, np.ndarray]:
    """A part's words in row y: to the left of its hole, and to the right."""
    start, end = (part[4], part[6]) if part[5] <= y < part[7] else (part[2], part[2])
    return rows[y, part[0] : start], rows[y, end : part[2]]


@njit(cache=True, fastmath=True)
def _fill(rows: np.ndarray, parts: np.ndarray, bins: int, features: np.ndarray) -> None:
    for w in range(len(parts)):
        for p, part in enumerate(parts[w]):
            counts = features[w, p * bins : (p + 1) * bins]
            for y in range(part[1], part[3]):
                for span in _spans(rows, part, y):
                    for word in span:
                        counts[word] += 1
            scale = np.float32(_SCALES[p] / np.sqrt(max(counts.sum(), 1)))
            for word in range(bins):
                counts[word] = scale * np.sqrt(counts[word])


@njit(cache=True, fastmath=True)
def _scores(rows: np.ndarray, parts: np.ndarray, weights: np.ndarray) -> np.ndarray:
    scores, counts = np.zeros(parts.shape[:2]), np.zeros(weights.shape[1], np.uint16)
    for w in range(len(parts)):
        for p, part in enumerate(parts[w]):
            own, total, points = weights[p], np.float32(0), 0
            counts[:] = 0
            for y in range(part[1], part[3]):
                for span in _spans(rows, part, y):
                    points += len(span)
                    for word in span:
                        total += own[word] * _STEPS[counts[word]]
                        counts[word] += 1
            scores[w, p] = total / np.sqrt(max(points, 1))
    return scores
