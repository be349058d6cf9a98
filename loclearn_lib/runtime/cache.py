"""A disk cache of plain arrays, shared by all chapters and processes."""

import inspect
import os
import shutil
import warnings
from collections.abc import Callable
from functools import cache, wraps
from importlib import import_module
from pathlib import Path
from typing import ParamSpec, TypeVar

import numpy as np
from platformdirs import user_cache_path

from loclearn_lib.runtime.files import replacing
from loclearn_lib.runtime.fingerprint import NoFingerprint, fingerprint
from loclearn_lib.runtime.workers import task_memory

Arrays = dict[str, np.ndarray]
P = ParamSpec("P")
R = TypeVar("R")

_FORMAT = "arrays-v1"
_MOST_MEMOIZED = 32
_PARTS = (_FORMAT, "demo-scenes", "failed-notebooks", "voc07-download")
_NUMERIC_PACKAGES = ("numpy", "scipy", "numba", "cv2", "PIL", "skimage", "sklearn")


def cache_dir() -> Path:
    """The folder that `LOCLEARN_CACHE` names, or else the user's cache folder.

    Parameters
    ----------
    None.

    Returns
    -------
    An absolute path, which need not exist yet.

    Examples
    --------
    >>> cache_dir().is_absolute()
    True
    """
    return Path(os.environ.get("LOCLEARN_CACHE") or user_cache_path("loclearn")).absolute()


def cache_bytes() -> int:
    """The size of all that loclearn keeps in the cache folder."""
    files = (path for part in _PARTS for path in (cache_dir() / part).rglob("*") if path.is_file())
    return sum(path.stat().st_size for path in files)


def clear_cache() -> None:
    """Remove what loclearn keeps there, and nothing else: the folder may hold a user's files too."""
    for part in _PARTS:
        if (cache_dir() / part).is_dir():
            shutil.rmtree(cache_dir() / part)


def cached(function: Callable[P, Arrays]) -> Callable[P, Arrays]:
    """Keep a pure function's named arrays on disk, keyed by its code and its arguments' content.

    Parameters
    ----------
    function : returns a dict of arrays. A call whose arguments have no fingerprint is simply run.

    Returns
    -------
    The function, with the cache before it.

    Examples
    --------
    >>> squares = cached(lambda count: {"values": np.arange(count) ** 2})
    >>> squares(3)["values"].tolist()
    [0, 1, 4]
    """
    signature = inspect.signature(function)

    @wraps(function)
    def lookup(*args: P.args, **kwargs: P.kwargs) -> Arrays:
        call = signature.bind(*args, **kwargs)
        call.apply_defaults()
        if not (key := _key(function, call.arguments, _versions())):
            return {name: np.asarray(value) for name, value in function(*args, **kwargs).items()}
        path = cache_dir() / _FORMAT / function.__name__.strip("_") / f"{key}.npz"
        try:
            with path.open("rb") as file, np.load(file) as entry:
                return dict(entry)
        except Exception:  # missing or damaged in any way: an entry can always be made again
            pass
        arrays = {name: np.asarray(value) for name, value in function(*args, **kwargs).items()}
        _store(path, arrays)
        return arrays

    return lookup


def shared(function: Callable[P, R]) -> Callable[P, R]:
    """Keep a pure function's last result in memory, until the item of a `parallel_map` is done."""

    @wraps(function)
    def lookup(*args: P.args, **kwargs: P.kwargs) -> R:
        if (memory := task_memory()) is None or not (key := _key(args, kwargs)):
            return function(*args, **kwargs)
        if key not in memory.get(function, {}):
            memory[function] = {}  # first, since a result can be gigabytes
            memory[function] = {key: function(*args, **kwargs)}
        return memory[function][key]

    return lookup


def memoized(function: Callable[P, R]) -> Callable[P, R]:
    """Keep a pure function's latest results in memory, keyed by its arguments' content."""
    results: dict[str, R] = {}

    @wraps(function)
    def lookup(*args: P.args, **kwargs: P.kwargs) -> R:
        if not (key := _key(args, kwargs)):
            return function(*args, **kwargs)
        results[key] = results.pop(key) if key in results else function(*args, **kwargs)
        if len(results) > _MOST_MEMOIZED:
            del results[next(iter(results))]
        return results[key]

    return lookup


def _key(*values: object) -> str:
    try:
        return fingerprint(values, quick=True)
    except NoFingerprint as error:
        warnings.warn(f"not cached, since {error}", stacklevel=1)
        return ""


def _store(path: Path, arrays: Arrays) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as partial, partial.open("wb") as file:
            np.savez(file, allow_pickle=False, **arrays)
    except OSError as error:
        cause = f"cannot write the cache to {cache_dir()}: {error.strerror or error}"
        raise OSError(f"{cause}; make room, or set LOCLEARN_CACHE") from None


@cache
def _versions() -> list[str]:
    return [import_module(package).__version__ for package in _NUMERIC_PACKAGES]
