"""The learning stage: an SVM for each cue on the chosen windows, and the responsibilities."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import expit

from loclearn_lib.boxes import iou
from loclearn_lib.cues.cue import Cue
from loclearn_lib.localization.adaptation import ObjectnessMeasures
from loclearn_lib.localization.candidates import Candidates, chosen
from loclearn_lib.localization.fixed_negatives import FixedNegatives
from loclearn_lib.localization.svm import train_svm
from loclearn_lib.runtime.cache import Arrays, shared
from loclearn_lib.runtime.stored import Part

_BACKGROUND_IOU = 0.4
_MOST_IN_CLOSED_FORM = 256  # dimensions, and photos


@dataclass(frozen=True)
class Learning(Part, stored_as="localization.Learning"):
    """How class-specific appearance is learned.

    Parameters
    ----------
    iterations : the most rounds of learning; they end sooner once a choice of windows recurs.
    top_share : each SVM is retrained on this share of the positives, those that it scores highest.
    folds : a photo is scored by SVMs trained on the other folds. With 1, an SVM scores its own
        positives, rates them highest, and little moves.
    negatives : "other photos" are those without the class, as published. "same photos" are the
        windows that overlap little with the chosen ones, and need no other photos.
    cost : the SVM's C, for each class as a whole.
    retrainings : how often the top share is chosen anew and trained on.
    standardised : whether Υ is counted from the negatives' mean in units of their spread, and ρ is
        a logistic function of it. As published, Υ is the plain distance and ρ is in proportion to it.
    full : whether each round also adapts a shape prior, objectness and the cues' weights.
    svm_weight : the weight of all SVMs together. With 0, meta-training tunes each.
    """

    iterations: int = 10
    top_share: float = 0.75
    folds: int = 4
    negatives: Literal["other photos", "same photos"] = "other photos"
    cost: float = 3.0
    retrainings: int = 1
    standardised: bool = True
    full: bool = False
    svm_weight: float = 0.0

    def described_by(self, cues: Sequence[Cue]) -> Sequence[Cue]:
        """With what this learner needs to know of a window beyond the `cues`."""
        return [*cues, ObjectnessMeasures()] if self.full else cues

    def appearance(
        self,
        candidates: Candidates,
        labels: np.ndarray,
        weights: dict[str, float],
        negatives: Arrays,
        positives: Arrays | None = None,
    ) -> np.ndarray:
        """(N, W): Σ_cue α Υ, where Υ is the signed distance from the cue's hyperplane.

        `positives` are each photo's descriptors to train on, in place of those of its chosen window.
        """
        scores, fold_of = np.zeros(candidates.objectness.shape), np.arange(len(labels)) % self.folds
        folds = np.unique(fold_of)
        masks = (fold_of != folds[:, None]) | (len(folds) == 1)
        if same := self.negatives == "same photos":
            windows = candidates.windows
            far = iou(windows, chosen(windows, labels)[:, None]) < _BACKGROUND_IOU
        prepared = {} if same else _prepared(negatives, self.cost)
        for cue, weight in weights.items():
            x, planes = candidates.features[cue], None
            examples = positives[cue] if positives else chosen(x, labels)
            if cue in prepared and len(labels) <= _MOST_IN_CLOSED_FORM:
                planes = prepared[cue].train(examples, masks, self.top_share, self.retrainings)
            for fold, train in enumerate(masks):
                against = x[far & train[:, None]] if same else negatives[cue]
                if len(against) < 2:
                    continue
                plane = (
                    self._hyperplane(examples[train], against) if planes is None else planes[fold]
                )
                normal, origin, unit = plane[:-1], -plane[-1], np.linalg.norm(plane[:-1])
                if self.standardised:  # so that folds and cues agree
                    origin, unit = (background := against @ normal).mean(), background.std()
                mine = slice(fold, None, self.folds)
                scores[mine] += weight * (x[mine] @ normal - origin) / (unit + 1e-9)
        return scores

    def responsibilities(self, scores: np.ndarray, trust: float) -> np.ndarray:
        """ρ rises with the chosen windows' appearance `scores`, stays positive, and sums to one."""
        if self.standardised:
            rho = expit(trust * (scores - scores.mean()) / (scores.std() + 1e-9))
        else:  # the thesis does not say what becomes of a negative score
            rho = scores.clip(0) + 1e-9
        return rho / rho.sum()

    def _hyperplane(self, positives: np.ndarray, negatives: np.ndarray) -> np.ndarray:
        """The normal, and then the bias."""
        normal, bias = train_svm(positives, negatives, self.cost)
        count, kept = int(np.ceil(self.top_share * len(positives))), set(range(len(positives)))
        for _ in range(self.retrainings):
            best = np.argsort(-(positives @ normal), kind="stable")[:count]
            if set(best) == kept:
                break
            kept, (normal, bias) = set(best), train_svm(positives[best], negatives, self.cost)
        return np.append(normal, np.float32(bias))


@shared
def _prepared(negatives: Arrays, cost: float) -> dict[str, FixedNegatives]:
    short = (cue for cue, x in negatives.items() if x.shape[1] <= _MOST_IN_CLOSED_FORM and len(x))
    return {cue: FixedNegatives(negatives[cue], cost) for cue in short}
