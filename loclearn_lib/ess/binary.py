"""The slides' baseline: the same words and search, with weights from a binary SVM."""

from dataclasses import dataclass

import numpy as np

from loclearn_lib.ess.detector import Detector
from loclearn_lib.ess.grid import WordGrid
from loclearn_lib.localization.svm import train_svm
from loclearn_lib.runtime.cache import Arrays
from loclearn_lib.runtime.errors import InputError


@dataclass(kw_only=True)
class BinaryDetector(Detector):
    """True boxes against `negative_boxes` random boxes from the photos that lack the object.

    Parameters
    ----------
    negative_boxes : as above. The others are those of `Detector`.

    Examples
    --------
    >>> from loclearn_lib.data import load_data
    >>> fish = load_data(test_photos=3).test_sets[0]
    >>> from loclearn_lib.cues import SurfWords
    >>> BinaryDetector(words=SurfWords(16), negative_boxes=50).fit([fish]).locate(fish).boxes.shape
    (3, 4)
    """

    negative_boxes: int = 4000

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
        # The bias is the same for every box, so it changes no ranking.
        weights, _ = train_svm(np.array(positives), np.array(negatives), self.cost)
        return {"weights": weights.astype(np.float64).reshape(-1, self.words.bins)}
