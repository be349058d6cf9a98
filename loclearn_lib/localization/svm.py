"""A linear SVM that trains in about a millisecond: learning needs hundreds for each set."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numba import njit

from loclearn_lib.runtime.stored import Part

Loss = Literal["hinge", "squared hinge"]

_MOST_EPOCHS = 1000
_RECHECK = 20  # epochs, after which all examples are visited though the others have not settled
_FINE_TOLERANCE = 0.01  # against many negatives, all scores lie within a tenth of the margin


@dataclass(frozen=True)
class Svm(Part, stored_as="localization.Svm"):
    """What the thesis leaves open about its SVMs. Meta-training chooses it.

    Parameters
    ----------
    loss, cost, balanced : as `train_svm` takes them.
    top_share : the SVM is retrained on this share of the positives, those that it scores highest.
    """

    loss: Loss = "hinge"
    cost: float = 0.3
    balanced: bool = False
    top_share: float = 0.5

    def hyperplane(
        self, positives: np.ndarray, negatives: np.ndarray, retrainings: int
    ) -> tuple[np.ndarray, float]:
        """The normal and the bias."""
        # The bias is regularised, so the origin would otherwise have a say.
        centre = negatives.mean(axis=0)
        positives, negatives = positives - centre, negatives - centre
        kept = np.arange(len(positives))
        count = math.ceil(self.top_share * len(positives))
        for _ in range(1 + retrainings):
            normal, bias = train_svm(
                positives[kept], negatives, self.cost, self.loss, self.balanced, _FINE_TOLERANCE
            )
            best = np.sort(np.argsort(-(positives @ normal), kind="stable")[:count])
            if np.array_equal(best, kept):
                break
            kept = best
        return normal, bias - float(centre @ normal)


def train_svm(
    positives: np.ndarray,
    negatives: np.ndarray,
    cost: float,
    loss: Loss = "squared hinge",
    balanced: bool = True,
    tolerance: float = 0.05,
) -> tuple[np.ndarray, float]:
    """(w, b) minimising ½(|w|² + b²) + Σ_i C_i max(0, 1 − y_i (w · x_i + b))^p.

    The `loss` says whether p is 1 or 2. Each C_i is the `cost` or, if the classes are `balanced`,
    those of one class add up to it. Dual coordinate descent (Hsieh et al., 2008) runs until no
    gradient exceeds `tolerance`.
    """
    counts = np.array([len(positives), len(negatives)])
    costs = np.full(2, float(cost)) / (counts if balanced else 1)
    if loss == "hinge":
        limits, ridges = costs, np.zeros(2)
    else:
        limits, ridges = np.full(2, np.inf), 1 / (2 * costs)
    order = np.random.default_rng(0).permutation(counts.sum())
    return _descend(positives, negatives, limits, ridges, order, tolerance)


@njit(cache=True, fastmath={"reassoc", "contract", "nsz"})  # a limit may be infinite
def _descend(
    positives: np.ndarray,
    negatives: np.ndarray,
    limits: np.ndarray,
    ridges: np.ndarray,
    order: np.ndarray,
    tolerance: float,
) -> tuple[np.ndarray, float]:
    """Few examples are support vectors. Those are visited until they settle, and then all again."""
    w, b = np.zeros(positives.shape[1], np.float32), 0.0
    duals = np.zeros(len(order))
    active = order
    for epoch in range(_MOST_EPOCHS):
        worst = 0.0
        for turn in range(len(active)):
            # Visiting the examples in one order every time converges far more slowly.
            other = (active[turn] * (2 * epoch + 1)) % (turn + 1)
            active[turn], active[other] = active[other], active[turn]
        for i in active:
            if i < len(positives):
                x, y, limit, ridge = positives[i], 1.0, limits[0], ridges[0]
            else:
                x, y, limit, ridge = negatives[i - len(positives)], -1.0, limits[1], ridges[1]
            score = norm = np.float32(0)
            for d in range(len(w)):
                score += w[d] * x[d]
                norm += x[d] * x[d]
            gradient = y * (score + b) - 1 + ridge * duals[i]
            if (gradient < 0 and duals[i] < limit) or (gradient > 0 and duals[i] > 0):
                worst = max(worst, abs(float(gradient)))
                dual = min(max(duals[i] - gradient / (norm + 1 + ridge), 0.0), limit)
                step = float(y * (dual - duals[i]))
                duals[i] = dual
                b += step
                for d in range(len(w)):
                    w[d] += np.float32(step) * x[d]
        if worst < tolerance and len(active) == len(order):
            break
        recheck = worst < tolerance or (epoch + 1) % _RECHECK == 0
        active = order if recheck else active[duals[active] > 0]
    return w, b
