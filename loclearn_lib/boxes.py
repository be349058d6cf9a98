"""Box arithmetic. A box is `(xmin, ymin, xmax, ymax)`, from zero and half-open."""

import numpy as np


def area(boxes: np.ndarray) -> np.ndarray:
    """Areas of boxes of shape (..., 4).

    Parameters
    ----------
    boxes : corners, with any leading axes.

    Returns
    -------
    An array with the leading axes.

    Examples
    --------
    >>> area(np.array([0, 0, 4, 5])).item()
    20.0
    """
    sides = np.subtract(boxes[..., 2:], boxes[..., :2], dtype=np.float64)
    return sides[..., 0] * sides[..., 1]


def intersection(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Shared areas of two arrays of shape (..., 4), which broadcast against each other.

    Parameters
    ----------
    first, second : boxes.

    Returns
    -------
    The area that each pair shares.

    Examples
    --------
    >>> intersection(np.array([0, 0, 4, 4]), np.array([2, 2, 6, 6])).item()
    4.0
    """
    width = np.minimum(first[..., 2], second[..., 2]) - np.maximum(first[..., 0], second[..., 0])
    height = np.minimum(first[..., 3], second[..., 3]) - np.maximum(first[..., 1], second[..., 1])
    return np.multiply(width.clip(0), height.clip(0), dtype=np.float64)


def iou(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Intersection over union, broadcast: `iou(a[:, None], b)` gives every pair.

    Parameters
    ----------
    first, second : boxes, of shapes that broadcast.

    Returns
    -------
    Shares from 0 to 1.

    Examples
    --------
    >>> iou(np.array([0, 0, 4, 4]), np.array([0, 0, 4, 2])).item()
    0.5
    """
    shared = intersection(first, second)
    return shared / (area(first) + area(second) - shared)


def best_iou(windows: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """For windows of shape (..., 4), the IoU with the nearest of the (K, 4) true boxes.

    Parameters
    ----------
    windows, truth : boxes in one photo.

    Returns
    -------
    An IoU for each window; 0 where there is no true box.

    Examples
    --------
    >>> best_iou(np.array([0, 0, 4, 4]), np.array([[0, 0, 4, 2], [0, 0, 4, 3]])).item()
    0.75
    """
    return iou(windows[..., None, :], truth).max(axis=-1, initial=0.0)


def to_relative(boxes: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Pixel boxes as shares of a photo of `size` (width, height).

    Parameters
    ----------
    boxes, size : (..., 4) boxes in pixels, and their photo's size.

    Returns
    -------
    Boxes from 0 to 1.

    Examples
    --------
    >>> to_relative(np.array([0, 5, 10, 10]), (20, 10)).tolist()
    [0.0, 0.5, 0.5, 1.0]
    """
    return np.asarray(boxes) / np.tile(size, 2)


def to_pixels(relative: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Relative boxes in whole pixels, inside the photo and at least one pixel wide and high.

    Parameters
    ----------
    relative, size : (..., 4) boxes from 0 to 1, and their photo's (width, height).

    Returns
    -------
    Integer boxes.

    Examples
    --------
    >>> to_pixels(np.array([0, 0.5, 0.5, 1]), (20, 10)).tolist()
    [0, 5, 10, 10]
    """
    boxes = np.rint(relative * np.tile(size, 2)).astype(np.int32)
    boxes[..., :2] = boxes[..., :2].clip(0, np.subtract(size, 1))
    boxes[..., 2:] = boxes[..., 2:].clip(boxes[..., :2] + 1, size)
    return boxes


def central_box(size: tuple[int, int], margin: float) -> np.ndarray:
    """The box that leaves the share `margin` of the photo free on each side.

    Parameters
    ----------
    size, margin : the photo's (width, height), and a share below one half.

    Returns
    -------
    One box in pixels.

    Examples
    --------
    >>> central_box((100, 50), 0.1).tolist()
    [10, 5, 90, 45]
    """
    return to_pixels(np.array([margin, margin, 1 - margin, 1 - margin]), size)
