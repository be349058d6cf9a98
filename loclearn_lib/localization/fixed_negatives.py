"""The SVMs of `train_svm`, for many sets of positives against the same negatives.

At a small C no negative lies beyond its margin, so the negatives' loss is one quadratic form H. What
is left is a problem in as many variables as there are positives:

    w = w₀ + H⁻¹ Pᵀ a,   where a ≥ 0 minimises  ½ aᵀ (P H⁻¹ Pᵀ + n / 2C) a − aᵀ (1 − P w₀).
"""

import numpy as np
from numba import njit

from loclearn_lib.localization.svm import TOLERANCE

_MOST_EPOCHS = 200


class FixedNegatives:
    """(M, D) negatives, at a `cost` for each class. Preparing takes O(MD²), so D should be small."""

    def __init__(self, negatives: np.ndarray, cost: float) -> None:
        rows = _with_ones(negatives)
        form = np.eye(rows.shape[1]) + 2 * cost / len(rows) * (rows.T @ rows)
        self.negatives, self.cost, self.inverse = negatives, cost, np.linalg.inv(form)
        self.start = -2 * cost * self.inverse @ rows.mean(axis=0)

    def train(
        self, positives: np.ndarray, masks: np.ndarray, top_share: float, retrainings: int
    ) -> np.ndarray | None:
        """(F, D + 1) normals and biases, for the positives that each of F masks marks.

        Each is retrained on its `top_share`. None if a negative does pass its margin.
        """
        rows = _with_ones(positives)
        pulls = rows @ self.inverse
        duals = _duals(pulls @ rows.T, rows @ self.start, masks, self.cost, top_share, retrainings)
        planes = (self.start + duals @ pulls).astype(np.float32)
        lowest = (self.negatives @ planes[:, :-1].T + planes[:, -1]).min()
        return planes if lowest > -1 - TOLERANCE else None


def _with_ones(rows: np.ndarray) -> np.ndarray:
    return np.column_stack([rows, np.ones(len(rows))])


@njit(cache=True)
def _duals(
    kernel: np.ndarray,
    margins: np.ndarray,
    masks: np.ndarray,
    cost: float,
    top_share: float,
    retrainings: int,
) -> np.ndarray:
    found = np.zeros(masks.shape)
    for duals, mask in zip(found, masks):  # noqa: B905, since numba's zip has no strict
        members = kept = np.flatnonzero(mask)
        for _ in range(1 + retrainings):
            duals[:], scores, ridge = 0, margins.copy(), len(kept) / (2 * cost)
            for _ in range(_MOST_EPOCHS):
                worst = 0.0
                for i in kept:
                    gradient = scores[i] - 1 + ridge * duals[i]
                    step = max(-gradient / (kernel[i, i] + ridge), -duals[i])
                    worst, duals[i] = max(worst, abs(step) * ridge), duals[i] + step
                    for j in range(len(scores)):
                        scores[j] += step * kernel[i, j]
                if worst < 1e-6:
                    break
            order = np.argsort(-scores[members], kind="mergesort")
            best = np.sort(members[order[: int(np.ceil(top_share * len(members)))]])
            if np.array_equal(best, kept):
                break
            kept = best
    return found
