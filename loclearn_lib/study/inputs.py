"""The data that a chapter's parameters name."""

from collections.abc import Collection, Mapping
from inspect import signature
from typing import Any

from loclearn_lib.data.protocol import (
    StudyData,
    find_data,
    load_data,
    read_data,
    sealed_sets,
    split_classes,
)
from loclearn_lib.data.splits import Splits, load_splits
from loclearn_lib.runtime.errors import InputError


def data_of(parameters: Mapping[str, Any]) -> StudyData | Splits:
    """Load the data, and refuse it now if the chapters would fail on it later."""
    load = load_splits if "train_split" in parameters else load_data
    data = load(
        **{name: parameters[name] for name in signature(load).parameters if name in parameters}
    )
    if isinstance(data, Splits):
        return data
    if len({photo_set.label for photo_set in data.meta_sets}) < 2:
        raise InputError("meta_classes must name at least two: each is tuned on as if it were new")
    for photo_set in data.test_sets + data.meta_sets:
        if not photo_set.negatives:
            raise InputError(f"{data.name}: learning needs photos without a {photo_set.label!r}")
    if sealed := parameters.get("sealed_classes"):
        sealed_sets(parameters["data"], sealed, data)
    if others := set(parameters.get("bound_classes", ())) - {s.label for s in data.test_sets}:
        raise InputError(f"bound_classes: {min(others)!r} is not a test class of {data.name}")
    return data


def without_absent_classes(parameters: Mapping[str, Any], named: Collection[str]) -> dict[str, Any]:
    """The profiles name classes of VOC's. Data that lacks them gets its defaults, unless `named`."""
    keys = [k for k in parameters if k.endswith("_classes") and parameters[k] and k not in named]
    if not keys or "data" not in named:
        return {}
    present = read_data(find_data(parameters["data"])[1]).classes
    absent: dict[str, Any] = {k: [] for k in keys if not set(parameters[k]) <= set(present)}
    kept = {**parameters, **absent}
    tested, _ = split_classes(present, kept.get("test_classes", ()), kept.get("meta_classes", ()))
    untested = "bound_classes" in keys and not set(kept["bound_classes"]) <= set(tested)
    return absent | ({"bound_classes": []} if untested else {})
