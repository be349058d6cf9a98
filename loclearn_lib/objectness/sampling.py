"""Two ways to pick windows from a scored pool. Both return indices into it."""

import numpy as np
from numba import njit

_LEAST_CHANCE = 1e-4  # of the best window's, which bounds the number of trials


def sample_multinomial(scores: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Independent draws in proportion to the scores. A longer sample starts with the shorter.

    Each draw is a rejection test with random numbers of its own, so noise on the scores can flip
    only a near tie. In a cumulative sum, one changed score would shift every draw after it.
    """
    chances = np.maximum(scores / (scores.max() or 1), _LEAST_CHANCE)  # a blank photo scores zero
    return _first_accepted(chances, rng.integers(2**64, size=count, dtype=np.uint64))


@njit(cache=True)
def _first_accepted(chances: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """Each key seeds a SplitMix64. Half of its bits name a window, and half are that one's test."""
    chosen, half = np.empty(len(keys), np.int64), np.uint64(32)
    for k, state in enumerate(keys):
        while True:
            state += np.uint64(0x9E3779B97F4A7C15)
            bits = (state ^ state >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
            bits = (bits ^ bits >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
            bits ^= bits >> np.uint64(31)
            window = (bits >> half) * np.uint64(len(chances)) >> half
            if np.uint32(bits) < chances[window] * 2.0**32:
                break
        chosen[k] = window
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
