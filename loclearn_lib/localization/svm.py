"""A linear SVM that trains in a fraction of a millisecond: learning needs hundreds for each set."""

import numpy as np
from numba import njit

TOLERANCE = 0.05
_MOST_EPOCHS = 200


def train_svm(
    positives: np.ndarray, negatives: np.ndarray, cost: float, tolerance: float = TOLERANCE
) -> tuple[np.ndarray, float]:
    """(w, b) minimising ½(|w|² + b²) + Σ_i C_i max(0, 1 − y_i (w · x_i + b))².

    The C_i of each class add up to `cost`, so the few positives weigh as much as all negatives.
    Dual coordinate descent (Hsieh et al., 2008) runs until no gradient exceeds `tolerance`.
    """
    order = np.random.default_rng(0).permutation(len(positives) + len(negatives))
    return _descend(positives, negatives, cost, order, tolerance)


@njit(cache=True, fastmath=True)
def _descend(
    positives: np.ndarray, negatives: np.ndarray, cost: float, order: np.ndarray, tolerance: float
) -> tuple[np.ndarray, float]:
    w, b = np.zeros(positives.shape[1], np.float32), 0.0
    duals = np.zeros(len(order))
    for epoch in range(_MOST_EPOCHS):
        worst = 0.0
        for turn in range(len(order)):
            # Visiting the examples in one order every time converges far more slowly.
            other = (order[turn] * (2 * epoch + 1)) % (turn + 1)
            order[turn], order[other] = order[other], order[turn]
        for i in order:
            if i < len(positives):
                x, y, ridge = positives[i], 1.0, len(positives) / (2 * cost)
            else:
                x, y, ridge = negatives[i - len(positives)], -1.0, len(negatives) / (2 * cost)
            score = norm = np.float32(0)
            for d in range(len(w)):
                score += w[d] * x[d]
                norm += x[d] * x[d]
            gradient = y * (score + b) - 1 + ridge * duals[i]
            if gradient < 0 or duals[i] > 0:
                worst = max(worst, abs(float(gradient)))
                step = float(max(-gradient / (norm + 1 + ridge), -duals[i]))
                duals[i] += step
                b += step * y
                scale = np.float32(step * y)
                for d in range(len(w)):
                    w[d] += scale * x[d]
        if worst < tolerance:
            break
    return w, b
