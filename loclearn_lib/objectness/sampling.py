"""Two ways to pick windows from a scored pool. Both return indices into it."""

import numpy as np
from numba import njit


def sample_multinomial(scores: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Independent draws in proportion to the scores. A longer sample starts with the shorter."""
    totals = (scores.astype(np.float64) + 1e-12).cumsum()  # a blank photo scores zero everywhere
    draws, chosen = rng.random(count) * totals[-1], np.empty(count, np.int64)
    order = draws.argsort()  # looked up in order, they take a fifth of the time of `rng.choice`
    chosen[order] = totals[:-1].searchsorted(draws[order], side="right")
    return chosen


def suppress(windows: np.ndarray, scores: np.ndarray, count: int, overlap: float) -> np.ndarray:
    """Non-maximum suppression: the best windows whose IoU with each other is at most `overlap`.

    When too few survive, the best of the suppressed follow them, up to the size of the pool.
    """
    order = np.argsort(-scores, kind="stable")
    kept = _survivors(windows[order].astype(np.float64), count, overlap)
    return np.concatenate([order[kept], order[~kept]])[:count]


@njit(cache=True)
def _survivors(windows: np.ndarray, count: int, overlap: float) -> np.ndarray:
    kept = np.zeros(len(windows), np.bool_)
    leaders = np.empty((count, 4))
    found = 0
    for w, (x0, y0, x1, y1) in enumerate(windows):
        if found == count:
            break
        for u0, v0, u1, v1 in leaders[:found]:
            shared = max(min(x1, u1) - max(x0, u0), 0) * max(min(y1, v1) - max(y0, v0), 0)
            if shared > overlap * ((x1 - x0) * (y1 - y0) + (u1 - u0) * (v1 - v0) - shared):
                break
        else:
            kept[w], leaders[found] = True, windows[w]
            found += 1
    return kept
