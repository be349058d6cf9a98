"""Beyond the papers: a box from all of a photo's candidates, not from its best one alone."""

import numpy as np
from scipy.special import softmax

from loclearn_lib.boxes import iou
from loclearn_lib.metrics import soft_correct

_NEIGHBOUR_IOU = 0.4


def vote(windows: np.ndarray, costs: np.ndarray, temperature: float) -> np.ndarray:
    """One photo's box, reading exp(−cost / temperature) as where the object is.

    The window with the best expected score wins, and is averaged with its neighbours.
    """
    probabilities = softmax(-costs / temperature)
    likely = np.argsort(-probabilities, kind="stable")[:200]
    windows, probabilities = windows[likely], probabilities[likely]
    ious = iou(windows[:, None], windows)
    winner = (soft_correct(ious) @ probabilities).argmax()
    votes = probabilities * (ious[winner] > _NEIGHBOUR_IOU)
    return np.floor(votes @ windows / votes.sum() + 0.5).astype(windows.dtype)
