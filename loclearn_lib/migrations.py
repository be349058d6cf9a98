"""Reads models of format 1, which had flat arrays and a layout for each kind of model."""

from typing import Any

import numpy as np

from loclearn_lib import ess
from loclearn_lib.cues import Normalised, SurfWords
from loclearn_lib.localization import Classic, Localizer, Weights
from loclearn_lib.objectness import LearnedObjectness
from loclearn_lib.runtime.cache import Arrays


def from_format_1(arrays: Arrays) -> Localizer:
    kind = str(arrays["kind"])
    if kind.startswith("set of "):
        return {"set of classic parameters": _classic, "set of dino parameters": _dino}[kind](
            arrays
        )
    # A user's subclass was saved under its own name.
    classes = [c for c in Localizer._types.values() if issubclass(c, ess.Detector)]
    settings = {name: value.tolist() for name, value in _part("setting", arrays).items()}
    words = SurfWords(len(arrays["vocabulary"]), vocabulary_=arrays["vocabulary"])
    model = {{"say": "structured weight"}.get(k, k): x for k, x in _part("model", arrays).items()}
    return {c.__name__: c for c in classes}[kind](words=words, model_=model, **settings)


def _classic(arrays: Arrays) -> Localizer:
    stacked = _part("network", arrays)
    networks = [{name: x[k] for name, x in stacked.items()} for k in range(len(stacked["mean"]))]
    model = Classic(proposer=LearnedObjectness(networks_=networks))
    for cue in (cue for cue in model.cues if isinstance(cue, Normalised)):
        cue.projection_ = {k: x.astype(np.float32) for k, x in _part(cue.name, arrays).items()}
        if isinstance(cue.cue, SurfWords):
            cue.cue.vocabulary_ = cue.projection_.pop("vocabulary")
    return model.but(weights=_weights(arrays), calibration=arrays["calibration"])


def _dino(arrays: Arrays) -> Localizer:
    from loclearn_lib.deep import Backbone, DinoLocLearn

    covariances = arrays["covariances"] + np.triu(arrays["covariances"], 1).mT
    return DinoLocLearn._from_state(
        {
            "backbone": Backbone(str(arrays["model"]), grid=28),
            "fitted_for": str(arrays["fitted_for"]),
            "backgrounds": zip(arrays["means"], covariances, strict=True),
            "networks": [_part(f"network{k}", arrays) for k in range(len(covariances))],
            "unseen": [str(labels).split("\n") for labels in arrays["unseen"]],
            "weights": _weights(arrays),
            "rounds": int(arrays["rounds"]),
            "calibration": arrays["calibration"],
        }
    )


def _weights(arrays: Arrays) -> Weights:
    values: dict[str, Any] = {k: float(x) for k, x in _part("weights", arrays).items()}
    numbers = {name: values[name] for name in ("objectness", "trust", "voting")}
    return Weights(
        pairwise=_part("pairwise", values), appearance=_part("appearance", values), **numbers
    )


def _part(prefix: str, arrays: dict[str, Any]) -> dict[str, Any]:
    start = f"{prefix}."
    return {name.removeprefix(start): x for name, x in arrays.items() if name.startswith(start)}
