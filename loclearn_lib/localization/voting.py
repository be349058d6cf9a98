"""Beyond the papers: a box from all of a photo's candidates, not from its best one alone."""

import numpy as np
from scipy.special import softmax

from loclearn_lib.boxes import iou
from loclearn_lib.localization.candidates import Candidates, chosen
from loclearn_lib.metrics import soft_correct

_NEIGHBOUR_IOU = 0.4


def conditional_costs(
    candidates: Candidates,
    unary: np.ndarray,
    weights: dict[str, float],
    rho: np.ndarray,
    labels: np.ndarray,
) -> np.ndarray:
    """(N, W): the energy of each window while the other photos keep their labels.

    A row is divided by its photo's ρ, and is right up to a constant.
    """
    costs = unary.astype(np.float64)
    for cue, weight in weights.items():
        x = candidates.features[cue]
        pulls = rho[:, None] * chosen(x, labels)
        others = (pulls.sum(axis=0) - pulls).astype(np.float32)
        norms = np.einsum("nwd,nwd->nw", x, x)
        costs += weight * (
            (rho.sum() - rho)[:, None] * norms - 2 * np.einsum("nwd,nd->nw", x, others)
        )
    return costs


def vote(windows: np.ndarray, costs: np.ndarray, temperature: float) -> np.ndarray:
    """One photo's box, reading exp(−cost / temperature) as where the object is.

    The window with the best expected score wins, and is averaged with its neighbours.
    """
    chances = softmax(-costs / temperature)
    likely = np.argsort(-chances, kind="stable")[:200]
    windows, chances = windows[likely], chances[likely]
    ious = iou(windows[:, None], windows)
    winner = (soft_correct(ious) @ chances).argmax()
    votes = chances * (ious[winner] > _NEIGHBOUR_IOU)
    return np.floor(votes @ windows / votes.sum() + 0.5).astype(windows.dtype)
