"""Detectors trained for each class, and their average precision."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from loclearn_lib.data.annotations import CORNERS, Annotated
from loclearn_lib.data.dataset import Dataset
from loclearn_lib.ess import Detections, Detector, Ranking, estimate, photo_draws, rank
from loclearn_lib.localization.result import Result
from loclearn_lib.metrics import Estimate
from loclearn_lib.runtime.workers import parallel_map


class Run(NamedTuple):
    detector: Detector
    result: Result
    ranking: Ranking


class DetectionBoard:
    """Scores on `test`, for those of `classes` that both splits have. All share one resampling.

    Parameters
    ----------
    train, test, classes : annotated photos to train and to score on, and the classes to detect.
    """

    def __init__(
        self, train: Sequence[Annotated], test: Sequence[Annotated], classes: Sequence[str]
    ) -> None:
        self.train, self.test = Dataset(train), Dataset(test)
        self.classes = [c for c in classes if c in self.train.classes and c in self.test.classes]
        self.runs: dict[str, dict[str, Run]] = {}  # by setup and class
        self._draws = photo_draws(len(test))

    def __repr__(self) -> str:
        return f"DetectionBoard({len(self.runs)} setups on {len(self.classes)} classes)"

    def run(
        self, name: str, detector: Detector, labels: Callable[[str], Dataset] | None = None
    ) -> None:
        """Train for each class, on its true boxes or on what `labels` gives for it, and detect."""
        test = self.test

        def detect(examples: Dataset) -> tuple[Detector, Result]:
            fitted = detector.but().fit(examples)
            return fitted, fitted.locate(test, top=fitted.count)

        found = parallel_map(detect, map(labels or self.train.of_class, self.classes), name)
        pairs = zip(self.classes, found, strict=True)
        self.runs[name] = {c: Run(*pair, rank(pair[1], test, c)) for c, pair in pairs}

    def best_cost(self, detector: Detector, costs: Sequence[float]) -> pd.Series:
        """The `area` at each C. Where the best is at an end, the grid grows there, three times at most."""
        areas = pd.Series({cost: self.area(detector.but(cost=cost)) for cost in sorted(costs)})
        for _ in range(3 if len(costs) > 1 else 0):
            if (best := areas.idxmax()) not in areas.index[[0, -1]]:
                break
            further = best * 3 if best == areas.index[-1] else best / 3
            areas.loc[further] = self.area(detector.but(cost=further))
            areas = areas.sort_index()
        return areas

    def cross(self, name: str, boxes: str, scores: str) -> None:
        """Add a setup with one setup's best box in each photo, and another's score for that photo."""
        self.runs[name] = {}
        for c, run in self.runs[boxes].items():
            found = list(
                map(
                    Detections,
                    run.result.boxes[:, None],
                    self.runs[scores][c].result.scores[:, None],
                )
            )
            self.runs[name][c] = run._replace(ranking=rank(found, self.test, c))

    def area(self, detector: Detector) -> float:
        """The mean area under the precision-recall curve: steadier than AP, to choose by."""
        self.run("a trial", detector)
        return float(
            np.mean([run.ranking.area()[0] for run in self.runs.pop("a trial").values()] or 0)
        )

    def scores(self, name: str, measure: str = "average_precision") -> np.ndarray:
        """(classes, draws) of one of `Ranking`'s measures, for `estimate`."""
        return np.array(
            [getattr(r.ranking, measure)(self._draws) for r in self.runs[name].values()]
        )

    def mean(
        self, name: str, over: str | None = None, measure: str = "average_precision"
    ) -> Estimate:
        """Over the classes; with `over`, less that setup's."""
        scores = self.scores(name, measure) - (self.scores(over, measure) if over else 0)
        return estimate(scores.mean(axis=0))

    def share_of(self, name: str, outcome: str) -> np.ndarray:
        """Of the boxes in photos that show the class, in percent, for `estimate`."""
        counts = np.zeros((2, len(self.test)))
        for *_, ranking in self.runs[name].values():
            present = ranking.objects[ranking.photos] > 0
            np.add.at(counts[0], ranking.photos[present & (ranking.outcomes == outcome)], 1)
            np.add.at(counts[1], ranking.photos[present], 1)
        return 100 * (self._draws @ counts[0]) / (self._draws @ counts[1]).clip(1)

    def table(self) -> pd.DataFrame:
        """Average precision, with a row for each class and their mean."""
        table = pd.DataFrame({name: self.scores(name)[:, 0] for name in self.runs}, self.classes)
        table.loc["mean"] = table.mean()
        return table.rename_axis("class")

    def box_table(self) -> pd.DataFrame:
        rows = [
            (name, label, entry.photo.id, *i.box, i.score)
            for name, runs in self.runs.items()
            for label, run in runs.items()
            for entry in run.result
            for i in entry.instances
        ]
        return pd.DataFrame(rows, columns=["setup", "class", "image", *CORNERS, "score"])
