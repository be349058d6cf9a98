"""Precision and recall of unchecked labels, from a random sample of photos that the user corrects."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.stats import beta, norm, t

from loclearn_lib.boxes import iou
from loclearn_lib.data.annotations import Instance
from loclearn_lib.metrics import PASCAL_IOU, Estimate
from loclearn_lib.tool.job import boxes_of


def matches(shown: Sequence[Instance], truth: Sequence[Instance]) -> dict[int, int]:
    """The most pairs of a box and an object that have one class and an IoU above a half."""
    alike = np.reshape([a.label == b.label for a in shown for b in truth], (len(shown), len(truth)))
    overlap = iou(boxes_of(shown)[:, None], boxes_of(truth))
    fitting = (overlap > PASCAL_IOU) * alike
    pairs = zip(
        *linear_sum_assignment(fitting * (len(truth) + overlap), maximize=True), strict=True
    )
    return {int(a): int(b) for a, b in pairs if fitting[a, b]}


def tally(shown: Sequence[Instance], truth: Sequence[Instance]) -> tuple[int, int, int]:
    """How many boxes of a photo are right, how many there are, and how many objects."""
    return len(matches(shown, truth)), len(shown), len(truth)


def share(right: np.ndarray, counts: np.ndarray) -> Estimate | None:
    """Σ right / Σ counts in percent, from a value of each for each sampled photo.

    One photo's boxes fail together, so they count as fewer trials: as many as would give the
    variance that the photos show (Korn and Graubard's interval). If all agree, a photo is one trial.
    """
    photos, total = np.count_nonzero(counts), counts.sum()
    if not photos:
        return None
    value, trials = right.sum() / total, float(photos)
    if photos > 1 and (squares := ((right - value * counts) ** 2).sum()) > 1e-9:
        variance = squares / total**2 * photos / (photos - 1)
        uncertain = (norm.ppf(0.975) / t.ppf(0.975, photos - 1)) ** 2
        trials = max(trials, uncertain * min(value * (1 - value) / variance, total))
    good, bad = value * trials, (1 - value) * trials
    low = beta.ppf(0.025, good, bad + 1) if good else 0
    high = beta.ppf(0.975, good + 1, bad) if bad else 1
    return Estimate(*(100 * float(x) for x in (value, low, high)))
