"""Scores of chosen windows, and their uncertainty."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from loclearn_lib.boxes import best_iou

PASCAL_IOU = 0.5
_RESAMPLES = 2000


class Estimate(NamedTuple):
    """A value with its 95% interval. Formats as `37.2 (33.0 to 41.5)` under `:.1f`."""

    value: float
    low: float
    high: float

    def __format__(self, spec: str) -> str:
        return f"{self.value:{spec}} ({self.low:{spec}} to {self.high:{spec}})"


def overlaps(windows: np.ndarray, truth: Sequence[np.ndarray]) -> np.ndarray:
    """For windows of shape (N, ..., 4), each one's IoU with the nearest true box of its photo."""
    return np.array([best_iou(own, boxes) for own, boxes in zip(windows, truth, strict=True)])


def hits(ious: np.ndarray) -> np.ndarray:
    """From (..., W) IoUs: does any of a photo's candidates cover an object? Its mean is the hit-rate."""
    return ious.max(axis=-1) > PASCAL_IOU


def signal_share(ious: np.ndarray) -> np.ndarray:
    """From (..., W) IoUs: the share of a photo's candidates that cover an object. Its mean is the SNR."""
    return (ious > PASCAL_IOU).mean(axis=-1)


def soft_correct(ious: np.ndarray) -> np.ndarray:
    """A smooth stand-in for IoU > 0.5 to tune on: a ramp from 0 at IoU 0.3 to 1 at 0.7."""
    return (ious.clip(0.3, 0.7) - 0.3) / 0.4


def bootstrap(by_set: Sequence[np.ndarray], random_state: int = 0) -> Estimate:
    """The mean over sets of each set's mean, with a percentile interval over its photos.

    For a paired comparison, pass each photo's difference.
    """
    rng = np.random.default_rng(random_state)
    means = [rng.choice(values, (_RESAMPLES, len(values))).mean(axis=1) for values in by_set]
    low, high = np.quantile(np.mean(means, axis=0), (0.025, 0.975))
    return Estimate(float(np.mean([np.mean(values) for values in by_set])), float(low), float(high))
