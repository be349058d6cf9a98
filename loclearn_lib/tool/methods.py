"""The two ways to find boxes, behind one interface, and the parameters that ship for each."""

from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Protocol

import numpy as np

from loclearn_lib.data.photos import Photo
from loclearn_lib.data.protocol import StudyData
from loclearn_lib.localization.classic import ClassicLocLearn
from loclearn_lib.localization.instances import Instances
from loclearn_lib.runtime.errors import InputError

FEATURES = ("classic", "dino")
DEEP_HINT = 'install the deep extra: pip install ".[deep]" in a clone'
_SHIPPED = Path(__file__).with_name("shipped")


class Method(Protocol):
    calibration: np.ndarray

    def predict(
        self,
        photos: Sequence[Photo],
        negatives: Sequence[Photo] = (),
        pins: Mapping[int, np.ndarray] | None = None,
        most: int = 1,
    ) -> list[Instances]: ...

    def save(self, path: Path) -> None: ...


def has_deep_extra() -> bool:
    return all(find_spec(package) for package in ("torch", "transformers"))


def choose(features: str | None, model: str | None) -> str:
    """The features to use: those that are asked for, or else the best that are installed."""
    features = features or ("dino" if model or has_deep_extra() else "classic")
    if features not in FEATURES:
        raise InputError(f"unknown features {features!r}: choose from {', '.join(FEATURES)}")
    if features == "classic" and model:
        raise InputError("a model is for the dino features, not the classic ones")
    if features == "dino" and not has_deep_extra():
        raise InputError(f"the dino features need PyTorch and transformers; {DEEP_HINT}")
    return features


def load_method(
    features: str, model: str | None = None, parameters: Path | str | None = None
) -> Method:
    """With the `parameters` that `loclearn fit` wrote, or else with the shipped ones."""
    path = Path(parameters or _SHIPPED / f"{features}.npz")
    if features == "classic":
        return ClassicLocLearn.load(path)
    from loclearn_lib.deep import DinoLocLearn

    return DinoLocLearn.load(path, model)


def fit_method(features: str, data: StudyData, model: str | None = None) -> Method:
    """Meta-train anew, as the shipped parameters were."""
    if features == "classic":
        return ClassicLocLearn.fitted(data.meta_sets)
    from loclearn_lib.deep import fit_dino

    return fit_dino(data, model)
