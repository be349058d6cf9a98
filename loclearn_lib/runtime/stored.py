"""Fitted models on disk: plain arrays, with their kind and the version of their format."""

import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from loclearn_lib.runtime.cache import Arrays
from loclearn_lib.runtime.errors import InputError
from loclearn_lib.runtime.files import replacing

FORMAT = 1


def save_model(path: Path | str, kind: str, arrays: Mapping[str, Any]) -> None:
    """Write one `.npz` file. A write that fails leaves an earlier file as it was."""
    with replacing(Path(path)) as partial, partial.open("wb") as file:
        np.savez_compressed(file, allow_pickle=False, format=FORMAT, kind=kind, **arrays)


def load_model(path: Path | str, kind: str) -> Arrays:
    """The arrays that `save_model` wrote for a model of this kind."""
    try:
        with Path(path).open("rb") as file, np.load(file) as stored:
            arrays = dict(stored)
        version, found = int(arrays.pop("format")), str(arrays.pop("kind"))
    except OSError as error:
        raise InputError(f"{path}: cannot read this model: {error.strerror}") from None
    except (ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile):
        raise InputError(f"{path}: not a model that loclearn saved") from None
    if version > FORMAT:
        raise InputError(f"{path}: saved by a newer loclearn (format {version}): upgrade")
    if found != kind:
        raise InputError(f"{path}: holds a {found}, not a {kind}")
    return arrays


def prefixed(prefix: str, arrays: Mapping[str, Any]) -> dict[str, Any]:
    """One part's arrays under names that do not clash with another part's."""
    return {f"{prefix}.{name}": value for name, value in arrays.items()}


def part(prefix: str, arrays: Arrays) -> Arrays:
    """The inverse of `prefixed`."""
    start = f"{prefix}."
    return {name.removeprefix(start): x for name, x in arrays.items() if name.startswith(start)}
