"""Box arithmetic. A box is `(xmin, ymin, xmax, ymax)`, from zero and half-open."""

import numpy as np


def area(boxes: np.ndarray) -> np.ndarray:
    """Areas of boxes of shape (..., 4)."""
    sides = np.subtract(boxes[..., 2:], boxes[..., :2], dtype=np.float64)
    return sides[..., 0] * sides[..., 1]


def intersection(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Shared areas of two arrays of shape (..., 4), which broadcast against each other."""
    width = np.minimum(first[..., 2], second[..., 2]) - np.maximum(first[..., 0], second[..., 0])
    height = np.minimum(first[..., 3], second[..., 3]) - np.maximum(first[..., 1], second[..., 1])
    return np.multiply(width.clip(0), height.clip(0), dtype=np.float64)


def iou(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Intersection over union, broadcast: `iou(a[:, None], b)` gives every pair."""
    shared = intersection(first, second)
    return shared / (area(first) + area(second) - shared)


def best_iou(windows: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """For windows of shape (..., 4), the IoU with the nearest of the (K, 4) true boxes."""
    return iou(windows[..., None, :], truth).max(axis=-1, initial=0.0)


def to_relative(boxes: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Pixel boxes as shares of a photo of `size` (width, height)."""
    return np.asarray(boxes) / np.tile(size, 2)


def to_pixels(relative: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Relative boxes in whole pixels, inside the photo and at least one pixel wide and high."""
    boxes = np.rint(relative * np.tile(size, 2)).astype(np.int32)
    boxes[..., :2] = boxes[..., :2].clip(0, np.subtract(size, 1))
    boxes[..., 2:] = boxes[..., 2:].clip(boxes[..., :2] + 1, size)
    return boxes


def central_box(size: tuple[int, int], margin: float) -> np.ndarray:
    """The box that leaves the share `margin` of the photo free on each side."""
    return to_pixels(np.array([margin, margin, 1 - margin, 1 - margin]), size)
