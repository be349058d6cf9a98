"""The learning stage: an SVM for each cue on the chosen windows, and the responsibilities."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import expit

from loclearn_lib.boxes import iou
from loclearn_lib.localization.candidates import Candidates, chosen
from loclearn_lib.localization.svm import train_svm
from loclearn_lib.runtime.cache import Arrays
from loclearn_lib.runtime.stored import Part

_BACKGROUND_IOU = 0.4


@dataclass(frozen=True)
class Learning(Part):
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

    Examples
    --------
    >>> from loclearn_lib import LocLearn
    >>> LocLearn(learning=Learning(negatives="same photos")).needs_negatives
    False
    """

    iterations: int = 10
    top_share: float = 0.75
    folds: int = 4
    negatives: Literal["other photos", "same photos"] = "other photos"
    cost: float = 3.0
    retrainings: int = 1
    standardised: bool = True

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
        scores = np.zeros(candidates.objectness.shape)
        far = iou(candidates.windows, chosen(candidates.windows, labels)[:, None]) < _BACKGROUND_IOU
        fold_of = np.arange(len(labels)) % self.folds
        for fold in np.unique(fold_of):
            train = fold_of != fold if fold_of.any() else fold_of == fold
            for cue, weight in weights.items():
                x = candidates.features[cue]
                against = (
                    x[far & train[:, None]] if self.negatives == "same photos" else negatives[cue]
                )
                if len(against) < 2:
                    continue
                examples = positives[cue] if positives else chosen(x, labels)
                normal, bias = self._hyperplane(examples[train], against)
                origin, unit = -bias, np.linalg.norm(normal)
                if self.standardised:  # so that folds and cues agree
                    origin, unit = (background := against @ normal).mean(), background.std()
                for n in np.flatnonzero(fold_of == fold):
                    scores[n] += weight * (x[n] @ normal - origin) / (unit + 1e-9)
        return scores

    def responsibilities(self, scores: np.ndarray, trust: float) -> np.ndarray:
        """ρ rises with the chosen windows' appearance `scores`, stays positive, and sums to one."""
        if self.standardised:
            rho = expit(trust * (scores - scores.mean()) / (scores.std() + 1e-9))
        else:  # the thesis does not say what becomes of a negative score
            rho = scores.clip(0) + 1e-9
        return rho / rho.sum()

    def _hyperplane(self, positives: np.ndarray, negatives: np.ndarray) -> tuple[np.ndarray, float]:
        normal, bias = train_svm(positives, negatives, self.cost)
        count, kept = int(np.ceil(self.top_share * len(positives))), set(range(len(positives)))
        for _ in range(self.retrainings):
            best = np.argsort(-(positives @ normal), kind="stable")[:count]
            if set(best) == kept:
                break
            kept, (normal, bias) = set(best), train_svm(positives[best], negatives, self.cost)
        return normal, bias
