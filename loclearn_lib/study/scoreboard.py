"""The boxes that each setup chose, and the tables made from them."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from loclearn_lib.boxes import central_box
from loclearn_lib.boxes import iou as iou_of
from loclearn_lib.data.sets import PhotoSet
from loclearn_lib.metrics import PASCAL_IOU, Estimate, bootstrap, overlaps

CENTRE_MARGIN = 0.16  # the best fixed margin on the meta-training sets of Pascal07 6x2


class Scoreboard:
    """CorLoc in percent on fixed sets. It starts with the blind setups `whole` and `centre`.

    A photo's score is averaged over a setup's seeds before photos are resampled.
    """

    def __init__(self, sets: Sequence[PhotoSet]) -> None:
        self.sets = sets
        self.boxes: dict[str, list[Sequence[np.ndarray]]] = {}
        for setup, margin in (("whole", 0), ("centre", CENTRE_MARGIN)):
            self.add(
                setup, [[np.array([central_box(p.size, margin) for p in s.photos]) for s in sets]]
            )

    def add(self, setup: str, by_seed: Sequence[Sequence[np.ndarray]]) -> None:
        """Record a setup's (N, 4) boxes, given as `by_seed[seed][set]`."""
        self.boxes[setup] = list(by_seed)

    def ious(self, setup: str) -> list[np.ndarray]:
        """For each set, the (seeds, N) IoUs of the chosen boxes."""
        return [
            np.array([overlaps(run[k], photo_set.truth) for run in self.boxes[setup]])
            for k, photo_set in enumerate(self.sets)
        ]

    def corloc(self, setup: str, iou: float = PASCAL_IOU) -> Estimate:
        return bootstrap([100 * (found > iou).mean(axis=0) for found in self.ious(setup)])

    def gain(self, setup: str, over: str, iou: float = PASCAL_IOU) -> Estimate:
        """The difference in CorLoc, paired by photo, on the seeds that both setups have."""
        seeds = min(len(self.boxes[setup]), len(self.boxes[over]))
        pairs = zip(self.ious(setup), self.ious(over), strict=True)
        return bootstrap(
            [100 * ((a[:seeds] > iou).mean(0) - (b[:seeds] > iou).mean(0)) for a, b in pairs]
        )

    def accuracy(self, setup: str) -> Estimate:
        """The mean IoU of the boxes that cover an object, over the sets that have any."""
        covering = [found[found > PASCAL_IOU] for found in self.ious(setup)]
        return bootstrap([found for found in covering if len(found)] or [np.array([np.nan])])

    def agreement(self, setup: str, other: str) -> Estimate:
        """autoCorLoc: the share of photos in which two setups' boxes cover each other (first seed)."""
        pairs = zip(self.boxes[setup][0], self.boxes[other][0], strict=True)
        return bootstrap([iou_of(ours, theirs) > PASCAL_IOU for ours, theirs in pairs])

    def summary(
        self,
        setups: Sequence[str] = (),
        published: Mapping[str, float] | None = None,
        against: str | None = None,
    ) -> pd.DataFrame:
        """A row for each setup, after the blind ones; with `against`, also the gain over that one."""
        rows = {}
        for setup in self._with_blind(setups):
            row = {"published": published.get(setup, np.nan)} if published else {}
            row |= dict(zip(("CorLoc", "low", "high"), self.corloc(setup), strict=True))
            row["at IoU 0.7"] = self.corloc(setup, 0.7).value
            if against:
                names = (f"gain over {against}", "gain low", "gain high")
                row |= dict(zip(names, self.gain(setup, against), strict=True))
            rows[setup] = row
        return pd.DataFrame(rows).T.rename_axis("setup")

    def by_set(self, setups: Sequence[str] = ()) -> pd.DataFrame:
        """CorLoc with a row for each set and their mean, and a column for each setup."""
        table = pd.DataFrame(
            {
                setup: [100 * (found > PASCAL_IOU).mean() for found in self.ious(setup)]
                for setup in self._with_blind(setups)
            },
            index=pd.Index([photo_set.name for photo_set in self.sets], name="set"),
        )
        table.loc["mean"] = table.mean()
        return table

    def box_table(self) -> pd.DataFrame:
        """The first seed's boxes of every setup."""
        rows = [
            (setup, photo_set.label, photo_set.viewpoint, photo.id, *box)
            for setup, by_seed in self.boxes.items()
            for photo_set, boxes in zip(self.sets, by_seed[0], strict=True)
            for photo, box in zip(photo_set.photos, boxes, strict=True)
        ]
        columns = ["setup", "class", "viewpoint", "image", "xmin", "ymin", "xmax", "ymax"]
        return pd.DataFrame(rows, columns=columns)

    def _with_blind(self, setups: Sequence[str]) -> list[str]:
        return list(dict.fromkeys(["whole", "centre", *(setups or self.boxes)]))


def in_words(difference: Estimate) -> str:
    """A paired difference as the end of a sentence such as "Against c, setup d …"."""
    size = f"{abs(difference.value):.1f} points ({difference.low:+.1f} to {difference.high:+.1f})"
    if difference.low <= 0 <= difference.high:
        return f"is not clearly different, at {difference:+.1f} points"
    return f"is {'better' if difference.value > 0 else 'worse'} by {size}"
