"""How a box's score changes as it moves away from the true one."""

from typing import NamedTuple

import cv2
import numpy as np


class Landscape(NamedTuple):
    """A score for each place of a box, the (x, y) of the first, and the box that scores most."""

    scores: np.ndarray
    origin: tuple[float, float]
    peak: np.ndarray


def landscapes(score_map: np.ndarray, box: np.ndarray) -> dict[str, Landscape]:
    """With the box's bottom right "corner" fixed, by its top left; with its "size", by its centre."""
    sums = cv2.integral(score_map)
    left, top, right, bottom = np.clip(box, 0, np.tile(score_map.shape[::-1], 2)).astype(int)
    w, h = max(right - left, 1), max(bottom - top, 1)
    corner = (
        sums[bottom, right] - sums[:bottom, [right]] - sums[bottom, :right] + sums[:bottom, :right]
    )
    moved = sums[h:, w:] - sums[:-h, w:] - sums[h:, :-w] + sums[:-h, :-w]
    (y0, x0), (y, x) = (np.unravel_index(s.argmax(), s.shape) for s in (corner, moved))
    return {
        "corner": Landscape(corner, (0, 0), np.array([x0, y0, right, bottom])),
        "size": Landscape(moved, (w / 2, h / 2), np.array([x, y, x + w, y + h])),
    }
