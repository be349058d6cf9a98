"""`Weights` as the plain arrays of a stored model."""

from typing import Any

from loclearn_lib.localization.weights import Weights
from loclearn_lib.runtime.cache import Arrays
from loclearn_lib.runtime.stored import part, prefixed

_NUMBERS, _BY_CUE = ("objectness", "trust", "voting"), ("pairwise", "appearance")


def weights_to_arrays(weights: Weights) -> dict[str, Any]:
    arrays = {name: getattr(weights, name) for name in _NUMBERS}
    for name in _BY_CUE:
        arrays |= prefixed(name, getattr(weights, name))
    return prefixed("weights", arrays)


def weights_from(arrays: Arrays) -> Weights:
    own = part("weights", arrays)
    values: dict[str, Any] = {name: float(own[name]) for name in _NUMBERS}
    for name in _BY_CUE:
        values[name] = {cue: float(alpha) for cue, alpha in part(name, own).items()}
    return Weights(**values)
