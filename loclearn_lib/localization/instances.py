"""From a solved CRF to what a user wants: distinct boxes in each photo, with the chance of each."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression

from loclearn_lib.boxes import area, best_iou, intersection, iou
from loclearn_lib.inference.nodes import CRF
from loclearn_lib.localization.candidates import Candidates, chosen
from loclearn_lib.localization.loop import Loop, Potentials
from loclearn_lib.localization.voting import conditional_costs, vote
from loclearn_lib.metrics import PASCAL_IOU
from loclearn_lib.runtime.cache import Arrays

_SAME_IOU = 0.3
_SAME_SHARE = 0.7  # of the smaller of two boxes


class Instances(NamedTuple):
    """One photo's (K, 4) boxes, best first, and (K, 3) signs of whether each is right.

    The signs are the logit of its unary score, how much less than is usual in the set it resembles
    the other photos' boxes, and whether it comes after the first.
    """

    boxes: np.ndarray
    signs: np.ndarray

    def chances(self, calibration: np.ndarray) -> np.ndarray:
        """That each box covers an object. A later box is never given more than an earlier one."""
        return np.minimum.accumulate(expit(self.signs @ calibration[1:] + calibration[0]))


def pinned_say(pinned: np.ndarray) -> np.ndarray:
    """A factor on each photo's weight, such that the pinned ones have half of the say at least."""
    return np.where(pinned, max(1, (~pinned).sum() / max(pinned.sum(), 1)), 1.0)


@dataclass(frozen=True)
class _Pinned(Potentials):
    pinned: np.ndarray

    def weigh(self, rho: np.ndarray) -> np.ndarray:
        return rho * pinned_say(self.pinned) / (rho @ pinned_say(self.pinned))

    def crf(
        self, candidates: Candidates, unary: np.ndarray, weights: dict[str, float], rho: np.ndarray
    ) -> CRF:
        return super().crf(candidates, unary, weights, self.weigh(rho))


def find_instances(
    loop: Loop, candidates: Candidates, negatives: Arrays, pinned: np.ndarray, most: int
) -> list[Instances]:
    """Run the loop, then take each photo's best boxes in turn, given the others' first.

    Photos that are `pinned` have the pinned box as every candidate.
    """
    potentials, weights = _Pinned(pinned), loop.weights
    plain = replace(loop, potentials=potentials, weights=replace(weights, voting=0))
    labels = plain.run(candidates, negatives).labels[-1]
    unary, rho = loop.adapted(candidates, labels, negatives)
    rho = potentials.weigh(rho)
    costs = conditional_costs(candidates, unary, weights.pairwise, rho, labels)
    strange = conditional_costs(candidates, 0 * unary, weights.pairwise, rho, labels)
    strange -= np.median(chosen(strange, labels))
    likely = logit(candidates.objectness.clip(1e-3, 1 - 1e-3))

    found = []
    for n, windows in enumerate(candidates.windows):
        left, signs = np.arange(len(windows)), []
        boxes: list[np.ndarray] = []
        while len(left) and len(boxes) < most:
            best = left[costs[n, left].argmin()]
            box = windows[best]
            if weights.voting:
                box = vote(windows[left], costs[n, left], weights.voting)
            if not boxes or distinct(box[None], np.array(boxes))[0]:
                signs.append((likely[n, best], strange[n, best], bool(boxes)))
                boxes.append(box)
            left = left[distinct(windows[left], box[None]) & (left != best)]
        found.append(Instances(np.array(boxes), np.array(signs)))
    return found


def distinct(boxes: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Which of (W, 4) boxes neither overlap much with any of `others`, nor nest with one."""
    smaller = np.minimum(area(boxes)[:, None], area(others))
    nested = intersection(boxes[:, None], others) > _SAME_SHARE * smaller
    return ~(nested | (iou(boxes[:, None], others) > _SAME_IOU)).any(axis=1)


def calibrate(found: Sequence[Instances], truth: Sequence[np.ndarray]) -> np.ndarray:
    """The intercept and the weights of a logistic regression of being right on the signs."""
    right = np.concatenate(
        [best_iou(f.boxes, t) > PASCAL_IOU for f, t in zip(found, truth, strict=True)]
    )
    signs = np.concatenate([one.signs for one in found])
    # One right and one wrong box more, so that a few photos which all agree still give a fit.
    signs, right = np.vstack([signs, np.zeros((2, 3))]), np.append(right, [True, False])
    model = LogisticRegression(C=100, max_iter=1000).fit(signs, right)
    return np.concatenate([model.intercept_, model.coef_[0]])
