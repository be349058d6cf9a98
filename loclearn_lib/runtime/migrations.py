"""Reads models of format 1, which had flat arrays and a layout for each kind of model.

The shipped `classic.npz` and `dino.npz` are of this format too, since it is the smaller.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

Classes = Callable[[str], Any]  # a class by the name that it is stored as
_DETECTORS = ("BinaryDetector", "RerankedDetector", "StructuredDetector")


def from_format_1(arrays: dict[str, np.ndarray], named: Classes) -> Any:
    kind = str(arrays["kind"])
    if kind == "set of classic parameters":
        return _classic(arrays, named)
    if kind == "set of dino parameters":
        return _dino(arrays, named)
    settings = {name: value.tolist() for name, value in _part("setting", arrays).items()}
    words = named("cues.SurfWords")(len(arrays["vocabulary"]), vocabulary_=arrays["vocabulary"])
    model = {{"say": "structured weight"}.get(k, k): x for k, x in _part("model", arrays).items()}
    detector = named(f"ess.{kind}" if kind in _DETECTORS else f"user:{kind}")
    return detector(words=words, model_=model, **settings)


def _classic(arrays: dict[str, np.ndarray], named: Classes) -> Any:
    stacked = _part("network", arrays)
    networks = [{name: x[k] for name, x in stacked.items()} for k in range(len(stacked["mean"]))]
    proposer = named("objectness.LearnedObjectness")(networks_=networks)
    model = named("localization.Classic")(proposer=proposer)
    for cue in model.cues:
        if projection := {k: x.astype(np.float32) for k, x in _part(cue.name, arrays).items()}:
            if "vocabulary" in projection:
                cue.cue.vocabulary_ = projection.pop("vocabulary")
            cue.projection_ = projection
    return model.but(weights=_weights(arrays, named), calibration=arrays["calibration"])


def _dino(arrays: dict[str, np.ndarray], named: Classes) -> Any:
    covariances = arrays["covariances"] + np.triu(arrays["covariances"], 1).mT
    return named("deep.DinoLocLearn")._from_state(
        {
            "backbone": named("deep.Backbone")(str(arrays["model"]), grid=28),
            "fitted_for": str(arrays["fitted_for"]),
            "backgrounds": zip(arrays["means"], covariances, strict=True),
            "networks": [_part(f"network{k}", arrays) for k in range(len(covariances))],
            "unseen": [str(labels).split("\n") for labels in arrays["unseen"]],
            "weights": _weights(arrays, named),
            "rounds": int(arrays["rounds"]),
            "calibration": arrays["calibration"],
        }
    )


def _weights(arrays: dict[str, np.ndarray], named: Classes) -> Any:
    values = {name: float(x) for name, x in _part("weights", arrays).items()}
    numbers = {name: values[name] for name in ("objectness", "trust", "voting")}
    by_cue = {name: _part(name, values) for name in ("pairwise", "appearance")}
    return named("localization.Weights")._from_state(numbers | by_cue)


def _part(prefix: str, arrays: dict[str, Any]) -> dict[str, Any]:
    start = f"{prefix}."
    return {name.removeprefix(start): x for name, x in arrays.items() if name.startswith(start)}
