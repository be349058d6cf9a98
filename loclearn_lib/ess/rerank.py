"""Beyond the slides: a second, non-linear look at many boxes of each photo.

A sum over points finds a good box within a photo, and ranks photos badly: it grows with a box's
size, and with every repeat of a word. The square roots of word shares do neither.
"""

from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np

from loclearn_lib.boxes import best_iou, iou
from loclearn_lib.ess.detector import Detections
from loclearn_lib.ess.grid import WordGrid
from loclearn_lib.ess.root_features import root_features, root_scores
from loclearn_lib.ess.structured import StructuredDetector
from loclearn_lib.ess.subwindow import search
from loclearn_lib.localization.svm import train_svm
from loclearn_lib.objectness.sampling import suppress
from loclearn_lib.runtime.cache import Arrays
from loclearn_lib.runtime.errors import InputError

_CANDIDATE_IOU = 0.6
_WRONG_IOU = 0.35  # a candidate below this is a negative example
_RANDOM_NEGATIVES, _HARD_NEGATIVES = 1000, 2000
_VOTING_IOU = 0.4


@dataclass(kw_only=True)
class RerankedDetector(StructuredDetector):
    """The structured score proposes boxes, and an SVM on `root_features` ranks them.

    Parameters
    ----------
    candidates : in a photo: the search's best box, and the best of a lattice after suppression.
    rerank_cost : the second SVM's C. It trains on random negatives, and again with the hardest.
    voting : the temperature at which a box is averaged with its neighbours; 0 leaves it as it is.
    """

    candidates: int = 60
    rerank_cost: float = 300.0
    voting: float = 0.0
    negative_ratio: float = 0.0
    overlap: float = 0.2

    def _train(self, grids: list[WordGrid], truth: list[np.ndarray]) -> Arrays:
        model, rng = super()._train(grids, truth), np.random.default_rng(self.random_state)
        snapped = [grid.to_grid(boxes) for grid, boxes in zip(grids, truth, strict=True)]
        proposed = [self._propose(grid, model["weights"]) for grid in grids]
        wrong = [
            own[best_iou(own, t) < _WRONG_IOU] for own, t in zip(proposed, snapped, strict=True)
        ]
        owner = np.repeat(np.arange(len(grids)), [len(boxes) for boxes in wrong])
        if not len(owner):
            raise InputError("every candidate covers an object: add photos without one")
        every = np.concatenate(wrong)

        def described(picks: np.ndarray) -> np.ndarray:
            photos = np.unique(owner[picks])
            return np.concatenate(
                [root_features(grids[n], every[picks[owner[picks] == n]]) for n in photos]
            )

        pairs = zip(grids, snapped, strict=True)
        positives = np.concatenate([root_features(g, boxes) for g, boxes in pairs if len(boxes)])
        picks = rng.permutation(len(owner))[:_RANDOM_NEGATIVES]
        ranker, _ = train_svm(positives, described(picks), self.rerank_cost)
        scores = [
            root_scores(g, boxes, ranker)
            for g, boxes in zip(grids, wrong, strict=True)
            if len(boxes)
        ]
        # Each photo's hardest come first, so that a few photos do not supply them all.
        ranks = np.concatenate([(-own).argsort().argsort() for own in scores])
        hardest = np.argsort(-(np.concatenate(scores) - 10 * (ranks >= 4)))[:_HARD_NEGATIVES]
        ranker, _ = train_svm(positives, described(np.union1d(picks, hardest)), self.rerank_cost)
        return model | {"ranker": ranker}

    def _for_training(self) -> Self:
        return super()._for_training().but(voting=0.0)

    def _detect(self, grid: WordGrid) -> Detections:
        proposed = self._propose(grid, self.model_["weights"])
        scores = root_scores(grid, proposed, self.model_["ranker"])
        left, boxes = np.argsort(-scores, kind="stable"), []
        kept: list[int] = []
        while len(left) and len(kept) < self.count:
            box = proposed[left[0]]
            if self.voting:
                votes = np.exp((scores[left] - scores[left[0]]) / self.voting)
                votes *= iou(proposed[left], box) > _VOTING_IOU
                box = votes @ proposed[left] / votes.sum()
            boxes.append(box)
            kept.append(left[0])
            left = left[1:][iou(proposed[left[1:]], box) <= self.overlap]
        return Detections(grid.to_photo(np.array(boxes)), scores[kept])

    def _propose(self, grid: WordGrid, weights: np.ndarray) -> np.ndarray:
        """The lattice is scored by the first level of the pyramid alone."""
        maps, lattice = grid.score_maps(weights), _lattice(*grid.shape)
        sums = np.pad(maps[0].cumsum(axis=0).cumsum(axis=1), ((1, 0), (1, 0)))
        left, top, right, bottom = lattice.T
        scores = sums[bottom, right] - sums[bottom, left] - sums[top, right] + sums[top, left]
        others = lattice[suppress(lattice, scores, self.candidates - 1, _CANDIDATE_IOU)]
        return np.vstack([search(maps, levels=self.levels).box, others])


@cache
def _lattice(columns: int, rows: int) -> np.ndarray:
    """Boxes of sizes a factor of 1.3 apart, in steps of a fifth of their size, none very thin."""

    def intervals(side: int) -> np.ndarray:
        sizes = np.unique(np.rint(side / 1.3 ** np.arange(8)).clip(min(side, 2))).astype(int)
        starts = [np.linspace(0, side - n, 1 + round(5 * (side - n) / n)).round() for n in sizes]
        return np.unique(
            [(s, s + n) for own, n in zip(starts, sizes, strict=True) for s in own], axis=0
        )

    boxes = np.array(
        [(x0, y0, x1, y1) for x0, x1 in intervals(columns) for y0, y1 in intervals(rows)]
    )
    aspects = abs(np.log((boxes[:, 2] - boxes[:, 0]) / (boxes[:, 3] - boxes[:, 1])))
    return boxes[aspects <= max(np.log(3.5), aspects.min())].astype(np.int64)
