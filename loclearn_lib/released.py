"""Released names that the library no longer needs, as thin wrappers. Their packages still offer them."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from loclearn_lib.data import Annotated, Dataset, Instance, Photo, PhotoSet
from loclearn_lib.data.annotations import CORNERS, Corners
from loclearn_lib.data.reading import read_label_file
from loclearn_lib.distances import DistanceOverlap
from loclearn_lib.export.output import ENTRIES, write_result
from loclearn_lib.localization import (
    Candidates,
    Codes,
    Divided,
    Division,
    Localization,
    LocLearn,
    Pruning,
)
from loclearn_lib.localization.instances import Ranked, ranked_boxes
from loclearn_lib.localization.loclearn import predict_together
from loclearn_lib.runtime import InputError, parallel_map
from loclearn_lib.runtime.summary import summarised
from loclearn_lib.tool.methods import shipped


class Labelled(NamedTuple):
    name: str
    box: Corners
    label: str = ""
    score: float | None = None
    rank: float | None = None
    alias: str = ""


def read_labels(path: Path | str) -> list[Labelled]:
    """Use `read_dataset`."""
    pairs = ((entry, i) for entry in read_label_file(Path(path)) for i in entry.instances)
    return [Labelled(e.name, i.box, i.label, i.score, i.rank, e.alias) for e, i in pairs]


def divide(model: LocLearn, sets: Sequence[PhotoSet], total_windows: int) -> list[Divided]:
    """Use `model.but(division=Division(total_windows))`."""
    return model.but(division=Division(total_windows)).divided(sets)


def conquer(
    model: LocLearn, divided: Sequence[Divided], learned: bool = True
) -> list[Localization]:
    """Use `locate_sets` of a model with a `Division`."""
    return parallel_map(
        model.predict_problem, [d.final(learned) for d in divided], "final problems"
    )


def with_binary_codes(
    model: LocLearn, cue: str, n_bits: int, kappa: float, cap: float | None = None
) -> LocLearn:
    """Use `model.but(codes=Codes(n_bits, kappa))`."""
    if model.learning or model.voting:
        raise InputError("learning and voting need descriptors, not binary codes")
    codes = Codes(n_bits, kappa, cap is not None, cue, cap)
    return model.but(cues=codes.encoded(model.cues, model.random_state), potentials=codes)


def localize_sparsely(
    model: LocLearn, sets: Sequence[PhotoSet], pruning: DistanceOverlap, fills: Sequence[str]
) -> list[dict[str, Any]]:
    """Use `model.but(pruning=Pruning(fill))`."""
    variant = Pruning("", pruning.quantile, pruning.keep_far, bound_=pruning.bound)
    models = [
        model.but(learning=None, voting=False, pruning=replace(variant, fill=f)) for f in fills
    ]
    found = [
        dict(zip(fills, x, strict=True)) for x in zip(*predict_together(models, sets), strict=True)
    ]
    return [
        {
            name: int(counts[name])
            for counts in [traces[fills[0]].table_counts]
            for name in counts.dtype.names
        }
        | {"boxes": {fill: t.boxes for fill, t in traces.items()}}
        | {
            k: {fill: vars(t)[k][0] for fill, t in traces.items()}
            for k in ("converged", "iterations")
        }
        for traces in found
    ]


class Instances(NamedTuple):
    """Use `Result`."""

    boxes: np.ndarray
    signs: np.ndarray

    def chances(self, calibration: np.ndarray) -> np.ndarray:
        return Ranked(*self).probabilities(calibration)


@summarised
class Round(NamedTuple):
    maps: np.ndarray
    candidates: Candidates
    found: list[Instances]


def as_round(stage: Any, most: int) -> Round:
    return Round(
        stage.maps, stage.candidates, [Instances(*one) for one in ranked_boxes(stage.trace, most)]
    )


class _Classic:
    def __init__(self, model: Any) -> None:
        self.model, self.calibration = model, model.calibration

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "model"), name)

    def predict(
        self,
        photos: Sequence[Photo],
        negatives: Sequence[Photo] = (),
        pins: Any = None,
        most: int = 1,
    ) -> list[Instances]:
        trace = self.model._locate(photos, negatives, pins or {}, 1).trace
        return [Instances(*one) for one in ranked_boxes(trace, most, self.model.weights.voting)]


def load_method(
    features: str, model: str | None = None, parameters: Path | str | None = None
) -> Any:
    """Use `setup(features)` or `load(parameters)`."""
    method = shipped(features, model, parameters)
    return _Classic(method) if features == "classic" else method


def _dataset(photos: Mapping[str, Photo], boxes: pd.DataFrame, label: str) -> Dataset:
    found: dict[str, list[Instance]] = {name: [] for name in photos}
    for row in boxes.to_dict("records"):
        box: Any = tuple(row[corner] for corner in CORNERS)
        found[row["filename"]].append(
            Instance(label, "", box, score=row["score"], rank=row.get("rank"))
        )
    return Dataset([Annotated(photos[name], tuple(found[name]), name) for name in photos])


def write_output(
    out: Path,
    photos: Mapping[str, Photo],
    boxes: pd.DataFrame,
    *,
    formats: Collection[str] = (),
    label: str = "object",
    notes: Sequence[str] = (),
) -> None:
    """Use `write_result`."""
    write_result(out, _dataset(photos, boxes, label), formats, notes)


def _write(
    kind: str, path: Path, photos: Mapping[str, Photo], boxes: pd.DataFrame, label: str
) -> None:
    _dataset(photos, boxes, label).save(path, kind)


FORMATS = {kind: (entry, partial(_write, kind)) for kind, entry in ENTRIES.items()}
