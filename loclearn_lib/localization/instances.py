"""From a solved CRF to what a user wants: distinct boxes in each photo, with their probabilities."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression

from loclearn_lib.boxes import area, best_iou, intersection, iou
from loclearn_lib.localization.candidates import chosen
from loclearn_lib.localization.loop import UNARY_TERMS, Localization, total, vote
from loclearn_lib.metrics import PASCAL_IOU

UNCALIBRATED = np.array([0.0, 1, 0, 0])  # gives a box its objectness
CALIBRATED_INSTANCES = 3  # of each photo
_SAME_IOU = 0.3
_SAME_SHARE = 0.7  # of the smaller of two boxes


class Ranked(NamedTuple):
    """One photo's (K, 4) boxes, best first, and (K, 3) features that say whether each is right.

    Those are the logit of its objectness, how much less than is usual in the set it resembles the
    other photos' boxes, and whether it comes after the first.
    """

    boxes: np.ndarray
    features: np.ndarray

    def probabilities(self, calibration: np.ndarray) -> np.ndarray:
        """That each box covers an object. A later box is never given more than an earlier one."""
        return np.minimum.accumulate(expit(self.features @ calibration[1:] + calibration[0]))


def ranked_boxes(found: Localization, top: int, voting: float = 0.0) -> list[Ranked]:
    """Each photo's box, and then its next best in turn, given the other photos' choices."""
    costs, unlikeness = total(found.costs), total(found.costs, UNARY_TERMS)
    unlikeness -= np.median(chosen(unlikeness, found.labels[-1]))
    logits, ranked = logit(found.objectness.clip(1e-3, 1 - 1e-3)), []
    for n, windows in enumerate(found.windows):
        left, best = np.arange(len(windows)), found.labels[-1, n]
        boxes, features = [box := found.boxes[n]], [(logits[n, best], unlikeness[n, best], 0)]
        while len(boxes) < top:
            if not len(left := left[distinct(windows[left], box[None]) & (left != best)]):
                break
            best = left[costs[n, left].argmin()]
            box = vote(windows[left], costs[n, left], voting) if voting else windows[best]
            if distinct(box[None], np.array(boxes))[0]:
                features.append((logits[n, best], unlikeness[n, best], 1))
                boxes.append(box)
        ranked.append(Ranked(np.array(boxes), np.array(features)))
    return ranked


def distinct(boxes: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Which of (W, 4) boxes neither overlap much with any of `others`, nor nest with one."""
    smaller = np.minimum(area(boxes)[:, None], area(others))
    nested = intersection(boxes[:, None], others) > _SAME_SHARE * smaller
    return ~(nested | (iou(boxes[:, None], others) > _SAME_IOU)).any(axis=1)


def calibrate(found: Sequence[Ranked], truth: Sequence[np.ndarray]) -> np.ndarray:
    """The intercept and the weights of a logistic regression of being right on the features."""
    right = [best_iou(f.boxes, t) > PASCAL_IOU for f, t in zip(found, truth, strict=True)]
    # One right and one wrong box more, so that a few photos which all agree still give a fit.
    features = np.vstack([*(one.features for one in found), np.zeros((2, 3))])
    model = LogisticRegression(C=100, max_iter=1000).fit(features, np.hstack([*right, True, False]))
    return np.concatenate([model.intercept_, model.coef_[0]])
