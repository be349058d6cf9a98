"""The learning stage: an SVM for each cue on the chosen windows, and the responsibilities."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from scipy.special import expit

from loclearn_lib.boxes import iou
from loclearn_lib.cues.cue import Cue
from loclearn_lib.localization.adaptation import ObjectnessMeasures
from loclearn_lib.localization.candidates import Candidates, chosen
from loclearn_lib.localization.svm import Svm
from loclearn_lib.localization.weights import Weights
from loclearn_lib.runtime.cache import Arrays
from loclearn_lib.runtime.stored import Part

_BACKGROUND_IOU = 0.4


@dataclass(frozen=True)
class Learning(Part, stored_as="localization.Learning"):
    """How class-specific appearance is learned.

    Parameters
    ----------
    iterations : the most rounds of learning; they end sooner once a choice of windows recurs.
    top_share : each SVM is retrained on this share of the positives, those that it scores highest.
        With 0, meta-training tunes it.
    folds : a photo is scored by SVMs trained on the other folds. With 1, as published, an SVM scores
        its own positives.
    negatives : "other photos" are those without the class, as published. "same photos" are the
        windows that overlap little with the chosen ones, and need no other photos.
    cost : the SVM's C, for each example. With 0, meta-training tunes it.
    retrainings : how often the top share is chosen anew and trained on.
    standardised : whether Υ is counted from the negatives' mean in units of their spread, and ρ is
        a logistic function of it. As published, Υ is the plain distance and ρ is linear in it.
    full : whether each round also adapts a shape prior, objectness and the cues' weights.
    svm_weight : the weight of all SVMs together. With 0, meta-training tunes each.
    """

    iterations: int = 10
    top_share: float = 0.0
    folds: int = 4
    negatives: Literal["other photos", "same photos"] = "other photos"
    cost: float = 0.0
    retrainings: int = 1
    standardised: bool = True
    full: bool = False
    svm_weight: float = 0.0

    def described_by(self, cues: Sequence[Cue]) -> Sequence[Cue]:
        """With what this learner needs to know of a window beyond the `cues`."""
        return [*cues, ObjectnessMeasures()] if self.full else cues

    def svm(self, tuned: Svm) -> Svm:
        """The tuned SVM, but for what this learner fixes."""
        cost = self.cost or tuned.cost
        return replace(tuned, cost=cost, top_share=self.top_share or tuned.top_share)

    def appearance(
        self,
        candidates: Candidates,
        labels: np.ndarray,
        weights: Weights,
        negatives: Arrays,
        positives: Arrays | None = None,
    ) -> np.ndarray:
        """(N, W): Σ_cue α Υ, where Υ is the signed distance from the cue's hyperplane.

        `positives` are each photo's descriptors to train on, in place of those of its chosen window.
        """
        svm = self.svm(weights.svm)
        scores = np.zeros(candidates.objectness.shape)
        fold_of = np.arange(len(labels)) % self.folds
        folds = np.unique(fold_of)
        if same := self.negatives == "same photos":
            windows = candidates.windows
            far = iou(windows, chosen(windows, labels)[:, None]) < _BACKGROUND_IOU
        for cue, weight in weights.appearance.items():
            x = candidates.features[cue]
            examples = positives[cue] if positives else chosen(x, labels)
            for fold in folds:
                train = (fold_of != fold) | (len(folds) == 1)
                against = x[far & train[:, None]] if same else negatives[cue]
                if len(against) < 2:
                    continue
                normal, bias = svm.hyperplane(examples[train], against, self.retrainings)
                origin, unit = -bias, np.linalg.norm(normal)
                if self.standardised:  # so that folds and cues agree
                    background = against @ normal
                    origin, unit = background.mean(), background.std()
                mine = slice(fold, None, self.folds)
                scores[mine] += weight * (x[mine] @ normal - origin) / (unit + 1e-9)
        return scores

    def responsibilities(self, scores: np.ndarray, trust: float) -> np.ndarray:
        """ρ rises with the chosen windows' appearance `scores`, stays positive, and sums to one."""
        if self.standardised:
            rho = expit(trust * (scores - scores.mean()) / (scores.std() + 1e-9))
        elif trust:  # counted from under the lowest score, since nearly all are negative
            rho = 1 + trust * (scores - scores.min()) / (np.ptp(scores) + 1e-9)
        else:  # as written: in proportion, where the score is positive
            rho = scores.clip(0) + 1e-9
        return rho / rho.sum()
