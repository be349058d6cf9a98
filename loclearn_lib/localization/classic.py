"""LocLearn on the classical cues, in a form that is stored and then needs no dataset."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np

from loclearn_lib.cues.classical import all_cues
from loclearn_lib.cues.normalised import Normalised
from loclearn_lib.cues.words import SurfWords
from loclearn_lib.data.photos import Photo
from loclearn_lib.data.sets import PhotoSet
from loclearn_lib.localization.instances import Instances, calibrate, find_instances
from loclearn_lib.localization.learning import Learning
from loclearn_lib.localization.loclearn import LocLearn
from loclearn_lib.localization.problem import Problem
from loclearn_lib.localization.stored_weights import weights_from, weights_to_arrays
from loclearn_lib.objectness.learned import LearnedObjectness
from loclearn_lib.objectness.proposer import Proposals
from loclearn_lib.runtime.stored import load_model, part, prefixed, save_model
from loclearn_lib.runtime.workers import parallel_map

_KIND = "set of classic parameters"
_CALIBRATED_INSTANCES = 3


def _unfitted(proposer: LearnedObjectness) -> LocLearn:
    # GIST is left out: it would nearly double the time that a photo takes.
    cues = [cue for cue in all_cues() if cue.name != "gist"]
    return LocLearn(
        proposer=proposer, cues=cues, learning=Learning(2), voting=True, solver="centroid"
    )


@dataclass
class ClassicLocLearn:
    """Learned objectness, HOG, colour, SURF and box voting. It learns only if it has negatives."""

    model: LocLearn
    calibration: np.ndarray

    @classmethod
    def fitted(cls, sets: Sequence[PhotoSet]) -> Self:
        """Meta-train, and calibrate the scores with each class proposed for as if it were new."""
        model = _unfitted(LearnedObjectness()).but(tuning_trials=48).fit(sets)
        plain = model.but(learning=None)
        found = parallel_map(
            lambda problem: _instances(plain, problem, {}, _CALIBRATED_INSTANCES),
            plain.problems(sets),
            "calibrating",
        )
        truth = [boxes for photo_set in sets for boxes in photo_set.truth]
        return cls(model, calibrate([one for own in found for one in own], truth))

    def predict(
        self,
        photos: Sequence[Photo],
        negatives: Sequence[Photo] = (),
        pins: Mapping[int, np.ndarray] | None = None,
        most: int = 1,
    ) -> list[Instances]:
        """Up to `most` boxes in each photo. `pins` holds the box of some photos, by their place."""
        model = self.model if negatives else self.model.but(learning=None)
        return _instances(model, model.problem(photos, negatives), pins or {}, most)

    def save(self, path: Path) -> None:
        assert isinstance(self.model.proposer, LearnedObjectness) and self.model.weights
        networks = self.model.proposer.networks_
        arrays = prefixed(
            "network", {name: np.stack([n[name] for n in networks]) for name in networks[0]}
        )
        for cue in self.model.cues:
            if isinstance(cue, Normalised):
                fitted = dict(cue.projection_ or {})
                if isinstance(cue.cue, SurfWords) and cue.cue.vocabulary_ is not None:
                    fitted["vocabulary"] = cue.cue.vocabulary_
                arrays |= prefixed(
                    cue.name, {name: x.astype(np.float16) for name, x in fitted.items()}
                )
        arrays |= weights_to_arrays(self.model.weights)
        save_model(path, _KIND, arrays | {"calibration": self.calibration})

    @classmethod
    def load(cls, path: Path) -> Self:
        arrays = load_model(path, _KIND)
        stacked = part("network", arrays)
        networks = [
            {name: x[k] for name, x in stacked.items()} for k in range(len(stacked["mean"]))
        ]
        model = _unfitted(LearnedObjectness(networks_=networks)).but(weights=weights_from(arrays))
        for cue in model.cues:
            if isinstance(cue, Normalised):
                fitted = {name: x.astype(np.float32) for name, x in part(cue.name, arrays).items()}
                if isinstance(cue.cue, SurfWords):
                    cue.cue.vocabulary_ = fitted.pop("vocabulary")
                cue.projection_ = fitted
        return cls(model, arrays["calibration"])


def _instances(
    model: LocLearn, problem: Problem, pins: Mapping[int, np.ndarray], most: int
) -> list[Instances]:
    proposals = [
        Proposals(np.tile(pins[n], (len(own.scores), 1)), own.scores) if n in pins else own
        for n, own in enumerate(problem.proposals)
    ]
    pinned = np.isin(np.arange(len(proposals)), list(pins))
    described = replace(problem, proposals=proposals).describe(model.cues)
    return find_instances(model.loop(), *described, pinned, most)
