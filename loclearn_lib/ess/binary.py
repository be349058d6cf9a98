"""The slides' baseline: the same words and search, with weights from a binary SVM.

The SVM has a squared hinge loss. It weighs its true boxes as much as its negatives, which are 4,000
random boxes.
"""

from dataclasses import dataclass

import numpy as np

from loclearn_lib.ess.detector import Detector
from loclearn_lib.ess.grid import WordGrid
from loclearn_lib.ess.subwindow import best_box
from loclearn_lib.localization.svm import train_svm
from loclearn_lib.runtime.cache import Arrays
from loclearn_lib.runtime.errors import InputError


@dataclass(kw_only=True)
class BinaryDetector(Detector, stored_as="ess.BinaryDetector"):
    """True boxes against `negative_boxes` random boxes from the photos that lack the object.

    Parameters
    ----------
    mining_rounds : how often the best box of each such photo joins them, as a hard negative.
    negative_boxes : as above. The others are those of `Detector`.
    """

    negative_boxes: int = 4000
    mining_rounds: int = 0

    def _train(self, grids: list[WordGrid], truth: list[np.ndarray]) -> Arrays:
        rng = np.random.default_rng(self.random_state)
        empty = [grid for grid, boxes in zip(grids, truth, strict=True) if not len(boxes)]
        if not empty:
            raise InputError("binary training needs photos without the object")
        positives = [
            grid.features(tuple(box), self.levels).ravel()
            for grid, boxes in zip(grids, truth, strict=True)
            for box in grid.to_grid(boxes).tolist()
        ]
        negatives = []
        for k in range(self.negative_boxes):
            grid = empty[k % len(empty)]
            (left, right), (top, bottom) = (
                sorted(rng.choice(side + 1, 2, replace=False).tolist()) for side in grid.shape
            )
            negatives.append(grid.features((left, top, right, bottom), self.levels).ravel())

        def trained() -> np.ndarray:
            # The bias is the same for every box, so it changes no ranking.
            weights, _ = train_svm(np.array(positives), np.array(negatives), self.cost)
            return weights.astype(np.float64).reshape(-1, self.words.bins)

        for _ in range(self.mining_rounds):
            weights = trained()
            for grid in empty:
                hardest = best_box(grid.score_maps(weights), levels=self.levels)
                negatives.append(grid.features(hardest.box, self.levels).ravel())
        return {"weights": trained()}
